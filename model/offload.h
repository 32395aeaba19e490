/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checksums and TCP segmentation.  Each function takes a packet of any content,
 * from its IPoIB or Ethernet header on.
 */
#ifndef CX_OFFLOAD_H
#define CX_OFFLOAD_H

#include "inet.h"

enum { MAX_LSO_BYTES = 1 << 17 }; /* as QUERY_DEV_CAP reports */

/* Fills in the IPv4 header's checksum, and TCP's or UDP's, where they exist. */
void cx_offload_checksums(CxFraming framing, uint8_t *data, size_t bytes,
                          bool ip, bool l4);

/* Are these the headers of a TCP packet? */
bool cx_offload_can_segment(CxFraming framing, const uint8_t *headers,
                            size_t bytes);
/* Makes those headers right for segment @number, at @offset in the stream. */
void cx_offload_segment(CxFraming framing, uint8_t *data, size_t bytes,
                        uint32_t number, uint32_t offset, bool last);

/* Says in the CQE what a received packet is, and which checksums hold. */
void cx_offload_judge(CxFraming framing, const uint8_t *data, size_t bytes,
                      uint8_t *cqe);

#endif
