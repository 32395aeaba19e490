/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layout of a completion queue entry. */
#ifndef CX_CQE_H
#define CX_CQE_H

#include "field.h"

enum {
    CQE_BYTES = 32,

    CQE_LINK_FLAGS = CX_FIELD(0x00, 31, 24), /* VLAN and tunnel: Ethernet's */
    CQE_HAS_SERVICE_TAG = CX_FLAG(0x00, 30),
    CQE_HAS_TAG = CX_FLAG(0x00, 29),
    CQE_QPN = CX_FIELD(0x00, 23, 0),
    CQE_IMMEDIATE = CX_BE32(0x04), /* or a key, or QP1's P_Key index */
    CQE_HASH = CX_BE32(0x04),
    CQE_HAS_GRH = CX_FLAG(0x08, 31),
    CQE_PATH_BITS = CX_FIELD(0x08, 30, 24),
    CQE_SOURCE_QPN = CX_FIELD(0x08, 23, 0), /* under XRC, the SRQ */
    CQE_SL = CX_FIELD(0x0c, 31, 28),
    CQE_SLID = CX_FIELD(0x0c, 15, 0),
    CQE_TAG = CX_BE16(0x0c),
    CQE_SOURCE_MAC = CX_FIELD(0x0c, 47, 0),
    CQE_TIME_HIGH = CX_BE32(0x0c),
    CQE_IP_STATUS = CX_BE32(0x10),
    CQE_IP_OK = CX_FLAG(0x10, 28),
    CQE_UDP = CX_FLAG(0x10, 27),
    CQE_TCP = CX_FLAG(0x10, 26),
    CQE_IPV4_OPTIONS = CX_FLAG(0x10, 25),
    CQE_IPV6 = CX_FLAG(0x10, 24),
    CQE_IPV4_FRAGMENT = CX_FLAG(0x10, 23),
    CQE_IPV4 = CX_FLAG(0x10, 22),
    CQE_BAD_FCS = CX_FLAG(0x10, 4),
    CQE_L4_OK = CX_FLAG(0x10, 2),
    CQE_BYTE_COUNT = CX_BE32(0x14),
    CQE_WQE_INDEX = CX_BE16(0x18),
    CQE_CHECKSUM = CX_BE16(0x1a),
    CQE_SYNDROME = CX_BYTE(0x1b),
    CQE_TIME_LOW = CX_FIELD(0x1c, 23, 8),
    CQE_OWNER = CX_FLAG(0x1c, 7),
    CQE_IS_SEND = CX_FLAG(0x1c, 6),
    CQE_IS_INLINE = CX_FLAG(0x1c, 5),
    CQE_OPCODE = CX_FIELD(0x1c, 4, 0),
};

/* A send's completion repeats the opcode of its WQE. */
typedef enum CxCqeOpcode {
    CQE_OP_WRITE_IMMEDIATE = 0x00,
    CQE_OP_SEND = 0x01,
    CQE_OP_SEND_IMMEDIATE = 0x02,
    CQE_OP_SEND_INVALIDATE = 0x03,
    CQE_OP_RESIZE = 0x16,
    CQE_OP_ERROR = 0x1e,
} CxCqeOpcode;

typedef enum CxSyndrome {
    SYNDROME_NONE = 0x00,
    SYNDROME_LOCAL_LENGTH = 0x01,
    SYNDROME_LOCAL_OPERATION = 0x02,
    SYNDROME_LOCAL_PROTECTION = 0x04,
    SYNDROME_FLUSHED = 0x05,
    SYNDROME_BIND = 0x06,
    SYNDROME_BAD_RESPONSE = 0x10,
    SYNDROME_LOCAL_ACCESS = 0x11,
    SYNDROME_REMOTE_REQUEST = 0x12,
    SYNDROME_REMOTE_ACCESS = 0x13,
    SYNDROME_REMOTE_OPERATION = 0x14,
    SYNDROME_RETRIES = 0x15,
    SYNDROME_RNR_RETRIES = 0x16,
} CxSyndrome;

#endif
