/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steering by firmware's rules. */
#ifndef HERMON_RULE_H
#define HERMON_RULE_H

#include "hermon.h"
#include "hw/rule.h"

/* If so, the driver has neither a multicast table nor steering by slot. */
static inline bool hermon_has_rules(const struct hermon_dev *dev)
{
	return dev->profile.sizes[HERMON_SIZE_RULES];
}

static inline struct hermon_rule_head hermon_rule_head(u16 rank, enum hermon_rule_type type,
						       u32 qpn, bool loopback)
{
	return (struct hermon_rule_head){
		.rank = cpu_to_be16(rank),
		.type = type,
		.flags = loopback ? HERMON_RULE_LOOPBACK : 0,
		.qpn = cpu_to_be32(qpn),
	};
}

int hermon_rule_add(struct hermon_dev *dev, u8 port_num, const struct hermon_rule *rule,
		    bool lasting);
int hermon_rule_remove(struct hermon_dev *dev, const struct hermon_rule *rule);
int hermon_rules_restore(struct hermon_dev *dev);

#endif
