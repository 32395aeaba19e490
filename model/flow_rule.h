/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules of device-managed steering: their layout, and what they match. */
#ifndef CX_FLOW_RULE_H
#define CX_FLOW_RULE_H

#include "field.h"
#include "packet.h"

enum {
    RULE_PRIORITY = CX_BE16(0x00), /* the lowest number wins */
    RULE_TYPE = CX_BYTE(0x02),
    RULE_ALLOWS_LOOPBACK = CX_BYTE_FIELD(0x03, 3, 3),
    RULE_PORT = CX_BYTE(0x07),
    RULE_QPN = CX_FIELD(0x08, 23, 0),
    RULE_HEADER_BYTES = 0x10,
    RULE_MAX_BYTES = 0x200,
};

typedef enum CxRuleType {
    RULE_REGULAR = 0,
    RULE_DEFAULT = 1,
    RULE_GROUP_DEFAULT = 3,
    RULE_MIRROR_RECEIVED = 4,
    RULE_MIRROR_SENT = 5,
    RULE_SNIFF_UNICAST = 6,
    RULE_SNIFF_GROUPS = 7,
} CxRuleType;

/* A header, and then specifications that must all match. */
typedef struct CxRule {
    size_t bytes;
    uint8_t raw[RULE_MAX_BYTES];
} CxRule;

/* What is wrong with its form, or NULL.  The rest need a rule that passed. */
const char *cx_rule_fault(const CxRule *rule);
bool cx_rule_is_infiniband(const CxRule *rule);
/* The one multicast group that it names, or NULL. */
const uint8_t *cx_rule_group(const CxRule *rule);
bool cx_rule_matches(const CxRule *rule, const EthFrame *frame);

#endif
