// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Rules
 *
 * With "flow_table_size" set, firmware keeps the steering table, and knows each
 * rule by a handle. Callers know it by its content, less its port: a QP's port
 * can change before it leaves a group.
 *
 * The set of rules changes only inside the gate, since a restart reads it unlocked.
 */

#include <linux/jhash.h>

#include "hermon_rule.h"

struct hermon_live_rule {
	struct hlist_node link;
	struct hermon_rule rule;
	u64 handle;
	u32 epoch;
	u8 port_num;
	bool lasting;
};

static u32 hermon_rule_hash(const struct hermon_rule *rule)
{
	return jhash(rule, sizeof(*rule), 0);
}

static struct hermon_live_rule *hermon_rule_find(struct hermon_mcg *mcg,
						 const struct hermon_rule *rule)
{
	struct hermon_live_rule *live;

	lockdep_assert_held(&mcg->lock);
	hash_for_each_possible(mcg->rules, live, link, hermon_rule_hash(rule))
		if (!memcmp(&live->rule, rule, sizeof(*rule)))
			return live;
	return NULL;
}

static int hermon_rule_attach(struct hermon_dev *dev, struct hermon_live_rule *live)
{
	struct hermon_rule rule = live->rule;
	struct hermon_cmd attach = {
		.opcode = HERMON_OP_FLOW_ATTACH,
		.in = HERMON_BOX(rule),
		/* A match that is not used has no words. */
		.in_modifier = sizeof(rule.head) / sizeof(__be32) + rule.ethernet.head.words +
			       rule.upper[0].head.words + rule.upper[1].head.words,
	};
	int err;

	rule.head.port = live->port_num;
	live->epoch = hermon_live_epoch(dev);
	err = hermon_cmd_run(dev, &attach);
	live->handle = attach.result;
	return err;
}

/**
 * hermon_rule_add() - have firmware follow a rule
 * @dev: the card
 * @port_num: the port that it is for
 * @rule: with no port, and zeros after its last match
 * @lasting: its QP outlives a reset, and so must it
 *
 * Return: 0; -EEXIST; -ENOMEM if the table is full; or a command's errno.
 */
int hermon_rule_add(struct hermon_dev *dev, u8 port_num, const struct hermon_rule *rule,
		    bool lasting)
{
	struct hermon_live_rule *live __free(kfree) = kzalloc(sizeof(*live), GFP_KERNEL);
	int err;

	if (!live)
		return -ENOMEM;
	live->rule = *rule;
	live->port_num = port_num;
	live->lasting = lasting;

	guard(mutex)(&dev->mcg.lock);
	if (hermon_rule_find(&dev->mcg, rule))
		return -EEXIST;

	guard(hermon_gate)(dev);
	err = hermon_rule_attach(dev, live);
	if (err)
		return err;

	hash_add(dev->mcg.rules, &no_free_ptr(live)->link, hermon_rule_hash(rule));
	return 0;
}

/* Fails only, with -EINVAL, if there is no such rule. */
int hermon_rule_remove(struct hermon_dev *dev, const struct hermon_rule *rule)
{
	struct hermon_live_rule *live;

	guard(mutex)(&dev->mcg.lock);
	live = hermon_rule_find(&dev->mcg, rule);
	if (!live)
		return -EINVAL;

	guard(hermon_gate)(dev);
	hermon_reclaim(dev, HERMON_OP_FLOW_DETACH, .immediate = live->handle,
		       .lost = hermon_is_lost(dev, live->epoch));
	hash_del(&live->link);
	kfree(live);
	return 0;
}

int hermon_rules_restore(struct hermon_dev *dev)
{
	struct hermon_live_rule *live;
	int bucket, err = 0;

	hash_for_each(dev->mcg.rules, bucket, live, link)
		if (live->lasting && !err)
			err = hermon_rule_attach(dev, live);
	return err;
}
