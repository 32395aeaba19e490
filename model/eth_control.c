/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An operator's view of an Ethernet port, and frames that come from nowhere. */
#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric.h"

#define STRANGER UINT64_C(0x020000000099)

enum { TYPE_EXPERIMENTAL = 0x88b5 };

static void print_mac(FILE *out, uint64_t mac)
{
    for (unsigned shift = 40; shift; shift -= 8) {
        fprintf(out, "%02x:", (uint8_t)(mac >> shift));
    }
    fprintf(out, "%02x\n", (uint8_t)mac);
}

static void print_tables(const CxEth *eth, FILE *out)
{
    char text[INET6_ADDRSTRLEN];

    for (size_t i = 0; i < ETH_TABLE_ENTRIES; i++) {
        if (cx_get(eth->macs[i], ETH_MAC_VALID)) {
            fprintf(out, "mac.%zu ", i);
            print_mac(out, cx_get64(eth->macs[i], ETH_MAC_ADDRESS));
        }
        if (cx_get(eth->vlans[i], ETH_VLAN_VALID)) {
            fprintf(out, "vlan.%zu %u\n", i, cx_get(eth->vlans[i], ETH_VLAN_ID));
        }
        if (eth->gids[i].version) {
            fprintf(out, "gid.%zu v%u %s\n", i, eth->gids[i].version,
                    inet_ntop(AF_INET6, &eth->gids[i].gid, text, sizeof(text)));
        }
    }
}

static void print_port(const CxPort *port, FILE *out)
{
    static const unsigned gbps[] = { [ETH_SPEED_10G] = 10,
                                     [ETH_SPEED_40G] = 40 };
    const CxEth *eth = &port->eth;

    fprintf(out, "type %s\nopen %u\nspeed %u\nmtu %u\n",
            port->type == CX_LINK_ETHERNET ? "eth" : "ib", port->open,
            gbps[eth->speed], eth->mtu);
    fprintf(out, "pause.rx %u\npause.tx %u\npfc.rx %u\npfc.tx %u\n",
            eth->receive_pause.all, eth->send_pause.all,
            eth->receive_pause.priorities, eth->send_pause.priorities);
    for (size_t i = 0; i < ETH_PRIORITIES; i++) {
        fprintf(out, "priority.%zu %u\nclass.%zu %u %u %" PRIu32 "\n", i,
                eth->class_of[i], i, eth->classes[i].group,
                eth->classes[i].percent, eth->classes[i].max_mbps);
    }
    print_tables(eth, out);
}

static void print_port1(const CxCard *card, FILE *out)
{
    print_port(&card->fabric->ports[0], out);
}

static void print_port2(const CxCard *card, FILE *out)
{
    print_port(&card->fabric->ports[1], out);
}

static CxPort *linked_port(CxCard *card, const char *text, CxError *error)
{
    CxPort *port = cx_port_argument(card, text, error);

    if (port && !port->eth.speed) {
        cx_fail(error, "port %u has no Ethernet link", port->number);
        return NULL;
    }
    return port;
}

static bool parse_bytes(const char *text, uint8_t *data, size_t *bytes)
{
    text += strncasecmp(text, "0x", 2) ? 0 : 2;
    for (*bytes = 0; isxdigit((uint8_t)text[0]) && isxdigit((uint8_t)text[1]);
         text += 2) {
        data[(*bytes)++] = strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
    }
    return !*text;
}

static bool inject_frame(CxCard *card, char **args, CxError *error)
{
    uint8_t frame[CX_CABLE_MAX_FRAME] = { 0 };
    CxPort *port = linked_port(card, args[0], error);
    uint64_t padded;
    size_t bytes;

    if (!port) {
        return false;
    }
    if (!parse_bytes(args[1], frame, &bytes)) {
        return cx_fail(error, "a frame is pairs of hexadecimal digits");
    }
    padded = cx_max(bytes, ETH_MIN_FRAME - ETH_FCS_BYTES);
    if (args[2] && !cx_parse_number(args[2], "BYTES", bytes,
                                    sizeof(frame) - ETH_FCS_BYTES, &padded,
                                    error)) {
        return false;
    }
    eth_store_fcs(frame, padded + ETH_FCS_BYTES);
    cx_eth_arrived(port, frame, padded + ETH_FCS_BYTES);
    return true;
}

static bool inject_bad_frame(CxCard *card, char **args, CxError *error)
{
    EthHeader header = { ETH_BROADCAST, STRANGER, .type = TYPE_EXPERIMENTAL };
    uint8_t frame[CX_CABLE_MAX_FRAME] = { 0 };
    CxPort *port = linked_port(card, args[1], error);
    bool bad_fcs = !strcasecmp(args[0], "fcs");
    size_t bytes = ETH_MIN_FRAME;

    if (!port) {
        return false;
    }
    if (!strcasecmp(args[0], "runt")) {
        bytes = ETH_MIN_FRAME - 1;
    } else if (!strcasecmp(args[0], "oversized")) {
        bytes = port->eth.mtu + 1;
    } else if (!strcasecmp(args[0], "length")) {
        header.type = ETH_LONGEST_LENGTH;
    } else if (!bad_fcs) {
        return cx_fail(error, "a bad frame is runt, oversized, fcs or length, "
                       "not '%.24s'", args[0]);
    }
    eth_header_build(&header, frame);
    eth_store_fcs(frame, bytes);
    frame[bytes - 1] ^= bad_fcs;
    cx_eth_arrived(port, frame, bytes);
    return true;
}

const CxComponent cx_eth_control_component = {
    .properties = (const CxProperty[]){
        { "port1", .print = print_port1 },
        { "port2", .print = print_port2 },
        { 0 },
    },
    .faults = (const CxFault[]){
        { "frame", "PORT HEX [BYTES]", 2, 3, inject_frame },
        { "bad-frame", "runt|oversized|fcs|length [PORT]", 1, 2,
          inject_bad_frame },
        { 0 },
    },
};
