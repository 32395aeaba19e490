/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Queue pairs.  A QP exists from RST2INIT to 2RST, and costs nothing while it
 * is idle: a doorbell, a packet or a command defers its work, and the work
 * defers itself for as long as more remains.
 *
 *   qp_command.c, qp_context.c   transitions, and the fields that they take
 *   qp.c                         life, errors, deferred work, arriving packets
 *   doorbell.c, sq.c             finding and completing send WQEs
 *   prefetch.c                   what lies ahead of them
 *   send_wqe.c                   decoding a WQE
 *   requester.c, retry.c         transmission; acknowledgements and retries
 *   responder.c, response.c      executing a peer's requests; answering them
 *   datagram.c, mlx.c            UD, QP0 and QP1
 *   raw.c, rss.c, qp_update.c    raw Ethernet
 *   segments.c                   LSO and checksums, for UD and raw Ethernet
 *   rq.c                         receive WQEs, from an RQ or an SRQ
 *   path.c, roce_path.c          headers and path migration
 */
#ifndef CX_QP_H
#define CX_QP_H

#include "inet.h"
#include "port.h"
#include "qpc.h"
#include "srq.h"
#include "wqe.h"

enum {
    QPN_MASK = 0xffffff,
    SPECIAL_PORTS = 2,
    QP_LOG_MAX_MESSAGE = 30,
    SQ_PREFETCH_BYTES = 2048,
    /* The packets, or flushed WQEs, in one piece of deferred work. */
    QP_WORK_BUDGET = 32,
};

typedef struct CxQp CxQp;
typedef struct CxReceiveWqe CxReceiveWqe;
typedef struct CxAtomicLog CxAtomicLog;
typedef struct CxPrefetch CxPrefetch;

typedef struct CxQueues {
    uint32_t special_base; /* 0 until CONF_SPECIAL_QP */
    uint64_t srq_serial;
    unsigned polled_rqs; /* of QPs in error (D31) */
    CxTable uars;
    TAILQ_HEAD(, CxQp) blocked; /* until a port has room */
} CxQueues;

/* One of the two rings in a QP's buffer. */
typedef struct CxRing {
    uint64_t offset;
    uint32_t slots; /* 0 if the QP has no such ring */
    uint32_t stride;
} CxRing;

/* The last two are W1. */
typedef enum CxStamping {
    STAMPS_ALWAYS,
    STAMPS_ONCE,          /* boot firmware, which fills its ring with ones */
    STAMPS_WHAT_WAS_USED, /* and nothing at first, as a size overflowed */
} CxStamping;

/* Indices count slots from RESET. */
typedef struct CxSendQueue {
    CxRing ring;
    bool rung;         /* since RESET; until then the ring means nothing (W2) */
    uint32_t seen;     /* the first slot not yet found valid */
    uint32_t copied;   /* behind seen only while memory is short */
    uint32_t reported; /* the first that software may not yet reuse */
    STAILQ_HEAD(, CxSendWqe) wqes; /* copied, and not complete */
    CxSendWqe *unstarted;          /* the first such among them */
    CxStamping stamping;
    bool spans_slots;     /* some WQE has, on a raw Ethernet QP */
    bool stalled;         /* by a fault */
    CxPrefetch *prefetch; /* NULL unless a chunk was kept */
} CxSendQueue;

typedef struct CxReceiveQueue {
    CxRing ring;
    uint16_t posted; /* the record, as last read */
    uint16_t taken;
    CxReceiveWqe *held; /* taken, and not complete */
    bool broken;        /* its record or ring cannot be used */
    CxTimer poll;
    uint64_t poll_ns; /* 0 unless the QP is in error */
} CxReceiveQueue;

/* In the order of PSNs: unacked <= send <= unsent <= unassigned. */
typedef struct CxRequester {
    uint32_t unacked_psn;
    uint32_t send_psn; /* goes back on a retry */
    uint32_t unsent_psn;
    uint32_t unassigned_psn;
    CxSendWqe *current; /* the started WQE that holds send_psn, if any */
    unsigned reads;     /* reads and atomics started, and not complete */
    unsigned retries, rnr_retries; /* used since the last progress */
    bool retrying; /* so far without progress */
    bool rnr_wait;
    CxTimer timer; /* for an acknowledgement, or the end of the RNR wait */
} CxRequester;

/* The answer to a read or an atomic, until its last packet has left. */
typedef struct CxResponse {
    STAILQ_ENTRY(CxResponse) link;
    bool atomic, duplicate, begun;
    uint32_t psn, msn;
    CxKeyUser user;
    uint64_t addr;
    uint32_t rkey, bytes;
    uint64_t original;
} CxResponse;

/* How a request that cannot be executed ends the connection. */
typedef struct CxRejection {
    uint8_t nak;
    CxSyndrome syndrome; /* for the receive WQE in use; without one, an event */
} CxRejection;

typedef struct CxResponder {
    uint32_t expected_psn, msn;
    bool established;
    bool out_of_sequence; /* a NAK has said so */

    unsigned message; /* IB_IS_SEND or IB_IS_WRITE while inside one */
    uint64_t received;
    uint64_t write_addr;
    uint32_t write_rkey, write_bytes;

    STAILQ_HEAD(, CxResponse) responses;
    unsigned fresh_responses, duplicate_responses;
    CxAtomicLog *atomics;

    /* An acknowledgement, or a rejection, waits behind the responses. */
    bool ack_due;
    uint8_t ack_syndrome;
    uint32_t ack_psn;
    bool rejecting;
    CxRejection rejection;
} CxResponder;

typedef struct CxRss {
    unsigned log_qps, inputs;
    uint32_t base, udp_base;
    uint32_t other; /* for frames that are not hashed */
    bool toeplitz;
    uint8_t key[40];
} CxRss;

struct CxQp {
    CxCard *card;
    uint32_t qpn;
    CxQpState state;
    CxTransport transport;
    uint8_t context[QPC_BYTES]; /* the fields that transitions have taken */
    CxKeyUser user;
    bool moved_by_card; /* since the last transition that software made */
    bool has_alternate_path, migration_refused;
    bool drained_event_due;
    bool uses_physical_key; /* noted only on a raw Ethernet QP */

    CxBuffer buffer;
    CxCq *send_cq, *receive_cq;
    CxSrq *srq;
    CxSendQueue sq;
    CxReceiveQueue rq;
    CxRequester requester;
    CxResponder responder;
    CxRss rss;

    CxTimer work;
    bool blocked;
    TAILQ_ENTRY(CxQp) blocked_link;
};

static inline uint32_t cx_qpc(const CxQp *qp, CxField field)
{
    return cx_get(qp->context, field);
}

static inline bool cx_qp_is_reliable(const CxQp *qp)
{
    return qp->transport == TRANSPORT_RC || qp->transport == TRANSPORT_XRC;
}

static inline bool cx_qp_is_connected(const CxQp *qp)
{
    return cx_qp_is_reliable(qp) || qp->transport == TRANSPORT_UC;
}

/* From RTR on, when the MTU tells it from the second QP1 of RoCE v2. */
static inline bool cx_qp_is_raw(const CxQp *qp)
{
    return cx_qpc(qp, QPC_MTU) == MTU_RAW_ETHERNET;
}

/* Only a kernel has keys for bus addresses, so a driver built these WQEs. */
static inline bool cx_qp_is_privileged(const CxQp *qp)
{
    return qp->user.reserved_lkey || qp->uses_physical_key;
}

static inline bool cx_qp_is_sending(const CxQp *qp)
{
    return qp->state == QP_RTS || qp->state == QP_SQ_DRAINING;
}

static inline unsigned cx_qp_port_number(const CxQp *qp)
{
    return cx_qpc(qp, QPC_PRIMARY(PATH_PORT_INDEX)) + 1;
}

static inline CxPort *cx_qp_port(const CxQp *qp)
{
    return cx_port_get(qp->card, cx_qp_port_number(qp));
}

static inline uint32_t cx_qp_mtu(const CxQp *qp)
{
    return ib_mtu_bytes(cx_qpc(qp, QPC_MTU));
}

/* An empty message still takes a packet. */
static inline uint32_t cx_packet_count(uint64_t bytes, uint32_t mtu)
{
    return bytes ? (uint32_t)cx_div_round_up(bytes, mtu) : 1;
}

static inline uint32_t cx_psn_add(uint32_t psn, uint32_t count)
{
    return (psn + count) & IB_PSN_MASK;
}

static inline uint32_t cx_psn_distance(uint32_t from, uint32_t to)
{
    return (to - from) & IB_PSN_MASK;
}

static inline bool cx_psn_before(uint32_t a, uint32_t b)
{
    return cx_psn_distance(b, a) > IB_PSN_MASK / 2;
}

/* qp.c */
typedef enum CxSpecial { SPECIAL_QP0, SPECIAL_QP1, NOT_SPECIAL } CxSpecial;

CxSpecial cx_qp_special(const CxQp *qp);
/* QP0 or QP1 of a port, if it exists. */
CxQp *cx_qp_find_special(CxCard *card, CxSpecial special, unsigned port);
/* By all 24 bits of its number (D45). */
CxQp *cx_qp_find(CxCard *card, uint32_t qpn);
void cx_qp_free(CxQp *qp);
/* There may be work to do. */
void cx_qp_wake(CxQp *qp);
/* Asked before each packet with data.  After a no, the QP is woken in time. */
bool cx_qp_may_transmit(CxQp *qp);
void cx_qp_transmit(CxQp *qp, const IbPacket *packet, unsigned flags);
/* Writes a CQE for this QP, which fails if the CQ has. */
void cx_qp_complete(CxQp *qp, CxCq *cq, uint8_t *cqe, bool solicited);
void cx_qp_raise(CxQp *qp, CxEventType event);
/* Software asked for the error state. */
void cx_qp_enter_error(CxQp *qp);
/* The card enters it; the second form when no CQE can say why. */
void cx_qp_fail(CxQp *qp);
void cx_qp_abort(CxQp *qp);
/* Learns from a WQE's keys whether a raw Ethernet QP is a kernel's. */
void cx_qp_note_keys(CxQp *qp, const CxSgl *sgl);
/* Reports @rule if a driver built the QP's WQEs; an application gets a CQE. */
CxSyndrome cx_qp_bad_wqe(CxQp *qp, const char *rule, const char *format, ...)
    CX_PRINTF(3);
/* Starts a WQE's line in the trace, as cx_trace_begin() does. */
bool cx_qp_trace_begin(CxQp *qp, const char *kind, uint16_t index);

/* qp_context.c */
CxStatus cx_qp_create(CxCard *card, uint32_t qpn, const uint8_t *context,
                      uint32_t fields);
/* Takes @fields, a set of QP_MASK_ and QP_FIELDS_ bits, or refuses them all. */
CxStatus cx_qp_update(CxQp *qp, const uint8_t *context, uint32_t fields);
void cx_qp_describe(const CxQp *qp, uint8_t *context);

/* doorbell.c */
void cx_uar_add_qp(CxCard *card, uint32_t index);
void cx_uar_remove_qp(CxCard *card, uint32_t index);
void cx_uars_free(CxCard *card);

/* sq.c */
/* Reads from slot @index onwards, round the end of the ring if need be. */
bool cx_sq_read(CxQp *qp, uint32_t index, uint8_t *data, size_t bytes);
void cx_sq_ring(CxQp *qp);
/* The same by BlueFlame, with the copy of the last WQE. */
void cx_sq_ring_with(CxQp *qp, const uint8_t *copy);
/* The first unstarted WQE, decoded; NULL if there is none. */
CxSendWqe *cx_sq_peek(CxQp *qp);
/* Completes the oldest WQE, with its syndrome, and frees it. */
void cx_sq_complete(CxQp *qp);
/* Flushes up to @budget WQEs; true if more remain. */
bool cx_sq_flush(CxQp *qp, unsigned budget);
void cx_sq_free(CxQp *qp);

/* prefetch.c */
/* At the first doorbell, from the control segment of a slot never posted. */
void cx_prefetch_learn_habit(CxQp *qp, const uint8_t *unused_slot);
void cx_prefetch_check_stamps(CxQp *qp);
/* Keeps the unstamped chunks of the slot that is to be valid next... */
void cx_prefetch_next_slot(CxQp *qp);
/* ...and compares them with its WQE, once it is. */
void cx_prefetch_check_wqe(CxQp *qp, const uint8_t *raw, unsigned bytes);
void cx_prefetch_free(CxQp *qp);

/* send_wqe.c */
CxSyndrome cx_send_wqe_decode(CxQp *qp, CxSendWqe *wqe);
CxSyndrome cx_send_wqe_run_local(CxQp *qp, const CxSendWqe *wqe);

/* requester.c */
void cx_requester_start(CxQp *qp, uint32_t psn);
void cx_requester_stop(CxQp *qp);
void cx_requester_work(CxQp *qp);
/* Every PSN before @psn is done with: completes the WQEs that this finishes. */
void cx_requester_advance(CxQp *qp, uint32_t psn);
/* Sends everything unacknowledged again. */
void cx_requester_rewind(CxQp *qp);
/* Fails the oldest WQE, and with it the send queue or the whole QP. */
void cx_requester_fail(CxQp *qp, CxSyndrome syndrome);

/* retry.c */
void cx_retry_watch(CxQp *qp);
void cx_retry_receive(CxQp *qp, const IbPacket *response);

/* responder.c */
void cx_responder_receive(CxQp *qp, const IbPacket *request);

/* response.c */
void cx_respond_ack(CxQp *qp, uint32_t psn);
void cx_respond_nak(CxQp *qp, uint8_t syndrome);
void cx_respond_reject(CxQp *qp, uint32_t psn, CxRejection rejection);
void cx_respond_read(CxQp *qp, const IbPacket *request, const CxKeyUser *user,
                     bool duplicate);
void cx_respond_atomic(CxQp *qp, uint32_t psn, uint64_t original);
void cx_respond_atomic_again(CxQp *qp, uint32_t psn);
void cx_responses_work(CxQp *qp);
void cx_responses_free(CxQp *qp);

/* datagram.c and mlx.c */
CxSyndrome cx_datagram_check(CxQp *qp, const CxSendWqe *wqe);
CxSyndrome cx_datagram_send(CxQp *qp, const CxSendWqe *wqe, uint32_t number);
void cx_datagram_receive(CxQp *qp, const IbPacket *packet);
CxSyndrome cx_mlx_send(CxQp *qp, const CxSendWqe *wqe);

/* segments.c */
CxSyndrome cx_segments_check(const CxSendWqe *wqe, CxFraming framing,
                             size_t mtu);
uint32_t cx_segments_count(const CxSendWqe *wqe);
/* Makes packet @number of the WQE in @data, with its checksums. */
CxSyndrome cx_segments_gather(CxQp *qp, const CxSendWqe *wqe, CxFraming framing,
                              uint32_t number, uint8_t *data, size_t *bytes);

/* raw.c and rss.c */
CxSyndrome cx_raw_check(CxQp *qp, const CxSendWqe *wqe);
CxSyndrome cx_raw_send(CxQp *qp, const CxSendWqe *wqe, uint32_t number);
/* Sends a frame that software built, where its control segment says. */
void cx_raw_transmit(CxQp *qp, const CxSendWqe *wqe, const uint8_t *frame,
                     size_t bytes);
CxStatus cx_rss_take(CxQp *qp, const uint8_t *context);
/* The QP that gets this frame. */
uint32_t cx_rss_select(const CxRss *rss, const EthFrame *frame, uint32_t *hash);

/* rq.c */
/* Reads the record at once, so that a count left from before RESET shows. */
void cx_rq_start(CxQp *qp);
/* A QP holds at most one receive WQE, which the rest of these use. */
bool cx_rq_take(CxQp *qp, CxSrq *srq);
/* False if the held WQE is not from this SRQ (XRC). */
bool cx_rq_holds_from(const CxQp *qp, const CxSrq *srq);
/* @whole says that this is all of the message. */
CxSyndrome cx_rq_scatter(CxQp *qp, uint64_t offset, const uint8_t *data,
                         size_t bytes, bool whole);
/* Checks the entries that a message of @bytes did not reach (D17). */
CxSyndrome cx_rq_check_rest(CxQp *qp, uint64_t bytes);
void cx_rq_cqe_init(CxQp *qp, uint8_t *cqe, uint32_t bytes);
/* Adds what the last packet of the message brought: a key, or an immediate. */
void cx_cqe_put_operation(uint8_t *cqe, const IbPacket *last);
void cx_cqe_put_tag(uint8_t *cqe, const EthHeader *header);
void cx_rq_complete(CxQp *qp, uint8_t *cqe, bool solicited);
void cx_rq_complete_in_error(CxQp *qp, CxSyndrome syndrome);
/* Flushes up to @budget WQEs; true if more remain. */
bool cx_rq_flush(CxQp *qp, unsigned budget);
/* Keeps looking for receives to flush, until the QP is freed (D31). */
void cx_rq_start_polling(CxQp *qp);
bool cx_rq_touch_record(const CxQp *qp); /* as cx_dma_touch() */
void cx_rq_free(CxQp *qp);

/* path.c */
/* Of a path or a datagram's vector. */
bool cx_path_has_valid_rate(const uint8_t *path);
bool cx_path_has_valid_gid(const CxPort *port, const uint8_t *path);
/* C45.  A QP has no port before RTR, so either port's table will do. */
CxStatus cx_path_check_pkey(CxCard *card, const uint8_t *path, bool has_port);
CxStatus cx_path_check_address(const CxQp *qp, const uint8_t *path);
/* Fills in the LIDs and the GRH from a path or a datagram's vector. */
void cx_path_route(const CxPort *port, const uint8_t *path, IbPacket *packet);
void cx_path_route_globally(const uint8_t *path, IbPacket *packet); /* no SGID */
bool cx_path_is_ethernet(const uint8_t *path);
IbService cx_qp_service(const CxQp *qp);
uint16_t cx_qp_pkey(const CxQp *qp);
/* Addresses a packet to the connected QP's peer, and sends it. */
void cx_path_send(CxQp *qp, IbPacket *packet, IbOperation operation);
/* Is this packet on the connected QP's path?  It may move the QP to another. */
bool cx_path_accept(CxQp *qp, unsigned port, const IbPacket *packet);
/* Moves to the alternate path, if one is loaded. */
bool cx_path_migrate(CxQp *qp);

/* roce_path.c.  The checks pass an InfiniBand QP's context too. */
CxStatus cx_roce_check_path(const CxQp *qp, const uint8_t *context);
CxStatus cx_roce_check_update(const CxQp *qp, const uint8_t *context,
                              uint32_t fields);
unsigned cx_roce_version(const CxQp *qp);
/* False comes with a violation. */
bool cx_roce_v2_is_set_up(CxQp *qp);
/* These fill in the packet's addresses.  False: it cannot be sent. */
bool cx_roce_route(CxQp *qp, IbPacket *packet);
bool cx_roce_route_datagram(CxQp *qp, const uint8_t *wqe, IbPacket *packet);

#endif
