/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building and parsing Ethernet frames. */
#include "frame.h"

#include <string.h>

#include "crc.h"
#include "field.h"
#include "util.h"

enum { PADDING = 0x5a };

bool eth_header_parse(EthHeader *header, const uint8_t *data, size_t bytes)
{
    *header = (EthHeader){ 0 };
    if (bytes < ETH_HEADER_BYTES) {
        return false;
    }
    header->destination = cx_load_be(data, ETH_MAC_BYTES);
    header->source = cx_load_be(data + ETH_MAC_BYTES, ETH_MAC_BYTES);
    header->type = cx_load_be(data + ETH_TYPE_OFFSET, 2);
    if (header->type != ETH_TYPE_VLAN &&
        header->type != ETH_TYPE_SERVICE_VLAN) {
        return true;
    }
    if (bytes < ETH_HEADER_BYTES + ETH_TAG_BYTES) {
        return false;
    }
    header->tag_type = header->type;
    header->tag = cx_load_be(data + ETH_HEADER_BYTES, 2);
    header->type = cx_load_be(data + ETH_HEADER_BYTES + 2, 2);
    return true;
}

void eth_header_build(const EthHeader *header, uint8_t *data)
{
    cx_store_be(data, ETH_MAC_BYTES, header->destination);
    cx_store_be(data + ETH_MAC_BYTES, ETH_MAC_BYTES, header->source);
    if (header->tag_type) {
        cx_store_be(data + ETH_TYPE_OFFSET, 2, header->tag_type);
        cx_store_be(data + ETH_HEADER_BYTES, 2, header->tag);
    }
    cx_store_be(data + eth_header_bytes(header) - 2, 2, header->type);
}

CxFrame *eth_frame_new(const uint8_t *data, size_t bytes)
{
    CxFrame *frame = cx_frame_new(cx_max(bytes + ETH_FCS_BYTES, ETH_MIN_FRAME));

    memcpy(frame->data, data, bytes);
    memset(frame->data + bytes, PADDING, frame->bytes - bytes);
    eth_store_fcs(frame->data, frame->bytes);
    return frame;
}

/* The same CRC as InfiniBand's invariant one. */
static uint32_t fcs(const uint8_t *frame, size_t bytes)
{
    return __builtin_bswap32(ib_crc32(0, frame, bytes - ETH_FCS_BYTES));
}

void eth_store_fcs(uint8_t *frame, size_t bytes)
{
    cx_store_be(frame + bytes - ETH_FCS_BYTES, ETH_FCS_BYTES,
                fcs(frame, bytes));
}

bool eth_fcs_ok(const uint8_t *frame, size_t bytes)
{
    return bytes >= ETH_FCS_BYTES &&
           cx_load_be(frame + bytes - ETH_FCS_BYTES, ETH_FCS_BYTES) ==
               fcs(frame, bytes);
}
