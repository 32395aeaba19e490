// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Multicast
 *
 * The card's group table is a hash table with chaining. A chain's first group
 * sits at the index that firmware's hash gives, and the others wherever there
 * is room past the heads. The card walks chains while they are being changed,
 * so an entry is written before it is linked, and unlinked before it is freed.
 */

#include <linux/bitfield.h>
#include <linux/jhash.h>

#include "hermon_qp.h"

struct hermon_group {
	struct hlist_node by_gid;
	struct list_head chain;
	u32 head;
	u32 index;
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

/* The command that makes the card's entry match @group */
static struct hermon_cmd hermon_group_write(struct hermon_dev *dev,
					    struct hermon_group *group)
{
	u32 next = 0;

	if (!list_is_last(&group->chain, &dev->mcg.chains[group->head]))
		next = list_next_entry(group, chain)->index;

	group->entry.next = be32_encode_bits(next, HERMON_MCG_NEXT);
	group->entry.protocol_count =
		be32_encode_bits(group->protocol, HERMON_MCG_PROTOCOL) |
		be32_encode_bits(group->count, HERMON_MCG_COUNT);

	return (struct hermon_cmd){
		.opcode = HERMON_OP_WRITE_MCG,
		.in_modifier = group->index,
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

static int hermon_group_hash(struct hermon_dev *dev, struct hermon_group *group)
{
	struct hermon_cmd hash = {
		.opcode = HERMON_OP_MGID_HASH,
		.in = HERMON_BOX(group->entry.gid),
	};
	int err;

	if (group->protocol == HERMON_MCG_ETHERNET &&
	    (dev->caps.flags & HERMON_CAP_MULTICAST_STEERING))
		hash.op_modifier = HERMON_MGID_HASH_ETHERNET;

	err = hermon_cmd_run(dev, &hash);
	if (err)
		return err;

	group->head = lower_16_bits(hash.result);
	if (group->head < hermon_mcg_heads(dev))
		return 0;

	hermon_warn(dev, "MGID_HASH gave %u, in a table of %u\n", group->head,
		    hermon_mcg_heads(dev));
	return -EIO;
}

static int hermon_group_link(struct hermon_dev *dev, struct hermon_group *group)
{
	struct list_head *chain = &dev->mcg.chains[group->head];
	bool first = list_empty(chain);
	int err;

	group->index = group->head;
	if (!first) {
		err = hermon_pool_alloc(dev, HERMON_POOL_GROUP, &group->index);
		if (err)
			return err;
	}

	list_add_tail(&group->chain, chain);
	err = hermon_group_publish(dev, group);
	if (!err && !first)
		err = hermon_group_publish(dev, list_prev_entry(group, chain));
	if (!err)
		return 0;

	list_del(&group->chain);
	if (!first)
		hermon_pool_free(dev, HERMON_POOL_GROUP, group->index);
	return err;
}

/* No chain may hold an empty entry, so a head's successor takes its place. */
static void hermon_group_unlink(struct hermon_dev *dev,
				struct hermon_group *group)
{
	struct list_head *chain = &dev->mcg.chains[group->head];
	struct hermon_group *neighbour;

	if (list_is_singular(chain)) {
		memset(group->entry.gid, 0, sizeof(group->entry.gid));
		hermon_group_retract(dev, group);
		list_del(&group->chain);
		return;
	}

	if (list_is_first(&group->chain, chain)) {
		neighbour = list_next_entry(group, chain);
		swap(group->index, neighbour->index);
	} else {
		neighbour = list_prev_entry(group, chain);
	}
	list_del(&group->chain);
	hermon_group_retract(dev, neighbour);
	hermon_pool_free(dev, HERMON_POOL_GROUP, group->index);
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

	err = hermon_group_hash(dev, group) ?: hermon_group_link(dev, group);
	if (err) {
		kfree(group);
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

/* @member is a QP's number, perhaps with HERMON_MCG_BLOCK_LOOPBACK. */
static int hermon_mcg_join(struct hermon_dev *dev, const u8 *gid, u8 protocol,
			   u32 member)
{
	struct hermon_group *group;
	int err;

	guard(mutex)(&dev->mcg.lock);
	group = hermon_mcg_find(&dev->mcg, gid, protocol);
	if (!group)
		return hermon_group_create(dev, gid, protocol, member);
	if (hermon_group_member(group, member))
		return 0;
	if (group->count == dev->caps.group_members)
		return -ENOMEM;

	group->entry.members[group->count++] = cpu_to_be32(member);
	err = hermon_group_publish(dev, group);
	if (err)
		group->entry.members[--group->count] = 0;
	return err;
}

static int hermon_mcg_leave(struct hermon_dev *dev, const u8 *gid, u8 protocol,
			    u32 qpn)
{
	struct hermon_group *group;
	__be32 *member, *last;

	guard(mutex)(&dev->mcg.lock);
	group = hermon_mcg_find(&dev->mcg, gid, protocol);
	member = group ? hermon_group_member(group, qpn) : NULL;
	if (!member)
		return -EINVAL;

	last = &group->entry.members[--group->count];
	*member = *last;
	*last = 0;
	if (group->count) {
		hermon_group_retract(dev, group);
		return 0;
	}

	hermon_group_unlink(dev, group);
	hash_del(&group->by_gid);
	dev->mcg.groups--;
	kfree(group);
	return 0;
}

int hermon_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);
	u32 member = qp->object.number;

	if (qp->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK)
		member |= HERMON_MCG_BLOCK_LOOPBACK;
	return hermon_mcg_join(to_hermon(ibqp->device), gid->raw,
			       HERMON_MCG_INFINIBAND, member);
}

int hermon_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return hermon_mcg_leave(to_hermon(ibqp->device), gid->raw,
				HERMON_MCG_INFINIBAND,
				to_hermon_qp(ibqp)->object.number);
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
	    count > HERMON_MCG_MEMBERS)
		return -EINVAL;

	for (u32 i = 0; i < count && !err; i++) {
		u32 qpn = be32_get_bits(group->members[i], HERMON_NUMBER_MASK);

		err = word & HERMON_MCG_REMOVE ?
			      hermon_mcg_leave(dev, group->gid, protocol, qpn) :
			      hermon_mcg_join(dev, group->gid, protocol, qpn);
	}
	return err;
}

/* The table is the driver's, so firmware asks when its own QPs need a group. */
void hermon_mcg_serve_firmware(struct hermon_dev *dev)
{
	struct hermon_fw_request *request __free(kfree) =
		kmalloc(sizeof(*request), GFP_KERNEL);
	int err;

	if (!request)
		return;
	err = hermon_run(dev, HERMON_OP_GET_OP_REQ, .out = HERMON_BOX(*request));
	if (err)
		return;

	err = hermon_mcg_apply_request(dev, request);
	if (err)
		hermon_warn(dev, "cannot do what firmware requests: %pe\n",
			    ERR_PTR(err));

	/* The request has a token, but x86 hosts have never sent one back. */
	hermon_run(dev, HERMON_OP_GET_OP_REQ, .in_modifier = -err,
		   .op_modifier = HERMON_OP_REQ_ACKNOWLEDGE);
}

int hermon_mcg_init(struct hermon_dev *dev)
{
	struct hermon_mcg *mcg = &dev->mcg;

	mutex_init(&mcg->lock);
	hash_init(mcg->by_gid);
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
		kfree(group);
	}
	kvfree(dev->mcg.chains);
}
