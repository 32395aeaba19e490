// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Multicast verbs
 *
 * The core keeps a QP until each attachment has been undone, and tells apart
 * attachments to one GID by their LIDs. The card knows only the GID. So a QP
 * counts its attachments to each group, and leaves the group with the last.
 */

#include "hermon_qp.h"
#include "hermon_rule.h"

struct hermon_membership {
	struct list_head link;
	union ib_gid gid;
	u32 attachments;
	u32 ethernet_only; /* those of them whose LID InfiniBand forbids */
};

static struct hermon_membership *hermon_membership_find(struct hermon_qp *qp,
							const union ib_gid *gid)
{
	struct hermon_membership *membership;

	lockdep_assert_held(&qp->mutex);
	list_for_each_entry(membership, &qp->memberships, link)
		if (!memcmp(&membership->gid, gid, sizeof(*gid)))
			return membership;
	return NULL;
}

/* On an InfiniBand port the core would refuse to undo such an attachment. */
bool hermon_multicast_needs_ethernet(const struct hermon_qp *qp)
{
	const struct hermon_membership *membership;

	list_for_each_entry(membership, &qp->memberships, link)
		if (membership->ethernet_only)
			return true;
	return false;
}

static bool hermon_qp_hears_itself(const struct hermon_qp *qp)
{
	return !(qp->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK);
}

static struct hermon_rule hermon_group_rule(const struct hermon_qp *qp, const union ib_gid *gid)
{
	struct hermon_rule rule = {
		.head = hermon_rule_head(HERMON_RANK_DRIVER, HERMON_RULE_MATCH, qp->object.number,
					 hermon_qp_hears_itself(qp)),
		.group.head = HERMON_MATCH_HEAD(rule.group, HERMON_MATCH_GROUP),
	};

	memcpy(rule.group.gid, gid->raw, sizeof(rule.group.gid));
	memset(rule.group.gid_mask, 0xff, sizeof(rule.group.gid_mask));
	return rule;
}

static struct hermon_membership *hermon_membership_begin(struct hermon_qp *qp,
							 const union ib_gid *gid)
{
	struct hermon_membership *membership __free(kfree) =
		kzalloc(sizeof(*membership), GFP_KERNEL);
	u32 flags = hermon_qp_hears_itself(qp) ? 0 : HERMON_MCG_BLOCK_LOOPBACK;
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	struct hermon_rule rule = hermon_group_rule(qp, gid);
	int err;

	if (!membership)
		return ERR_PTR(-ENOMEM);

	if (hermon_has_rules(dev))
		err = hermon_rule_add(dev, qp->attrs.port ?: 1, &rule, hermon_qp_is_kernel(qp));
	else
		err = hermon_mcg_join(dev, gid->raw, HERMON_MCG_INFINIBAND,
				      qp->object.number | flags);
	if (err)
		return ERR_PTR(err);

	membership->gid = *gid;
	list_add(&membership->link, &qp->memberships);
	return_ptr(membership);
}

static void hermon_membership_end(struct hermon_qp *qp, struct hermon_membership *membership)
{
	struct hermon_rule rule = hermon_group_rule(qp, &membership->gid);
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);

	if (hermon_has_rules(dev))
		hermon_rule_remove(dev, &rule);
	else
		hermon_mcg_leave(dev, membership->gid.raw, HERMON_MCG_INFINIBAND,
				 qp->object.number);
	list_del(&membership->link);
	kfree(membership);
}

static bool hermon_is_multicast_lid(u16 lid)
{
	return lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) && lid != be16_to_cpu(IB_LID_PERMISSIVE);
}

int hermon_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	bool ethernet_only = !hermon_is_multicast_lid(lid);
	struct hermon_qp *qp = to_hermon_qp(ibqp);
	struct hermon_membership *membership;

	guard(mutex)(&qp->mutex);
	if (!hermon_qp_is_kernel(qp) && hermon_is_lost(to_hermon(ibqp->device), qp->object.epoch))
		return -EIO;
	/* The core has checked this too, but the QP may have moved since. */
	if (ethernet_only && qp->attrs.state != IB_QPS_RESET && !qp->attrs.ethernet)
		return -EINVAL;

	membership = hermon_membership_find(qp, gid) ?: hermon_membership_begin(qp, gid);
	if (IS_ERR(membership))
		return PTR_ERR(membership);

	membership->attachments++;
	membership->ethernet_only += ethernet_only;
	return 0;
}

int hermon_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);
	struct hermon_membership *membership;

	guard(mutex)(&qp->mutex);
	membership = hermon_membership_find(qp, gid);
	if (!membership)
		return -EINVAL;

	if (membership->ethernet_only && !hermon_is_multicast_lid(lid))
		membership->ethernet_only--;
	if (!--membership->attachments)
		hermon_membership_end(qp, membership);
	return 0;
}
