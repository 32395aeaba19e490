/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The multicast table of the A0 and B0 steering modes: hash heads first, then
 * overflow entries, chained by the driver (C51, C52).
 *
 * A write that would break a chain is refused, so every chain is finite and
 * holds only groups that hash to its head.
 */
#include <stdlib.h>
#include <string.h>

#include "crc.h"
#include "fabric.h"
#include "queues.h"

enum {
    MCG_NEXT = CX_FIELD(0x00, 31, 6),
    MCG_PROTOCOL = CX_FIELD(0x04, 31, 30),
    MCG_MEMBERS = CX_FIELD(0x04, 23, 0),
    MCG_GID_OFFSET = 0x10,
    MCG_MEMBERS_OFFSET = 0x20,
    MCG_PROTOCOL_IB = 0,
    MCG_PROTOCOL_ETHERNET = 1,

    /* In place of a GID, under B0 steering */
    KEY_PORT = CX_BYTE(0x05),
    KEY_UNICAST = CX_BYTE_FIELD(0x07, 1, 1),
    KEY_MAC = CX_FIELD(0x08, 47, 0),

    /* The entries for a port's frames that match no other */
    WRITE_MODIFIER_DEFAULT = 1,
    DEFAULT_PORT_SHIFT = 16,
    DEFAULT_UNICAST = 1 << 1,

    MEMBER_BLOCKS_LOOPBACK = CX_FLAG(0, 30),
    MEMBER_QPN = CX_FIELD(0, 23, 0),
    MEMBER_BYTES = 4,

    HASH_BITS = 16,
    HASH_MODIFIER_ETHERNET = 1,
};

typedef struct CxMcg {
    CxTable entries; /* each as the driver wrote it */
    uint8_t defaults[CX_PORTS][2][CX_MAILBOX_BYTES]; /* multicast, unicast */
    uint32_t hash_seed;
} CxMcg;

static size_t entry_bytes(const CxCard *card)
{
    return cx_min(CX_BIT(card->hca.log_mcg_entry_bytes), CX_MAILBOX_BYTES);
}

static uint32_t head_count(const CxCard *card)
{
    return 1u << card->hca.log_mcg_hash_entries;
}

static const uint8_t *entry_at(const CxCard *card, uint32_t index)
{
    static const uint8_t never_written[CX_MAILBOX_BYTES];
    const uint8_t *entry = cx_table_get(&card->fabric->mcg->entries, index);

    cx_budget_work(1);
    return entry ? entry : never_written;
}

static bool is_empty(const uint8_t *entry)
{
    return !cx_get(entry, MCG_MEMBERS);
}

static bool is_ethernet(const uint8_t *entry)
{
    return cx_get(entry, MCG_PROTOCOL) == MCG_PROTOCOL_ETHERNET;
}

static bool has_gid(const uint8_t *entry, const uint8_t *gid)
{
    return !memcmp(entry + MCG_GID_OFFSET, gid, IB_GID_BYTES);
}

/* Firmware's hash is unknown, so this one changes with the seed (U13). */
static uint32_t hash(const CxCard *card, const uint8_t *gid, bool ethernet)
{
    uint32_t sum = card->fabric->mcg->hash_seed;

    if (!card->quirks.mgid_collide) {
        sum = ib_crc32(ethernet ? ~sum : sum, gid, IB_GID_BYTES);
    }
    return sum % cx_min(head_count(card), CX_BIT(HASH_BITS));
}

static uint32_t head_of(const CxCard *card, const uint8_t *entry)
{
    return hash(card, entry + MCG_GID_OFFSET, is_ethernet(entry));
}

static bool chain_holds(const CxCard *card, uint32_t head, uint32_t index)
{
    uint32_t next = head;

    do {
        next = cx_get(entry_at(card, next), MCG_NEXT);
    } while (next && next != index);
    return next != 0;
}

/* May the entry at @index, in the chain of @head, be followed by @next? */
static const char *link_fault(const CxCard *card, uint32_t head, uint32_t index,
                              uint32_t next)
{
    uint64_t entries = CX_BIT(card->hca.log_mcg_entries);

    for (uint64_t length = 0; next; length++) {
        if (next < head_count(card) || next >= entries) {
            return "its chain leaves the overflow entries";
        }
        if (next == index || length > entries) {
            return "its chain is a loop";
        }
        if (is_empty(entry_at(card, next))) {
            return "its chain holds an empty entry";
        }
        if (head_of(card, entry_at(card, next)) != head) {
            return "its chain holds a group of another hash";
        }
        next = cx_get(entry_at(card, next), MCG_NEXT);
    }
    return NULL;
}

/* Why @entry may not replace the one at @index, or NULL. */
static const char *chain_fault(const CxCard *card, uint32_t index,
                               const uint8_t *entry)
{
    const uint8_t *old = entry_at(card, index);
    uint32_t next = cx_get(entry, MCG_NEXT);

    if (index < head_count(card)) {
        if (is_empty(entry)) {
            return next ? "an emptied head was not refilled from its successor"
                        : NULL;
        }
        return link_fault(card, index, index, next);
    }
    /* Nothing follows an unlinked entry, until a later write links it. */
    if (!chain_holds(card, head_of(card, old), index)) {
        return NULL;
    }
    if (is_empty(entry) || !has_gid(old, entry + MCG_GID_OFFSET)) {
        return "an overflow entry was emptied or reused while linked";
    }
    return link_fault(card, head_of(card, old), index, next);
}

static CxStatus check_mode(CxCard *card)
{
    if (card->hca.steering == CX_STEERING_DEVICE_MANAGED) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C53",
                         "firmware owns the table in device-managed steering");
    }
    return CX_OK;
}

static CxStatus check_index(CxCard *card, uint32_t index)
{
    CxStatus status;

    if (index >= CX_BIT(card->hca.log_mcg_entries)) {
        return cx_refuse(card, CX_BAD_INDEX, "C51",
                         "the table has only 2^%u entries",
                         card->hca.log_mcg_entries);
    }
    status = check_mode(card);
    return status ? status : cx_mcg_entry_check(card, index);
}

static CxStatus check_members(CxCard *card, const uint8_t *entry)
{
    size_t members = cx_get(entry, MCG_MEMBERS);

    if (MCG_MEMBERS_OFFSET + members * MEMBER_BYTES > entry_bytes(card)) {
        return cx_refuse(card, CX_BAD_PARAM, "C51",
                         "%zu members do not fit in an entry of %zu bytes",
                         members, entry_bytes(card));
    }
    if (members && is_ethernet(entry) && card->hca.steering != CX_STEERING_B0) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C53",
                         "only B0 steering has entries for Ethernet");
    }
    return CX_OK;
}

static CxStatus check_key(CxCard *card, uint32_t index, const uint8_t *key)
{
    static const CxField fields[] = { KEY_PORT, KEY_UNICAST, KEY_MAC };
    const CxPort *port = cx_port_operand(card, cx_get(key, KEY_PORT), "C53");

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (cx_get(key, KEY_UNICAST) && !has_gid(entry_at(card, index), key) &&
        cx_eth_mac_index(port, cx_get64(key, KEY_MAC)) < 0) {
        return cx_refuse(card, CX_BAD_PARAM, "C59",
                         "the address is not yet in the port's table of MACs");
    }
    return cx_check_unused(card, key, IB_GID_BYTES, fields,
                           CX_ARRAY_SIZE(fields));
}

static CxStatus check_entry(CxCard *card, uint32_t index, const uint8_t *entry)
{
    size_t members = cx_get(entry, MCG_MEMBERS);
    CxStatus status = check_members(card, entry);
    const char *fault;

    if (!status && members && is_ethernet(entry)) {
        status = check_key(card, index, entry + MCG_GID_OFFSET);
    }
    if (status) {
        return status;
    }
    if (members && index < head_count(card) && head_of(card, entry) != index) {
        return cx_refuse(card, CX_BAD_PARAM, "C51",
                         "the group's head is entry %#x", head_of(card, entry));
    }
    fault = chain_fault(card, index, entry);
    return fault ? cx_refuse(card, CX_BAD_PARAM, "C52", "%s", fault) : CX_OK;
}

static CxStatus write_default(CxCard *card, const CxCmd *cmd)
{
    CxPort *port = cx_port_operand(card, cmd->in_mod >> DEFAULT_PORT_SHIFT,
                                   "C53");
    bool unicast = cmd->in_mod & DEFAULT_UNICAST;
    CxStatus status;

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (card->hca.steering != CX_STEERING_B0 || !is_ethernet(cmd->in) ||
        cmd->in_mod & UINT16_MAX & ~DEFAULT_UNICAST) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C53", "a default entry is "
                         "for Ethernet under B0 steering, and has no index");
    }
    status = check_members(card, cmd->in);
    if (!status) {
        memcpy(card->fabric->mcg->defaults[port->number - 1][unicast], cmd->in,
               entry_bytes(card));
    }
    return status;
}

static CxStatus write_entry(CxCard *card, const CxCmd *cmd)
{
    CxStatus status = check_index(card, cmd->in_mod);
    uint8_t *entry = cx_table_get(&card->fabric->mcg->entries, cmd->in_mod);

    if (status == CX_OK) {
        status = check_entry(card, cmd->in_mod, cmd->in);
    }
    if (status == CX_OK && !entry) {
        status = cx_budget_claim(card, CX_GROUP_COST_BYTES);
    }
    if (status != CX_OK) {
        return status;
    }
    entry = entry ? entry : cx_alloc(entry_bytes(card));
    memcpy(entry, cmd->in, entry_bytes(card));
    cx_table_set(&card->fabric->mcg->entries, cmd->in_mod, entry);
    return CX_OK;
}

static CxStatus write_mcg(CxCard *card, CxCmd *cmd)
{
    return cmd->op_mod == WRITE_MODIFIER_DEFAULT ? write_default(card, cmd)
                                                 : write_entry(card, cmd);
}

static CxStatus read_mcg(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_index(card, cmd->in_mod);

    if (status == CX_OK) {
        cmd->out_bytes = entry_bytes(card);
        memcpy(cmd->out, entry_at(card, cmd->in_mod), cmd->out_bytes);
    }
    return status;
}

static CxStatus mgid_hash(CxCard *card, CxCmd *cmd)
{
    uint64_t undefined;

    if (cmd->op_mod == HASH_MODIFIER_ETHERNET &&
        card->hca.steering != CX_STEERING_B0) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C53",
                         "only B0 steering hashes Ethernet addresses");
    }
    cx_junk(card, &undefined, sizeof(undefined));
    cmd->out_param = undefined << HASH_BITS | hash(card, cmd->in, cmd->op_mod);
    return check_mode(card);
}

static const uint8_t *find(const CxCard *card, const uint8_t *gid,
                           unsigned protocol)
{
    const uint8_t *entry =
        entry_at(card, hash(card, gid, protocol == MCG_PROTOCOL_ETHERNET));

    while (!has_gid(entry, gid) || cx_get(entry, MCG_PROTOCOL) != protocol) {
        if (!cx_get(entry, MCG_NEXT)) {
            return NULL;
        }
        entry = entry_at(card, cx_get(entry, MCG_NEXT));
    }
    return is_empty(entry) ? NULL : entry;
}

static const uint8_t *member_at(const uint8_t *entry, size_t number)
{
    return entry && number < cx_get(entry, MCG_MEMBERS)
               ? entry + MCG_MEMBERS_OFFSET + number * MEMBER_BYTES
               : NULL;
}

void cx_mcg_deliver(CxCard *card, unsigned port, const IbPacket *packet)
{
    const uint8_t *entry = find(card, packet->grh.dgid.raw, MCG_PROTOCOL_IB);
    const uint8_t *member;

    for (size_t i = 0; (member = member_at(entry, i)); i++) {
        card->counters.multicast_copies++;
        cx_queues_deliver(card, port, cx_get(member, MEMBER_QPN), packet,
                          cx_get(member, MEMBER_BLOCKS_LOOPBACK));
    }
}

/* A match hides the default entry, so a promiscuous QP must be in both. */
void cx_mcg_steer(CxPort *port, const EthFrame *frame, bool unlisted)
{
    bool unicast = !eth_is_group(frame->header.destination);
    uint8_t key[IB_GID_BYTES] = { 0 };
    const uint8_t *entry, *member;
    CxCard *card = port->card;

    cx_put(key, KEY_PORT, port->number);
    cx_put(key, KEY_UNICAST, unicast);
    cx_put(key, KEY_MAC, frame->header.destination);
    entry = unlisted ? NULL : find(card, key, MCG_PROTOCOL_ETHERNET);
    if (!entry) {
        entry = card->fabric->mcg->defaults[port->number - 1][unicast];
    }
    for (size_t i = 0; (member = member_at(entry, i)); i++) {
        cx_queues_receive_frame(card, port->number, cx_get(member, MEMBER_QPN),
                                frame);
    }
}

static void mcg_start(CxCard *card)
{
    card->fabric->mcg = cx_alloc(sizeof(*card->fabric->mcg));
    card->fabric->mcg->hash_seed = cx_random(card, UINT32_MAX);
}

static void mcg_stop(CxCard *card)
{
    CxTable *entries = &card->fabric->mcg->entries;
    uint8_t *entry;

    for (uint32_t i = 0; (entry = cx_table_next(entries, &i)); i++) {
        cx_budget_refund(card, CX_GROUP_COST_BYTES);
        free(entry);
    }
    cx_table_clear(entries);
    free(card->fabric->mcg);
    card->fabric->mcg = NULL;
}

const CxComponent cx_mcg_component = {
    .start = mcg_start,
    .stop = mcg_stop,
    .commands = (const CxCommand[]){
        { 0x25, "READ_MCG", read_mcg, CX_PHASE_OPEN,
          .out_bytes = CX_MAILBOX_BYTES },
        { 0x26, "WRITE_MCG", write_mcg, CX_PHASE_OPEN, CX_MAILBOX_BYTES,
          .op_mods = CX_OP_MOD(0) | CX_OP_MOD(WRITE_MODIFIER_DEFAULT) },
        { 0x27, "MGID_HASH", mgid_hash, CX_PHASE_OPEN, IB_GID_BYTES,
          .op_mods = CX_OP_MOD(0) | CX_OP_MOD(HASH_MODIFIER_ETHERNET) },
        { 0 },
    },
};
