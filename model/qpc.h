/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layout of a QP's context, and of the mailbox that carries it. */
#ifndef CX_QPC_H
#define CX_QPC_H

#include "field.h"

enum {
    /* An address path.  A datagram's vector agrees from 0x05 to 0x1f. */
    PATH_BYTES = 0x2c,
    PATH_LOOPBACK = CX_FLAG(0x00, 31),
    PATH_CONTROLS = CX_FIELD(0x00, 31, 8),
    PATH_TAGGED = CX_FLAG(0x00, 30),
    PATH_REFUSES_ECHO = CX_FLAG(0x00, 25), /* of multicast that loops back */
    PATH_ECHO_BY_COUNTER = CX_FLAG(0x00, 23),
    PATH_PKEY_INDEX = CX_BYTE(0x03),
    PATH_COUNTER = CX_BYTE(0x04),
    PATH_LIDS = CX_FIELD(0x04, 23, 0), /* the next three */
    PATH_HAS_GRH = CX_FLAG(0x04, 23),
    PATH_SOURCE_BITS = CX_FIELD(0x04, 22, 16),
    PATH_MAC_INDEX = PATH_SOURCE_BITS,
    PATH_DLID = CX_BE16(0x06),
    PATH_ACK_TIMEOUT = CX_FIELD(0x08, 31, 27),
    PATH_ROUTING = CX_FIELD(0x08, 26, 0), /* link type, and the next three */
    PATH_LINK_TYPE = CX_FIELD(0x08, 26, 24),
    LINK_TYPE_ETHERNET = 1,
    PATH_GID_INDEX = CX_BYTE(0x09),
    PATH_RATE = CX_BYTE(0x0a),
    PATH_HOP_LIMIT = CX_BYTE(0x0b),
    PATH_FLOW = CX_BE32(0x0c), /* the next two */
    PATH_TRAFFIC_CLASS = CX_FIELD(0x0c, 27, 20),
    PATH_FLOW_LABEL = CX_FIELD(0x0c, 19, 0),
    PATH_DGID = 0x10,
    PATH_DGID_PREFIX = CX_BE64(0x10),
    PATH_DGID_GUID = CX_BE64(0x18),
    PATH_SCHEDULE = CX_BYTE(0x20),
    PATH_PORT_INDEX = CX_BYTE_FIELD(0x20, 6, 6), /* the port's number less 1 */
    PATH_SL = CX_BYTE_FIELD(0x20, 5, 2),
    PATH_PRIORITY = CX_BYTE_FIELD(0x20, 5, 3),
    PATH_VLAN = CX_FIELD(0x20, 23, 0), /* the next four, and more */
    PATH_VLAN_INDEX = CX_BYTE(0x21),
    PATH_KEEP_SOURCE_MAC = CX_BYTE_FIELD(0x22, 7, 7),
    PATH_FORCE_PRIORITY = CX_BYTE_FIELD(0x22, 6, 6),
    PATH_FORCE_VLAN = CX_BYTE_FIELD(0x22, 3, 3),
    PATH_DMAC = CX_FIELD(0x24, 47, 0),

    QPC_BYTES = 0xf8,
    QPC_STATE = CX_FIELD(0x00, 31, 28),
    QPC_TRANSPORT = CX_FIELD(0x00, 19, 16),
    QPC_RSS = CX_FLAG(0x00, 13),
    QPC_MIGRATION = CX_FIELD(0x00, 12, 11),
    QPC_PD = CX_FIELD(0x04, 23, 0),
    QPC_MTU = CX_BYTE_FIELD(0x08, 7, 5),
    MTU_RAW_ETHERNET = 7,
    QPC_LOG_MAX_MESSAGE = CX_BYTE_FIELD(0x08, 4, 0),
    QPC_RQ_SHAPE = CX_BYTE(0x09),
    QPC_LOG_RQ_SLOTS = CX_BYTE_FIELD(0x09, 6, 3),
    QPC_LOG_RQ_STRIDE = CX_BYTE_FIELD(0x09, 2, 0), /* in units of 16 bytes */
    QPC_SQ_SHAPE = CX_BYTE(0x0a),
    QPC_NO_PREFETCH = CX_BYTE_FIELD(0x0a, 7, 7),
    QPC_LOG_SQ_SLOTS = CX_BYTE_FIELD(0x0a, 6, 3),
    QPC_LOG_SQ_STRIDE = CX_BYTE_FIELD(0x0a, 2, 0),
    QPC_ROCE_MODE = CX_FIELD(0x08, 7, 6),
    QPC_RESERVED_LKEY = CX_FLAG(0x08, 4),
    QPC_UAR = CX_FIELD(0x0c, 23, 0),
    QPC_QPN = CX_FIELD(0x10, 23, 0),
    QPC_REMOTE_QPN = CX_FIELD(0x14, 23, 0),
    QPC_PRIMARY_PATH = 0x18,
    QPC_ALTERNATE_PATH = 0x44,
    QPC_LOG_ACK_INTERVAL = CX_FIELD(0x70, 31, 28),
    QPC_LOG_INITIATOR_DEPTH = CX_FIELD(0x70, 23, 21),
    QPC_RETRIES = CX_FIELD(0x70, 18, 16),
    QPC_RNR_RETRIES = CX_FIELD(0x70, 15, 13),
    QPC_FAST_REGISTER = CX_FLAG(0x70, 11),
    QPC_SEND_PSN = CX_FIELD(0x78, 23, 0),
    QPC_SEND_CQN = CX_FIELD(0x7c, 23, 0),
    QPC_ROCE_ENTROPY = CX_BE16(0x80),
    QPC_ACKED_PSN = CX_FIELD(0x88, 23, 0),
    QPC_LOG_RESPONDER_DEPTH = CX_FIELD(0x90, 23, 21),
    QPC_REMOTE_READ = CX_FLAG(0x90, 15),
    QPC_REMOTE_WRITE = CX_FLAG(0x90, 14),
    QPC_REMOTE_ATOMIC = CX_FLAG(0x90, 13),
    QPC_PAGE_OFFSET = CX_FIELD(0x90, 11, 6), /* in chunks */
    QPC_INVALID_CREDITS = CX_FLAG(0x90, 4),
    QPC_RNR_TIMER = CX_FIELD(0x94, 28, 24),
    QPC_RECEIVE_PSN = CX_FIELD(0x94, 23, 0),
    QPC_XRC_DOMAIN = CX_BE16(0x9a),
    QPC_RECEIVE_CQN = CX_FIELD(0x9c, 23, 0),
    QPC_RECORD = CX_BE64(0xa0),
    QPC_QKEY = CX_BE32(0xa8),
    QPC_HAS_SRQ = CX_FLAG(0xac, 24),
    QPC_SRQN = CX_FIELD(0xac, 23, 0),
    QPC_MSN = CX_FIELD(0xb0, 23, 0),
    QPC_RQ_COUNTER = CX_BE16(0xb4),
    QPC_SQ_COUNTER = CX_BE16(0xb6),
    QPC_KEEP_VLAN = CX_FLAG(0xc0, 30),
    QPC_KEEP_FCS = CX_FLAG(0xc0, 29),
    QPC_INLINE_RECEIVE = CX_FLAG(0xc0, 25),
    QPC_LOG_PAGE = CX_FIELD(0xc8, 29, 24),
    QPC_MTT_OFFSET = CX_FIELD(0xc8, 39, 0),

    QP_MAILBOX_MASK = CX_BE32(0x00),
    QP_MAILBOX_CONTEXT = 0x08,
    QP_MAILBOX_BYTES = QP_MAILBOX_CONTEXT + QPC_BYTES,
};

/* A path's field, as a field of the context. */
#define QPC_PRIMARY(field) (CX_FIELD(QPC_PRIMARY_PATH, 0, 0) + (field))
#define QPC_ALTERNATE(field) (CX_FIELD(QPC_ALTERNATE_PATH, 0, 0) + (field))

/* Bits of the mailbox's mask (C44). */
enum {
    QP_MASK_ALTERNATE_PATH = 1 << 0,
    QP_MASK_REMOTE_READ = 1 << 1,
    QP_MASK_REMOTE_ATOMIC = 1 << 2,
    QP_MASK_REMOTE_WRITE = 1 << 3,
    QP_MASK_PKEY_INDEX = 1 << 4,
    QP_MASK_QKEY = 1 << 5,
    QP_MASK_RNR_TIMER = 1 << 6,
    QP_MASK_PRIMARY_PATH = 1 << 7,
    QP_MASK_INITIATOR_DEPTH = 1 << 8,
    QP_MASK_RESPONDER_DEPTH = 1 << 9,
    QP_MASK_MIGRATION = 1 << 10,
    QP_MASK_RETRIES = 1 << 12,
    QP_MASK_RNR_RETRIES = 1 << 13,
    QP_MASK_ACK_TIMEOUT = 1 << 14,
    QP_MASK_SCHEDULE = 1 << 16,
    QP_MASK_COUNTER = 1 << 20,
    QP_MASK_VLAN_STRIPPING = 1 << 21,

    QP_MASK_ACCESS = QP_MASK_REMOTE_READ | QP_MASK_REMOTE_ATOMIC |
                     QP_MASK_REMOTE_WRITE,
    QP_MASK_KNOWN = 0x3177ff,

    /* Not the mailbox's: the fields that one transition takes unasked (C43). */
    QP_FIELDS_OF_INIT = 1 << 24,
    QP_FIELDS_OF_RTR = 1 << 25,
    QP_FIELDS_OF_RTS = 1 << 26,
};

typedef enum CxQpState {
    QP_RESET,
    QP_INIT,
    QP_RTR,
    QP_RTS,
    QP_SQ_ERROR,
    QP_SQ_DRAINED,
    QP_ERROR,
    QP_SQ_DRAINING,
} CxQpState;

typedef enum CxTransport {
    TRANSPORT_RC = 0,
    TRANSPORT_UC = 1,
    TRANSPORT_UD = 3,
    TRANSPORT_XRC = 6,
    TRANSPORT_MLX = 7,
} CxTransport;

typedef enum CxMigration {
    MIGRATION_ARMED = 0,
    MIGRATION_REARM = 1,
    MIGRATION_RESERVED = 2,
    MIGRATION_MIGRATED = 3,
} CxMigration;

#endif
