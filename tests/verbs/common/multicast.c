// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Multicast. One cable needs no routing, so the groups are known to no SM. */
#include "work.h"

#define MLID		0xc0fe
#define MULTICAST_QPN	0xffffff

struct membership {
	struct end *end;
	union ibv_gid gid;
};

static union ibv_gid group_gid(u32 group)
{
	return (union ibv_gid){
		.raw = { 0xff, 0x12, 0x7e, 0x57, [14] = group >> 8, group },
	};
}

static int leave(void *object)
{
	struct membership *member = object;

	return ibv_detach_mcast(member->end->qp, &member->gid, MLID);
}

static struct membership *join(struct end *end, u32 group)
{
	struct membership *member = scratch(sizeof(*member));

	member->end = end;
	member->gid = group_gid(group);
	CHECK_OK(ibv_attach_mcast(end->qp, &member->gid, MLID));
	defer(leave, member);
	return member;
}

static struct end *create_member(struct card *card, struct end *sender)
{
	struct end *end = create_end(card, (struct spec){});

	introduce(end, sender, 1);
	bring_up(end, IBV_QPS_RTS);
	return end;
}

static void send_to(struct end *sender, u32 group, u32 number)
{
	struct ibv_ah_attr path = caller_path(1, MLID);

	add_grh(&path, group_gid(group));
	sender->ah = create_ah(sender->card, &path);
	sender->attr.dest_qp_num = MULTICAST_QPN;
	send_messages(sender, number, 1);
}

static void expect_delivery(struct end *member, u32 number)
{
	expect_messages(member, number, 1);
	verify(member->buffer);
}

static void reaches_every_member(void)
{
	struct end *sender = PAIR(), *outsider = sender->peer;
	struct membership *memberships[4];
	struct end *members[4];

	/* The last is on the sender's own card. */
	for (u32 i = 0; i < 4; i++) {
		members[i] = create_member(i < 3 ? &card_b : &card_a, sender);
		memberships[i] = join(members[i], 1);
		post_message_recvs(members[i], 0, 4);
	}
	post_message_recvs(outsider, 0, 1);

	/* After each message, one more member leaves. */
	for (u32 round = 0; round < 4; round++) {
		note("round %u", round);
		send_to(sender, 1, round);
		for (u32 i = round; i < 4; i++)
			expect_delivery(members[i], round);
		release(memberships[round]);
	}
	for (u32 i = 0; i < 3; i++)
		expect_no_completion(members[i]->recv_cq);
	expect_no_completion(outsider->recv_cq);
}

/* With the model's colliding hash, these groups are one long chain. */
static void many_groups(void)
{
	enum { GROUPS = 12 };
	struct end *sender = PAIR(), *member = sender->peer;
	struct membership *memberships[GROUPS];

	for (u32 group = 0; group < GROUPS; group++)
		memberships[group] = join(member, group);

	/* Leave at the head, the middle and the tail, with a receive always waiting. */
	post_message_recvs(member, 0, 1);
	for (u32 turn = 0; turn < GROUPS; turn++) {
		u32 gone = turn * 5 % GROUPS;

		note("after leaving %u", gone);
		release(memberships[gone]);
		memberships[gone] = NULL;
		send_to(sender, gone, 0);
		expect_no_completion(member->recv_cq);

		for (u32 group = 0; group < GROUPS; group++) {
			if (!memberships[group])
				continue;
			note("group %u, after leaving %u", group, gone);
			send_to(sender, group, 0);
			expect_delivery(member, 0);
			post_message_recvs(member, 0, 1);
		}
	}

	for (u32 group = 0; group < GROUPS; group++)
		send_to(sender, group, group);
	expect_no_completion(member->recv_cq);
}

/* The core counts these as two attachments, and the card sees one member. */
static void one_group_by_two_lids(void)
{
	struct end *sender = PAIR(), *member = sender->peer;
	struct membership *first = join(member, 1);
	union ibv_gid group = group_gid(1);

	post_message_recvs(member, 0, 3);
	CHECK_OK(ibv_attach_mcast(member->qp, &group, MLID + 1));
	send_to(sender, 1, 0);
	expect_delivery(member, 0);

	CHECK_OK(ibv_detach_mcast(member->qp, &group, MLID + 1));
	send_to(sender, 1, 1);
	expect_delivery(member, 1);

	release(first);
	send_to(sender, 1, 2);
	expect_no_completion(member->recv_cq);
}

static void refusals(void)
{
	struct end *member = PAIR(), *connected = PAIR(.type = IBV_QPT_RC);
	union ibv_gid group = group_gid(1), unicast = port_gid(&card_a, 1);

	CHECK_EQ(ibv_attach_mcast(connected->qp, &group, MLID), EINVAL);
	CHECK_EQ(ibv_attach_mcast(member->qp, &unicast, MLID), EINVAL);
	CHECK_EQ(ibv_detach_mcast(member->qp, &group, MLID), EINVAL);
}

const struct test_case multicast_cases[] = {
	UD_CASE(reaches_every_member),
	UD_CASE(many_groups),
	UD_CASE(one_group_by_two_lids),
	UD_CASE(refusals),
	{}
};
