// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As common/shortage.c, for flows. Port 1 must be Ethernet. */
#include <arpa/inet.h>

#include "common/shortage.h"
#include "user.h"

#define STRANGER	{ 0x02, 0, 0, 0, 0, 0x77 }
#define WHOLE_MAC	{ 0xff, 0xff, 0xff, 0xff, 0xff, 0xff }

DESTRUCTOR(flow, ibv_destroy_flow)

static struct ibv_qp *raw_qp;

/* The first @specs of its matches count. */
static void *make_flow(enum ibv_flow_attr_type type, u8 specs)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth ethernet;
		struct ibv_flow_spec_ipv4 ipv4;
		struct ibv_flow_spec_tcp_udp udp;
	} flow = {
		.attr = { .type = type, .num_of_specs = specs, .port = 1 },
		.ethernet = { IBV_FLOW_SPEC_ETH, sizeof(flow.ethernet), { STRANGER }, { WHOLE_MAC } },
		.ipv4 = { IBV_FLOW_SPEC_IPV4, sizeof(flow.ipv4) },
		.udp = { IBV_FLOW_SPEC_UDP, sizeof(flow.udp), { htons(9) }, { 0xffff } },
	};

	return ibv_create_flow(raw_qp, &flow.attr);
}

static void *match_mac(void)
{
	return make_flow(IBV_FLOW_ATTR_NORMAL, 1);
}

static void *match_udp_port(void)
{
	return make_flow(IBV_FLOW_ATTR_NORMAL, 3);
}

static void *sniff(void)
{
	return make_flow(IBV_FLOW_ATTR_SNIFFER, 0);
}

static const struct creation in_the_table[] = {
	CREATION(create_flow, match_mac, destroy_flow, .commands = 2),
	{}
};

/* These need the devlink parameter flow_table_size. */
static const struct creation as_rules[] = {
	CREATION(create_flow, match_udp_port, destroy_flow, .commands = 1),
	CREATION(create_flow, sniff, destroy_flow, .commands = 2),
	{}
};

static void fail_each(void (*fail)(const struct creation *table), const struct creation *table)
{
	struct end *end = create_end(&card_b, (struct spec){ .type = IBV_QPT_RAW_PACKET });

	end->attr.port_num = 1;
	modify(end, IBV_QPS_INIT, IBV_QP_PORT);
	modify(end, IBV_QPS_RTR, 0);
	raw_qp = end->qp;
	fail(table);
}

static void table_allocations(void)
{
	fail_each(fail_each_allocation, in_the_table);
}

static void table_commands(void)
{
	fail_each(fail_each_command, in_the_table);
}

static void rule_allocations(void)
{
	fail_each(fail_each_allocation, as_rules);
}

static void rule_commands(void)
{
	fail_each(fail_each_command, as_rules);
}

const struct test_case flow_shortage_cases[] = {
	CASE(table_allocations),
	CASE(table_commands),
	CASE(rule_allocations),
	CASE(rule_commands),
	{}
};
