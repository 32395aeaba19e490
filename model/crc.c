/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reflected CRCs, sixteen bytes a step.  Every byte that the model moves is
 * summed four times, so this loop sets the speed of a cable.
 */
#include "crc.h"

enum { STEP = 16 };

typedef struct Crc {
    uint32_t ones;
    /* table[n][b] is the remainder of byte b followed by n zero bytes. */
    uint32_t table[STEP][256];
} Crc;

static Crc crc32, crc16;

static void crc_init(Crc *crc, uint32_t polynomial, uint32_t ones)
{
    crc->ones = ones;
    for (unsigned byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;

        for (unsigned zeros = 0; zeros < STEP; zeros++) {
            for (unsigned bit = 0; bit < 8; bit++) {
                sum = sum >> 1 ^ (sum & 1 ? polynomial : 0);
            }
            crc->table[zeros][byte] = sum;
        }
    }
}

static void __attribute__((constructor)) crcs_init(void)
{
    crc_init(&crc32, 0xedb88320, UINT32_MAX); /* 0x04c11db7 */
    crc_init(&crc16, 0xd008, UINT16_MAX);     /* 0x100b */
}

static uint32_t crc_update(const Crc *crc, uint32_t sum, const uint8_t *data,
                           size_t bytes)
{
    sum ^= crc->ones;
    for (; bytes >= STEP; bytes -= STEP, data += STEP) {
        uint32_t next = 0;

#pragma GCC unroll 16
        for (unsigned i = STEP; i-- > 0;) {
            uint8_t carried = i < sizeof(sum) ? (uint8_t)(sum >> 8 * i) : 0;

            next ^= crc->table[STEP - 1 - i][data[i] ^ carried];
        }
        sum = next;
    }
    for (; bytes; bytes--, data++) {
        sum = sum >> 8 ^ crc->table[0][(uint8_t)sum ^ *data];
    }
    return sum ^ crc->ones;
}

uint32_t ib_crc32(uint32_t crc, const uint8_t *data, size_t bytes)
{
    return crc_update(&crc32, crc, data, bytes);
}

uint16_t ib_crc16(uint16_t crc, const uint8_t *data, size_t bytes)
{
    return (uint16_t)crc_update(&crc16, crc, data, bytes);
}
