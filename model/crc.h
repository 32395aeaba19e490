/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The two CRCs of InfiniBand.  Start with 0, and pass one call's result to the
 * next to continue.  Both go on the wire least significant byte first.
 */
#ifndef CX_CRC_H
#define CX_CRC_H

#include <stddef.h>
#include <stdint.h>

uint32_t ib_crc32(uint32_t crc, const uint8_t *data, size_t bytes);
uint16_t ib_crc16(uint16_t crc, const uint8_t *data, size_t bytes);

#endif
