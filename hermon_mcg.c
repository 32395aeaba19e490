// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: The group table
 *
 * The card's group table is a hash table with chaining. A chain's first group
 * sits at the index that firmware's hash gives, and any other in an entry past
 * the heads that it owns from the start. The card walks chains while they are
 * being changed, so an entry is written before it is linked, and unlinked before
 * it is freed.
 *
 * The chains change only inside the gate, since a restart reads them unlocked.
 */

#include <linux/bitfield.h>
#include <linux/jhash.h>

#include "hermon_rule.h"

struct hermon_group {
	struct hlist_node by_gid;
	struct list_head chain;
	u32 head;
	u32 own_index;
	u32 count;
	u8 protocol;
	struct hermon_mcg_entry entry;
};

static u32 hermon_mcg_heads(const struct hermon_dev *dev)
{
	return dev->profile.tables[HERMON_TABLE_MCG].fixed;
}

static u32 hermon_mcg_key(const u8 *gid)
{
	return jhash(gid, sizeof(union ib_gid), 0);
}

static struct hermon_group *hermon_mcg_find(struct hermon_mcg *mcg,
					    const u8 *gid, u8 protocol)
{
	struct hermon_group *group;

	lockdep_assert_held(&mcg->lock);
	hash_for_each_possible(mcg->by_gid, group, by_gid, hermon_mcg_key(gid))
		if (group->protocol == protocol &&
		    !memcmp(group->entry.gid, gid, sizeof(group->entry.gid)))
			return group;
	return NULL;
}

static bool hermon_group_is_head(struct hermon_dev *dev, struct hermon_group *group)
{
	return list_is_first(&group->chain, &dev->mcg.chains[group->head]);
}

/* The command that makes the card's entry match @group */
static struct hermon_cmd hermon_group_write(struct hermon_dev *dev,
					    struct hermon_group *group)
{
	u32 next = 0;

	if (!list_is_last(&group->chain, &dev->mcg.chains[group->head]))
		next = list_next_entry(group, chain)->own_index;

	group->entry.next = be32_encode_bits(next, HERMON_MCG_NEXT);
	group->entry.protocol_count =
		be32_encode_bits(group->protocol, HERMON_MCG_PROTOCOL) |
		be32_encode_bits(group->count, HERMON_MCG_COUNT);

	return (struct hermon_cmd){
		.opcode = HERMON_OP_WRITE_MCG,
		.in_modifier = hermon_group_is_head(dev, group) ? group->head :
								  group->own_index,
		.in = HERMON_BOX(group->entry),
	};
}

static int hermon_group_publish(struct hermon_dev *dev,
				struct hermon_group *group)
{
	struct hermon_cmd write = hermon_group_write(dev, group);

	return hermon_cmd_run(dev, &write);
}

/* For a change that takes a QP or an entry away, and so must not fail */
static void hermon_group_retract(struct hermon_dev *dev,
				 struct hermon_group *group)
{
	struct hermon_cmd write = hermon_group_write(dev, group);

	hermon_cmd_reclaim(dev, &write);
}

/* Puts the group at the end of its chain, in the driver's copy alone. */
static int hermon_group_place(struct hermon_dev *dev, struct hermon_group *group)
{
	struct hermon_cmd hash = {
		.opcode = HERMON_OP_MGID_HASH,
		.in = HERMON_BOX(group->entry.gid),
	};
	u32 head;
	int err;

	if (group->protocol == HERMON_MCG_ETHERNET &&
	    (dev->caps.flags & HERMON_CAP_MULTICAST_STEERING))
		hash.op_modifier = HERMON_MGID_HASH_ETHERNET;

	err = hermon_cmd_run(dev, &hash);
	if (err)
		return err;

	head = lower_16_bits(hash.result);
	if (head >= hermon_mcg_heads(dev)) {
		hermon_warn(dev, "MGID_HASH gave %u, in a table of %u\n", head,
			    hermon_mcg_heads(dev));
		return -EIO;
	}

	group->head = head;
	list_move_tail(&group->chain, &dev->mcg.chains[head]);
	return 0;
}

static void hermon_group_free(struct hermon_dev *dev, struct hermon_group *group)
{
	hermon_pool_free(dev, HERMON_POOL_GROUP, group->own_index);
	kfree(group);
}

static int hermon_group_link(struct hermon_dev *dev, struct hermon_group *group)
{
	int err;

	guard(hermon_gate)(dev);
	INIT_LIST_HEAD(&group->chain);
	err = hermon_group_place(dev, group) ?: hermon_group_publish(dev, group);
	if (!err && !hermon_group_is_head(dev, group))
		err = hermon_group_publish(dev, list_prev_entry(group, chain));
	if (err)
		list_del(&group->chain);
	return err;
}

/* No chain may hold an empty entry, so a head's successor takes its place. */
static void hermon_group_unlink(struct hermon_dev *dev,
				struct hermon_group *group)
{
	struct hermon_group *neighbour;

	if (list_is_singular(&dev->mcg.chains[group->head])) {
		memset(group->entry.gid, 0, sizeof(group->entry.gid));
		hermon_group_retract(dev, group);
		list_del(&group->chain);
		return;
	}

	neighbour = hermon_group_is_head(dev, group) ? list_next_entry(group, chain) :
						       list_prev_entry(group, chain);
	list_del(&group->chain);
	hermon_group_retract(dev, neighbour);
}

static int hermon_group_create(struct hermon_dev *dev, const u8 *gid,
			       u8 protocol, u32 member)
{
	struct hermon_mcg *mcg = &dev->mcg;
	struct hermon_group *group;
	int err;

	if (mcg->groups == dev->profile.sizes[HERMON_SIZE_GROUPS])
		return -ENOMEM;

	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return -ENOMEM;

	memcpy(group->entry.gid, gid, sizeof(group->entry.gid));
	group->protocol = protocol;
	group->entry.members[group->count++] = cpu_to_be32(member);

	err = hermon_pool_alloc(dev, HERMON_POOL_GROUP, &group->own_index);
	if (err) {
		kfree(group);
		return err;
	}
	err = hermon_group_link(dev, group);
	if (err) {
		hermon_group_free(dev, group);
		return err;
	}

	hash_add(mcg->by_gid, &group->by_gid, hermon_mcg_key(gid));
	mcg->groups++;
	return 0;
}

static __be32 *hermon_group_member(struct hermon_group *group, u32 qpn)
{
	for (u32 i = 0; i < group->count; i++)
		if (be32_get_bits(group->entry.members[i], HERMON_NUMBER_MASK) ==
		    (qpn & HERMON_NUMBER_MASK))
			return &group->entry.members[i];
	return NULL;
}

/*
 * @member is a QP's number, perhaps with HERMON_MCG_BLOCK_LOOPBACK. Returns
 * -EEXIST if it is in the group already.
 */
int hermon_mcg_join(struct hermon_dev *dev, const u8 *gid, u8 protocol, u32 member)
{
	struct hermon_group *group;
	int err;

	guard(mutex)(&dev->mcg.lock);
	group = hermon_mcg_find(&dev->mcg, gid, protocol);
	if (!group)
		return hermon_group_create(dev, gid, protocol, member);
	if (hermon_group_member(group, member))
		return -EEXIST;
	if (group->count == dev->caps.group_members)
		return -ENOMEM;

	guard(hermon_gate)(dev);
	group->entry.members[group->count++] = cpu_to_be32(member);
	err = hermon_group_publish(dev, group);
	if (err)
		group->entry.members[--group->count] = 0;
	return err;
}

static void hermon_group_drop_member(struct hermon_dev *dev,
				     struct hermon_group *group, __be32 *member)
{
	__be32 *last = &group->entry.members[group->count - 1];

	guard(hermon_gate)(dev);
	*member = *last;
	*last = 0;
	if (--group->count)
		hermon_group_retract(dev, group);
	else
		hermon_group_unlink(dev, group);
}

int hermon_mcg_leave(struct hermon_dev *dev, const u8 *gid, u8 protocol, u32 qpn)
{
	struct hermon_group *group;
	__be32 *member;

	guard(mutex)(&dev->mcg.lock);
	group = hermon_mcg_find(&dev->mcg, gid, protocol);
	member = group ? hermon_group_member(group, qpn) : NULL;
	if (!member)
		return -EINVAL;

	hermon_group_drop_member(dev, group, member);
	if (group->count)
		return 0;

	hash_del(&group->by_gid);
	dev->mcg.groups--;
	hermon_group_free(dev, group);
	return 0;
}

static int hermon_mcg_apply_request(struct hermon_dev *dev,
				    const struct hermon_fw_request *request)
{
	const struct hermon_mcg_entry *group = &request->group;
	u32 word = be32_to_cpu(group->protocol_count);
	u8 protocol = FIELD_GET(HERMON_MCG_PROTOCOL, word);
	u32 count = FIELD_GET(HERMON_MCG_COUNT, word);
	int err = 0;

	if (be16_get_bits(request->opcode, HERMON_REQUEST_OPCODE) !=
		    HERMON_OP_WRITE_MCG ||
	    count > HERMON_MCG_MEMBERS || hermon_has_rules(dev))
		return -EINVAL;

	for (u32 i = 0; i < count && !err; i++) {
		u32 qpn = be32_get_bits(group->members[i], HERMON_NUMBER_MASK);

		err = word & HERMON_MCG_REMOVE ?
			      hermon_mcg_leave(dev, group->gid, protocol, qpn) :
			      hermon_mcg_join(dev, group->gid, protocol, qpn);
		if (err == -EEXIST)
			err = 0;
	}
	return err;
}

/* The table is the driver's, so firmware asks when its own QPs need a group. */
void hermon_mcg_serve_firmware(struct hermon_dev *dev, u32 epoch)
{
	struct hermon_fw_request *request __free(kfree) =
		kmalloc(sizeof(*request), GFP_KERNEL);
	int err;

	if (!request)
		return;
	scoped_guard(hermon_gate, dev)
		err = hermon_run(dev, HERMON_OP_GET_OP_REQ, .out = HERMON_BOX(*request),
				 .lost = hermon_is_lost(dev, epoch));
	if (err)
		return;

	err = hermon_mcg_apply_request(dev, request);
	if (err)
		hermon_warn(dev, "cannot do what firmware requests: %pe\n",
			    ERR_PTR(err));

	/* The request has a token, but x86 hosts have never sent one back. */
	guard(hermon_gate)(dev);
	hermon_run(dev, HERMON_OP_GET_OP_REQ, .in_modifier = -err,
		   .op_modifier = HERMON_OP_REQ_ACKNOWLEDGE,
		   .lost = hermon_is_lost(dev, epoch));
}

/* Nobody attests that firmware's hash is the same after a reset. */
static int hermon_mcg_rehash(struct hermon_dev *dev)
{
	struct hermon_group *group, *next;

	for (u32 i = 0; i < hermon_mcg_heads(dev); i++) {
		LIST_HEAD(left);
		int err = 0;

		list_splice_init(&dev->mcg.chains[i], &left);
		list_for_each_entry_safe(group, next, &left, chain)
			err = err ?: hermon_group_place(dev, group);

		list_splice(&left, &dev->mcg.chains[i]);
		if (err)
			return err;
	}
	return 0;
}

/* Lost QPs stay members until they leave. They are in RESET, and get nothing. */
int hermon_mcg_restore(struct hermon_dev *dev)
{
	int err = hermon_mcg_rehash(dev);
	struct hermon_group *group;

	for (u32 i = 0; i < hermon_mcg_heads(dev); i++)
		list_for_each_entry_reverse(group, &dev->mcg.chains[i], chain)
			err = err ?: hermon_group_publish(dev, group);
	return err;
}

int hermon_mcg_init(struct hermon_dev *dev)
{
	struct hermon_mcg *mcg = &dev->mcg;

	mutex_init(&mcg->lock);
	hash_init(mcg->by_gid);
	hash_init(mcg->rules);
	mcg->chains = kvcalloc(hermon_mcg_heads(dev), sizeof(*mcg->chains),
			       GFP_KERNEL);
	if (!mcg->chains)
		return -ENOMEM;

	for (u32 i = 0; i < hermon_mcg_heads(dev); i++)
		INIT_LIST_HEAD(&mcg->chains[i]);
	return 0;
}

/* Any groups that are left are firmware's. */
void hermon_mcg_fini(struct hermon_dev *dev)
{
	struct hermon_group *group;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(dev->mcg.by_gid, bucket, next, group, by_gid) {
		hermon_group_unlink(dev, group);
		hermon_group_free(dev, group);
	}
	kvfree(dev->mcg.chains);
}
