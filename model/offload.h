/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checksums and TCP segmentation for IP over InfiniBand.  Each function takes a
 * datagram's payload, of any content, starting at the 4-byte IPoIB header.
 */
#ifndef CX_OFFLOAD_H
#define CX_OFFLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fills in the IPv4 header's checksum, and TCP's or UDP's, where they exist. */
void cx_offload_checksums(uint8_t *payload, size_t bytes, bool ip, bool l4);

/* Are these the headers of a TCP packet? */
bool cx_offload_can_segment(const uint8_t *headers, size_t bytes);
/* Makes those headers right for segment @number, at @offset in the stream. */
void cx_offload_segment(uint8_t *payload, size_t bytes, uint32_t number,
                        uint32_t offset, bool last);

/* Says in the CQE what a received payload is, and which checksums hold. */
void cx_offload_judge(const uint8_t *payload, size_t bytes, uint8_t *cqe);

#endif
