/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Ethernet side of a port.
 *
 *   eth_cmd.c, eth_qos.c   what a driver sets: SET_PORT, filters, congestion
 *   eth_link.c             the link, and its speeds
 *   eth_io.c               frames, out and in
 *   steering.c, flow.c     which QPs get a frame
 *   eth_stats.c            DUMP_ETH_STATS
 *   eth_control.c          what an operator can see and inject
 */
#ifndef CX_ETH_H
#define CX_ETH_H

#include "card.h"
#include "port.h"

enum {
    ETH_TABLE_ENTRIES = 128, /* of MACs, VLANs and GIDs alike */
    ETH_FIRST_VLAN_INDEX = 2,
    ETH_FILTER_GROUPS = 256,
    ETH_VLAN_FILTER_BYTES = 512,
    ETH_STATS_BYTES = 0xbac,
    ETH_PAUSE_STATS_BYTES = 0x200,
    ETH_CONGESTION_BYTES = 0x100,
    ETH_RECEIVE_QP_BYTES = 0x20,

    ETH_MAC_VALID = CX_FLAG(0x00, 31),
    ETH_MAC_ADDRESS = CX_FIELD(0x00, 47, 0),
    ETH_MAC_ENTRY_BYTES = 8,
    ETH_VLAN_VALID = CX_FLAG(0x00, 31),
    ETH_VLAN_ID = CX_FIELD(0x00, 11, 0),
    ETH_VLAN_ENTRY_BYTES = 4,
};

typedef struct CxEthGid {
    IbGid gid;
    unsigned version; /* of RoCE; 0 if the entry is empty */
} CxEthGid;

/* One direction's flow control. */
typedef struct CxEthPause {
    bool all;
    uint8_t priorities;
} CxEthPause;

typedef struct CxEthClass {
    uint8_t group, percent;
    uint32_t max_mbps;
} CxEthClass;

/* All zeros at power-on.  Closing the port keeps everything but @given. */
typedef struct CxEth {
    unsigned given; /* the valid bits of the general settings so far */
    unsigned mtu;   /* of a whole frame, with its FCS */
    CxEthPause send_pause, receive_pause;
    bool roce_v2, ignore_fcs;

    uint8_t macs[ETH_TABLE_ENTRIES][ETH_MAC_ENTRY_BYTES];
    uint8_t vlans[ETH_TABLE_ENTRIES][ETH_VLAN_ENTRY_BYTES];
    CxEthGid gids[ETH_TABLE_ENTRIES];

    uint8_t receive_qp[ETH_RECEIVE_QP_BYTES]; /* A0 steering, as written */
    bool filters_vlans, filters_groups;
    uint8_t vlan_filter[ETH_VLAN_FILTER_BYTES];
    uint64_t groups[ETH_FILTER_GROUPS];
    unsigned group_count; /* one more than fit lets every group pass */

    uint8_t class_of[ETH_PRIORITIES];
    CxEthClass classes[ETH_PRIORITIES];
    uint8_t congestion[ETH_PRIORITIES][ETH_CONGESTION_BYTES];

    unsigned speed;           /* an ETH_SPEED_ bit; 0 without a link */
    unsigned disabled_speeds;

    uint8_t stats[ETH_STATS_BYTES];
    uint8_t pause_stats[ETH_PAUSE_STATS_BYTES];
} CxEth;

/* eth_cmd.c */
/* NULL comes with a violation, also if the port cannot be Ethernet now. */
CxPort *cx_eth_operand(CxCard *card, uint32_t number);
CxStatus cx_eth_set_port(CxCard *card, const CxCmd *cmd);
/* May INIT_PORT start it (C58)? */
CxStatus cx_eth_check_given(CxPort *port);
unsigned cx_eth_mtu_cap(const CxCard *card);
/* The lowest valid entry that holds @mac, or -1. */
int cx_eth_mac_index(const CxPort *port, uint64_t mac);

/* eth_qos.c: selectors of SET_PORT */
CxStatus cx_eth_set_classes(CxPort *port, const uint8_t *in);
CxStatus cx_eth_set_scheduler(CxPort *port, const uint8_t *in);

/* eth_link.c */
void cx_eth_train(CxPort *port);
/* Either end's signal has changed. */
void cx_eth_link_update(CxPort *port);
CxStatus cx_eth_access_speeds(CxCard *card, CxCmd *cmd, bool write);
/* Adds the link to QUERY_PORT's answer. */
void cx_eth_describe_link(const CxPort *port, uint8_t *answer);

/* eth_io.c */
void cx_eth_send_roce(CxPort *port, const IbPacket *packet, unsigned flags);
void cx_eth_arrived(CxPort *port, const uint8_t *data, size_t bytes);
void cx_eth_looped_back(CxPort *port, const CxFrame *looped);

/* steering.c */
bool cx_eth_vlan_passes(const CxPort *port, const EthHeader *header);
void cx_eth_steer(CxPort *port, const EthFrame *frame);
CxStatus cx_eth_set_receive_qp(CxPort *port, const uint8_t *in);

/* mcg.c and flow.c.  With @unlisted, only to QPs that take any address. */
void cx_mcg_steer(CxPort *port, const EthFrame *frame, bool unlisted);
void cx_flow_steer(CxPort *port, const EthFrame *frame, bool unlisted);
/* Does any rule watch what the port sends?  Then this serves them. */
bool cx_flow_has_mirror(const CxPort *port);
void cx_flow_mirror(CxPort *port, const EthFrame *frame);

/* eth_stats.c */
typedef enum CxEthPlace { ETH_RECEIVED, ETH_SENT, ETH_LOOPED } CxEthPlace;

/* These take the frame's size with its FCS. */
void cx_eth_count(CxPort *port, CxEthPlace place, const EthHeader *header,
                  size_t bytes);
void cx_eth_count_giant(CxPort *port, CxEthPlace place,
                        const EthHeader *header);
void cx_eth_count_pause(CxPort *port, uint8_t priorities);

#endif
