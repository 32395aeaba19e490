// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Which attributes are optional is not written down here. Each is tried on each
 * transition, and one that only one driver accepts shows as a surplus command.
 */
#include "steps.h"

#ifdef __KERNEL__
#define PATH_BITS(path) ((path)->ib.src_path_bits)
#else
#define PATH_BITS(path) ((path)->src_path_bits)
#endif

/* The variants under which the optional attributes are tried. */
#define SWEEPS 3

struct move {
	enum ibv_qp_state from;
	enum ibv_qp_state to;
};

/* Odd variants invert even ones, so every bit is seen both set and clear. */
static u32 noise(u32 variant, u32 attribute)
{
	u32 bits = (variant / 2 * 32 + attribute + 1) * 0x9e3779b1U;

	bits ^= bits >> 15;
	return variant % 2 ? ~bits : bits;
}

struct ibv_ah_attr varied_path(u32 variant)
{
	struct ibv_ah_attr path = caller_path(1 + variant % 2,
					      1 + noise(variant, 0) % 0xbfff);

	path.sl = noise(variant, 1) & 0xf;
	path.static_rate = variant < 2 ? 0 : variant;
	PATH_BITS(&path) = noise(variant, 2) & 0x7f;
	if (variant % 3) {
		union ibv_gid gid;

		for (u32 i = 0; i < sizeof(gid.raw); i++)
			gid.raw[i] = noise(variant, 3) + 3 * i;
		add_grh(&path, gid);
		path.grh.traffic_class = noise(variant, 4);
		path.grh.flow_label = noise(variant, 5) & 0xfffff;
		path.grh.hop_limit = noise(variant, 6);
	}
	return path;
}

static void vary(struct ibv_qp_attr *attr, u32 variant)
{
	static const u8 responder_depths[] = { 16, 0, 1, 3, 2, 8, 5 };
	static const u8 initiator_depths[] = { 3, 128, 0, 1, 17 };

	attr->ah_attr = varied_path(variant);
	attr->alt_ah_attr = varied_path(variant + 1);
	attr->port_num = attr->ah_attr.port_num;
	attr->alt_port_num = attr->alt_ah_attr.port_num;
	attr->path_mtu = IBV_MTU_256 + variant % 5;
	attr->path_mig_state = IBV_MIG_MIGRATED + variant % 3;
	attr->qp_access_flags = ~variant * IBV_ACCESS_REMOTE_WRITE & REMOTE_ACCESS;
	attr->max_dest_rd_atomic =
		responder_depths[variant % ARRAY_SIZE(responder_depths)];
	attr->max_rd_atomic =
		initiator_depths[variant % ARRAY_SIZE(initiator_depths)];
	attr->en_sqd_async_notify = variant % 2;
	attr->qkey = noise(variant, 7);
	attr->rq_psn = noise(variant, 8) & 0xffffff;
	attr->sq_psn = noise(variant, 9) & 0xffffff;
	attr->dest_qp_num = noise(variant, 10) & 0xffffff;
	attr->pkey_index = noise(variant, 11) & 0x7f;
	attr->alt_pkey_index = noise(variant, 12) & 0x7f;
	attr->min_rnr_timer = noise(variant, 13) & 0x1f;
	attr->timeout = noise(variant, 14) & 0x1f;
	attr->alt_timeout = noise(variant, 15) & 0x1f;
	attr->retry_cnt = noise(variant, 16) & 7;
	attr->rnr_retry = noise(variant, 17) & 7;
}

static void climb(struct end *end, enum ibv_qp_state state, u32 variant)
{
	vary(&end->attr, variant);
	modify(end, IBV_QPS_RESET, 0);
	bring_up(end, state == IBV_QPS_SQD ? IBV_QPS_RTS : state);
	if (state == IBV_QPS_SQD)
		modify(end, IBV_QPS_SQD, 0);
}

/* Climbs with other values, so that an old value cannot pass for a new one. */
static void approach(struct end *end, struct move move, u32 variant)
{
	climb(end, move.from, variant + PORTS);
	vary(&end->attr, variant);
	end->attr.cur_qp_state = move.from;
}

/* One transition: bare, with each further attribute, then with all it took. */
static void sweep(struct end *end, struct move move, u32 variant)
{
	int required = move.from < move.to ? required_mask(end, move.to) : 0;
	int taken = required;

	note("state %d to %d, variant %u", move.from, move.to, variant);
	approach(end, move, variant);
	for (int bit = IBV_QP_STATE; bit <= IBV_QP_DEST_QPN; bit <<= 1) {
		if (required & bit || try_modify(end, move.to, required | bit))
			continue;
		taken |= bit;
		approach(end, move, variant);
	}
	modify(end, move.to, taken);
}

void walk_transitions(struct end *end)
{
	static const struct move moves[] = {
		{ IBV_QPS_INIT, IBV_QPS_INIT }, { IBV_QPS_INIT, IBV_QPS_RTR },
		{ IBV_QPS_RTR, IBV_QPS_RTS }, { IBV_QPS_RTS, IBV_QPS_RTS },
		{ IBV_QPS_RTS, IBV_QPS_SQD }, { IBV_QPS_SQD, IBV_QPS_SQD },
		{ IBV_QPS_SQD, IBV_QPS_RTS },
	};

	for (u32 variant = 0; variant < VARIANTS; variant++)
		climb(end, IBV_QPS_RTS, variant);
	for (u32 i = 0; i < ARRAY_SIZE(moves) * SWEEPS; i++)
		sweep(end, moves[i / SWEEPS], i % SWEEPS);
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_SQD; state++) {
		climb(end, state, 0);
		query_qp(end);
		modify(end, IBV_QPS_ERR, 0);
	}
}

static void walk(void)
{
	walk_transitions(create_end(&card_a, (struct spec){}));
}

static void walk_on_srq(void)
{
	struct spec spec = { .srq = create_srq(&card_a, 16, 1) };

	walk_transitions(create_end(&card_a, spec));
}

const struct test_case transition_cases[] = {
	CASE_OF(rc, walk, RC, SEND),
	CASE_OF(uc, walk, UC, SEND),
	CASE_OF(ud, walk, UD, SEND),
	CASE_OF(rc_on_srq, walk_on_srq, RC, SEND),
	{}
};
