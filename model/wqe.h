/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work queue entries: their layouts, and their decoded form. */
#ifndef CX_WQE_H
#define CX_WQE_H

#include <sys/queue.h>

#include "card.h"
#include "cqe.h"

enum {
    WQE_UNIT_SHIFT = 4,
    WQE_UNIT_BYTES = 1 << WQE_UNIT_SHIFT,
    WQE_CHUNK_BYTES = 64,
    WQE_MAX_SEND_BYTES = 1024,
    WQE_MAX_RECEIVE_BYTES = 512,
    RECEIVE_RECORD_BYTES = 4,

    /* The control segment, which starts every send WQE */
    CTRL_BYTES = 16,
    CTRL_OWNER = CX_FLAG(0x00, 31),
    CTRL_BLUEFLAME_INDEX = CX_FIELD(0x00, 23, 8),
    CTRL_REREAD = CX_FLAG(0x00, 6),
    CTRL_OPCODE = CX_FIELD(0x00, 4, 0),
    CTRL_BLUEFLAME_QPN = CX_FIELD(0x04, 31, 8),
    CTRL_FENCE = CX_FLAG(0x04, 6),
    CTRL_UNITS = CX_FIELD(0x04, 5, 0),
    CTRL_XRC_SRQN = CX_FIELD(0x08, 31, 8),
    CTRL_STRONG_ORDER = CX_FLAG(0x08, 7),
    CTRL_L4_CHECKSUM = CX_FLAG(0x08, 5),
    CTRL_IP_CHECKSUM = CX_FLAG(0x08, 4),
    CTRL_SIGNAL = CX_FIELD(0x08, 3, 2),
    SIGNAL_COMPLETION = 3,
    CTRL_SOLICITED = CX_FLAG(0x08, 1),
    CTRL_LOOPBACK = CX_FLAG(0x08, 0),
    CTRL_IMMEDIATE = CX_BE32(0x0c), /* or the key to invalidate */

    /* The same segment on the MLX transport */
    MLX_VL15 = CX_FLAG(0x08, 17),
    MLX_KEEP_SLID = CX_FLAG(0x08, 16),
    MLX_SL = CX_FIELD(0x08, 11, 8),
    MLX_KEEP_ICRC = CX_FLAG(0x08, 4),
    MLX_DLID = CX_BE16(0x0c),
    /* And on Ethernet (W14) */
    MLX_PRIORITY = CX_FIELD(0x04, 31, 29),
    MLX_MAC_HIGH = CX_BE16(0x08),
    MLX_NO_ICRC = CX_FLAG(0x08, 1),
    MLX_MAC_LOW = CX_BE32(0x0c),

    /* What follows it, by offset in the WQE: RDMA and atomics */
    REMOTE_ADDRESS = CX_BE64(0x10),
    REMOTE_KEY = CX_BE32(0x18),
    ATOMIC_SWAP_ADD = CX_BE64(0x20),
    ATOMIC_COMPARE = CX_BE64(0x28), /* of a masked add: its boundaries */
    ATOMIC_SWAP_MASK = CX_BE64(0x30),
    ATOMIC_COMPARE_MASK = CX_BE64(0x38),
    ATOMIC_BYTES = 8,

    /* Local invalidation and binding */
    INVALIDATE_KEY = CX_BE32(0x18),
    BIND_TYPE_2 = CX_FLAG(0x14, 31),

    /* Datagrams: an address vector shaped like a QP's path, then the rest */
    DATAGRAM_VECTOR = 0x10,
    DATAGRAM_LOOPBACK = CX_FLAG(0x10, 31),
    DATAGRAM_TAGGED = CX_FLAG(0x10, 29),
    DATAGRAM_PORT = CX_FIELD(0x10, 25, 24),
    DATAGRAM_PD = CX_FIELD(0x10, 23, 0),
    DATAGRAM_SL = CX_FIELD(0x1c, 31, 28),
    DATAGRAM_QPN = CX_FIELD(0x30, 23, 0),
    DATAGRAM_QKEY = CX_BE32(0x34),
    DATAGRAM_USE_OWN_QKEY = CX_FLAG(0x34, 31),
    DATAGRAM_TAG = CX_BE16(0x38),
    DATAGRAM_MAC = CX_FIELD(0x38, 47, 0),
    DATAGRAM_END = 0x40,

    /* An LSO segment, which comes before the data segments */
    LSO_MSS = CX_BE16(0x00),
    LSO_HEADER_BYTES = CX_BE16(0x02),
    LSO_HEADER = 0x04,

    /* A data segment, on either queue */
    SEGMENT_IS_INLINE = CX_FLAG(0x00, 31),
    SEGMENT_BYTE_COUNT = CX_FIELD(0x00, 30, 0),
    SEGMENT_KEY = CX_BE32(0x04),
    SEGMENT_ADDRESS = CX_BE64(0x08),
    SEGMENT_INLINE_DATA = 0x04,
};

/* D8: what a pointer segment's byte count of 0 stands for */
#define SEGMENT_ZERO_MEANS (UINT32_C(1) << 31)

typedef enum CxWqeOpcode {
    WQE_NOP = 0x00,
    WQE_SEND_INVALIDATE = 0x01,
    WQE_WRITE = 0x08,
    WQE_WRITE_IMMEDIATE = 0x09,
    WQE_SEND = 0x0a,
    WQE_SEND_IMMEDIATE = 0x0b,
    WQE_LSO = 0x0e,
    WQE_READ = 0x10,
    WQE_COMPARE_SWAP = 0x11,
    WQE_FETCH_ADD = 0x12,
    WQE_MASKED_COMPARE_SWAP = 0x14,
    WQE_MASKED_FETCH_ADD = 0x15,
    WQE_BIND = 0x18,
    WQE_FAST_REGISTER = 0x19,
    WQE_INVALIDATE = 0x1b,
    WQE_OPCODES = 0x20,
} CxWqeOpcode;

typedef enum CxWorkKind {
    WORK_UNDECODED,
    WORK_LOCAL, /* puts nothing on the wire */
    WORK_SEND,
    WORK_WRITE,
    WORK_READ,
    WORK_ATOMIC,
} CxWorkKind;

typedef struct CxSegment {
    const uint8_t *inline_data; /* or NULL, and then: */
    uint64_t addr;
    uint32_t key;
    uint32_t bytes;
} CxSegment;

/* A gather or scatter list. */
typedef struct CxSgl {
    CxSegment *segments;
    unsigned count;
    uint64_t bytes;
} CxSgl;

/* A send WQE, from when the card copies it until it completes. */
typedef struct CxSendWqe {
    STAILQ_ENTRY(CxSendWqe) link;
    uint32_t index; /* of its first slot, counted from RESET */
    unsigned slots;
    unsigned bytes;
    uint8_t *raw; /* the card's copy */

    CxWqeOpcode opcode;
    CxWorkKind kind;
    struct {
        const uint8_t *header;
        unsigned header_bytes, mss; /* 0 unless the opcode is LSO */
    } lso;
    CxSgl sgl;
    CxSyndrome syndrome; /* with which it will fail, in its turn */

    uint32_t first_psn;
    uint32_t packets; /* the PSNs that it takes */
} CxSendWqe;

/* Does it wait for data from the responder? */
static inline bool cx_wqe_fetches(const CxSendWqe *wqe)
{
    return wqe->kind == WORK_READ || wqe->kind == WORK_ATOMIC;
}

/* The destination that an Ethernet WQE's control segment repeats, or 0. */
static inline uint64_t cx_wqe_mac(const uint8_t *ctrl)
{
    return cx_get64(ctrl, MLX_MAC_HIGH) << 32 | cx_get(ctrl, MLX_MAC_LOW);
}

/* sgl.c */
void cx_sgl_add_pointer(CxCard *card, CxSgl *sgl, const uint8_t *segment);
void cx_sgl_add_inline(CxSgl *sgl, const uint8_t *data, uint32_t bytes);
/* These move bytes @offset onwards of the list's message. */
CxSyndrome cx_sgl_gather(CxCard *card, const CxKeyUser *user, const CxSgl *sgl,
                         uint64_t offset, uint8_t *data, size_t bytes);
CxSyndrome cx_sgl_scatter(CxCard *card, const CxKeyUser *user, const CxSgl *sgl,
                          uint64_t offset, const uint8_t *data, size_t bytes);

/* The count in an RQ's or SRQ's doorbell record (D16). */
static inline bool cx_read_posted_count(CxCard *card, uint64_t record,
                                        uint16_t *posted)
{
    uint8_t word[RECEIVE_RECORD_BYTES];
    bool ok = cx_dma_read(card, record, word, sizeof(word),
                          "a receive queue's doorbell record");

    *posted = cx_get(word, CX_BE16(0x02));
    return ok;
}

/*
 * An atomic's target and result lie in memory in the host's byte order, as
 * INIT_HCA gave it.  Converts either way between those and big-endian bytes.
 */
static inline uint64_t cx_host_order(const CxCard *card, uint64_t value)
{
    return card->hca.big_endian_host ? value : __builtin_bswap64(value);
}

/* Clears what a BlueFlame post adds to a WQE that is already valid (W3). */
static inline void cx_wqe_clear_blueflame(uint8_t *raw)
{
    cx_put(raw, CTRL_BLUEFLAME_INDEX, 0);
    cx_put(raw, CTRL_BLUEFLAME_QPN, 0);
}

#endif
