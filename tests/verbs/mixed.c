// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A card whose first port is InfiniBand, and whose second is Ethernet. */
#include "user.h"

#define MLID 0xc0fe

static int try_port(struct end *end, u8 port)
{
	end->attr.port_num = port;
	return try_modify(end, IBV_QPS_INIT, required_mask(end, IBV_QPS_INIT));
}

/* On InfiniBand the core would refuse to detach it, and so could never destroy it. */
static void member_without_a_lid_stays_on_ethernet(void)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	struct end *end = IDLE_PAIR();

	CHECK_OK(ibv_attach_mcast(end->qp, &group, 0));
	CHECK_OK(ibv_attach_mcast(end->qp, &group, MLID));
	CHECK_EQ(try_port(end, 1), EINVAL);
	CHECK_OK(try_port(end, 2));
	CHECK_OK(ibv_detach_mcast(end->qp, &group, 0));

	modify(end, IBV_QPS_RESET, 0);
	CHECK_OK(try_port(end, 1));
	CHECK_OK(ibv_detach_mcast(end->qp, &group, MLID));
}

const struct test_case mixed_cases[] = {
	UD_CASE(member_without_a_lid_stays_on_ethernet),
	{}
};
