/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Named fields of the card's big-endian layouts.
 *
 * A layout is an enum of fields, each placed as the vendor's tables place it:
 * by the offset of its 32-bit word and its bits within that word.
 *
 *     enum {
 *         EQC_STATE = CX_FIELD(0x00, 11, 8),
 *         EQC_MTT_OFFSET = CX_FIELD(0x18, 39, 0),
 *     };
 *     state = cx_get(context, EQC_STATE);
 *
 * A top bit above 31 makes the word 64 bits wide; read those with cx_get64().
 * An access touches the field's whole word, so buffers are whole words long.
 */
#ifndef CX_FIELD_H
#define CX_FIELD_H

#include <stddef.h>
#include <stdint.h>

#define CX_FIELD(offset, top, bottom) ((offset) << 12 | (top) << 6 | (bottom))
#define CX_FLAG(offset, bit) CX_FIELD(offset, bit, bit)
#define CX_BE32(offset) CX_FIELD(offset, 31, 0)
#define CX_BE64(offset) CX_FIELD(offset, 63, 0)

/* Bits of the byte at any offset, and the 16 bits at any even one. */
#define CX_BYTE_FIELD(offset, top, bottom)                                     \
    CX_FIELD((offset) & ~3, (3 - ((offset) & 3)) * 8 + (top),                  \
             (3 - ((offset) & 3)) * 8 + (bottom))
#define CX_BYTE(offset) CX_BYTE_FIELD(offset, 7, 0)
#define CX_BE16(offset) CX_BYTE_FIELD((offset) + 1, 15, 0)

typedef unsigned CxField;

static inline uint64_t cx_load_be(const void *from, unsigned bytes)
{
    const uint8_t *byte = from;
    uint64_t value = 0;

    for (unsigned i = 0; i < bytes; i++) {
        value = value << 8 | byte[i];
    }
    return value;
}

static inline void cx_store_be(void *to, unsigned bytes, uint64_t value)
{
    uint8_t *byte = to;

    for (unsigned i = bytes; i-- > 0; value >>= 8) {
        byte[i] = (uint8_t)value;
    }
}

static inline unsigned cx_field_offset(CxField field)
{
    return field >> 12;
}

static inline unsigned cx_field_top(CxField field)
{
    return field >> 6 & 63;
}

static inline unsigned cx_field_bottom(CxField field)
{
    return field & 63;
}

static inline unsigned cx_field_word_bytes(CxField field)
{
    return cx_field_top(field) > 31 ? 8 : 4;
}

static inline uint64_t cx_field_max(CxField field)
{
    return UINT64_MAX >> (63 - cx_field_top(field) + cx_field_bottom(field));
}

static inline uint64_t cx_get64(const void *layout, CxField field)
{
    const uint8_t *word = (const uint8_t *)layout + cx_field_offset(field);

    return cx_load_be(word, cx_field_word_bytes(field)) >>
           cx_field_bottom(field) & cx_field_max(field);
}

static inline uint32_t cx_get(const void *layout, CxField field)
{
    return (uint32_t)cx_get64(layout, field);
}

/* Stores the low bits of @value, and leaves the rest of the word alone. */
static inline void cx_put(void *layout, CxField field, uint64_t value)
{
    uint8_t *word = (uint8_t *)layout + cx_field_offset(field);
    uint64_t mask = cx_field_max(field) << cx_field_bottom(field);
    unsigned bytes = cx_field_word_bytes(field);

    cx_store_be(word, bytes, (cx_load_be(word, bytes) & ~mask) |
                             (value << cx_field_bottom(field) & mask));
}

static inline void cx_copy_fields(void *to, const void *from,
                                  const CxField *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        cx_put(to, fields[i], cx_get64(from, fields[i]));
    }
}

#endif
