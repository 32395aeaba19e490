/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An Ethernet port's statistics, kept as DUMP_ETH_STATS gives them.  Most are
 * rows of 64-bit counts, with a column for each priority, one for untagged
 * frames and, for what is sent, one for frames that loop back.
 */
#include <string.h>

#include "fabric.h"

enum {
    COLUMN_UNTAGGED = ETH_PRIORITIES,
    COLUMN_LOOPED,

    /* Rows.  Those before these count frames by their size. */
    ROW_UP_TO_MTU = 8,
    ROW_GIANT,
    ROW_BROADCAST,
    ROW_MULTICAST,
    ROW_GOOD,
    /* From here on, three counts for each column. */
    ROW_OCTETS,
    ROW_FRAMES = ROW_OCTETS + 3,

    COUNT_BYTES = 8,
    SENT_AT = 0x598,
    CONTROL_FRAMES = CX_BE64(0x558),
    ALL_RECEIVED = CX_BE32(0xba4),
    ALL_DROPPED = CX_BE32(0xb98),

    PAUSES_RECEIVED = CX_BE64(0x00),
    PAUSE_ROW_BYTES = ETH_PAUSE_STATS_BYTES / ETH_PRIORITIES,

    DUMP_RESET = 1 << 8,
    DUMP_PAUSES = 1 << 12,
};

static const CxField drop_fields[] = {
    [ETH_DROP_LENGTH_FIELD] = CX_BE64(0x578),
    [ETH_DROP_TOO_LONG] = CX_BE64(0x588),
    [ETH_DROP_JABBER] = CX_BE32(0xb88),
    [ETH_DROP_FCS] = CX_BE32(0xb8c),
    [ETH_DROP_RUNT] = CX_BE32(0xb90),
    [ETH_DROP_SHORT] = CX_BE32(0xb94),
    [ETH_DROP_NO_RECEIVE] = CX_BE32(0xb9c),
    [ETH_DROP_SHORT_RECEIVE] = CX_BE32(0xba0),
    [ETH_DROP_UNSENT] = CX_BE32(0xba8),
};

static void add(uint8_t *counts, CxField field, uint64_t amount)
{
    cx_put(counts, field, cx_get64(counts, field) + amount);
}

static uint8_t *cell(CxPort *port, CxEthPlace place, const EthHeader *header,
                     size_t row)
{
    size_t columns = place == ETH_RECEIVED ? COLUMN_LOOPED : COLUMN_LOOPED + 1;
    size_t column = place == ETH_LOOPED ? COLUMN_LOOPED
                    : header->tag_type  ? header->tag >> ETH_PRIORITY_SHIFT
                                        : COLUMN_UNTAGGED;

    return port->eth.stats + (place == ETH_RECEIVED ? 0 : SENT_AT) +
           (row * columns + column * (row < ROW_OCTETS ? 1 : 3)) * COUNT_BYTES;
}

static unsigned size_row(size_t bytes)
{
    static const uint16_t limits[ROW_UP_TO_MTU] = { 64,   127,  255,  511,
                                                    1023, 1518, 1522, 1548 };
    unsigned row = 0;

    while (row < ROW_UP_TO_MTU && bytes > limits[row]) {
        row++;
    }
    return row;
}

void cx_eth_count(CxPort *port, CxEthPlace place, const EthHeader *header,
                  size_t bytes)
{
    uint8_t *octets = cell(port, place, header, ROW_OCTETS);
    uint8_t *frames = cell(port, place, header, ROW_FRAMES);
    unsigned kind = header->destination == ETH_BROADCAST ? ROW_BROADCAST
                    : eth_is_group(header->destination)  ? ROW_MULTICAST
                                                         : ROW_GOOD;

    add(cell(port, place, header, size_row(bytes)), CX_BE64(0), 1);
    add(cell(port, place, header, kind), CX_BE64(0), 1);
    add(octets, CX_BE64(0x00), bytes);
    add(octets, CX_BE64(0x08), bytes - eth_header_bytes(header) - ETH_FCS_BYTES);
    add(octets, CX_BE64(0x10), bytes);
    add(frames, CX_BE64(0x00), 1);
    add(frames, CX_BE64(0x08), !!header->tag_type);
    add(port->eth.stats, ALL_RECEIVED, place == ETH_RECEIVED);
}

void cx_eth_count_giant(CxPort *port, CxEthPlace place, const EthHeader *header)
{
    add(cell(port, place, header, ROW_GIANT), CX_BE64(0), 1);
}

void cx_eth_count_drop(CxPort *port, CxEthDrop drop)
{
    CxCounters *counters = &port->card->counters;

    add(port->eth.stats, drop_fields[drop], 1);
    if (drop == ETH_DROP_UNSENT) {
        counters->unsent_frames++;
    } else if (drop == ETH_DROP_NO_RECEIVE || drop == ETH_DROP_SHORT_RECEIVE) {
        add(port->eth.stats, ALL_DROPPED, 1);
        counters->dropped_frames++;
    } else {
        add(port->eth.stats, ALL_RECEIVED, 1);
        counters->bad_frames++;
    }
}

void cx_eth_count_pause(CxPort *port, uint8_t priorities)
{
    add(port->eth.stats, CONTROL_FRAMES, 1);
    for (size_t i = 0; i < ETH_PRIORITIES; i++) {
        add(port->eth.pause_stats + i * PAUSE_ROW_BYTES, PAUSES_RECEIVED,
            priorities >> i & 1);
    }
}

static CxStatus dump(CxCard *card, CxCmd *cmd)
{
    CxPort *port =
        cx_eth_operand(card, cmd->in_mod & ~(DUMP_RESET | DUMP_PAUSES));
    bool pauses = cmd->in_mod & DUMP_PAUSES;
    uint8_t *counts;

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (pauses && !card->caps.pause_counters) {
        return cx_refuse(card, CX_BAD_PARAM, "C15",
                         "the card does not count pauses");
    }
    counts = pauses ? port->eth.pause_stats : port->eth.stats;
    cmd->out_bytes = pauses ? ETH_PAUSE_STATS_BYTES : ETH_STATS_BYTES;
    memcpy(cmd->out, counts, cmd->out_bytes);
    if (cmd->in_mod & DUMP_RESET) {
        memset(counts, 0, cmd->out_bytes);
    }
    return CX_OK;
}

const CxComponent cx_eth_stats_component = {
    .commands = (const CxCommand[]){
        { 0x49, "DUMP_ETH_STATS", dump, CX_PHASE_OPEN,
          .out_bytes = ETH_STATS_BYTES },
        { 0 },
    },
};
