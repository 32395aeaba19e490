/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small helpers that know nothing of the card. */
#ifndef CX_UTIL_H
#define CX_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CX_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CX_BIT(n) (UINT64_C(1) << (n))
#define CX_CONTAINER_OF(pointer, type, member)                                 \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))
#define CX_PRINTF(format_arg)                                                  \
    __attribute__((format(printf, format_arg, (format_arg) + 1)))

#define CX_US UINT64_C(1000)
#define CX_MS (1000 * CX_US)
#define CX_SECOND (1000 * CX_MS)

static inline uint64_t cx_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t cx_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t cx_div_round_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

/* SplitMix64, for which any state is a good seed. */
static inline uint64_t cx_draw(uint64_t *state)
{
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);

    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline uint32_t cx_draw_below(uint64_t *state, uint32_t bound)
{
    return (uint32_t)((cx_draw(state) >> 32) * bound >> 32);
}

/* Zeroed memory; aborts when there is none, so bound sizes from the guest. */
void *cx_alloc(size_t bytes);

/* A sparse array of pointers, indexed by 24 bits.  All zeros is empty. */
typedef struct CxTable {
    void ***leaves;
} CxTable;

void *cx_table_get(const CxTable *table, uint32_t index);
void cx_table_set(CxTable *table, uint32_t index, void *entry);
/* The first entry at or after *index, which is moved to it; or NULL. */
void *cx_table_next(const CxTable *table, uint32_t *index);
/* Empties the table, without freeing what its entries point to. */
void cx_table_clear(CxTable *table);

#endif
