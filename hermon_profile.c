// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Profile
 *
 * Turns the card's limits and the administrator's wishes into table sizes and
 * a map of ICM. An entry costs memory only while it is in use, apart from 1/510
 * of the map's span, which firmware wants at once. So the defaults are generous.
 */

#include <linux/mm.h>

#include "hermon_rule.h"

/* Each of the four cMPT tables spans this many entries, whatever it uses. */
#define HERMON_CMPT_SPAN_LOG2		24

/* Chain heads are backed for good, and the rest of the groups on demand. */
#define HERMON_GROUPS_PER_CHAIN		32

void hermon_profile_defaults(u32 sizes[HERMON_SIZES])
{
	/* Enough to register all of memory twice over in small pages */
	unsigned long mtts = clamp(totalram_pages(), 1UL << 19, 1UL << 30) * 2;

	sizes[HERMON_SIZE_QPS] = SZ_256K;
	sizes[HERMON_SIZE_SRQS] = SZ_64K;
	sizes[HERMON_SIZE_CQS] = SZ_64K;
	sizes[HERMON_SIZE_MRS] = SZ_512K;
	sizes[HERMON_SIZE_MTTS] = roundup_pow_of_two(mtts);
	sizes[HERMON_SIZE_GROUPS] = SZ_8K;
	sizes[HERMON_SIZE_RULES] = 0;
	sizes[HERMON_SIZE_COMPLETION_EQ] = SZ_4K;
	sizes[HERMON_SIZE_ASYNC_EQ] = SZ_4K;
}

static void hermon_plan_table(struct hermon_dev *dev, enum hermon_table_id id,
			      u32 entries, u32 fixed)
{
	struct hermon_table_plan *table = &dev->profile.tables[id];
	u32 entry_bytes = dev->caps.entry_bytes[id];

	/* A QP has one such entry for each read that it can be serving. */
	if (id == HERMON_TABLE_RDMARC)
		entry_bytes *= dev->caps.responder_depth;

	table->entries = entries;
	table->fixed = fixed;
	table->entry_log2 = ilog2(entry_bytes);
	table->bytes = max_t(u64, (u64)entries * entry_bytes, PAGE_SIZE);
}

static void hermon_plan_queues(struct hermon_dev *dev)
{
	struct hermon_profile *profile = &dev->profile;
	const struct hermon_caps *caps = &dev->caps;
	u32 qps = min(profile->sizes[HERMON_SIZE_QPS], caps->qps.end);
	u32 cqs = min(profile->sizes[HERMON_SIZE_CQS], caps->cqs.end);
	u32 srqs = min(profile->sizes[HERMON_SIZE_SRQS], caps->srqs.end);
	u32 eqs = roundup_pow_of_two(caps->system_eqs ?: caps->eqs.end);
	u32 fixed_qps;

	fixed_qps = max(caps->qps.reserved, hermon_has_rules(dev) ? caps->rule_reserved_qps : 0);
	profile->special_qpn = ALIGN(fixed_qps, HERMON_SPECIAL_QP_BLOCK);
	fixed_qps = profile->special_qpn + HERMON_SPECIAL_QP_BLOCK;
	hermon_plan_table(dev, HERMON_TABLE_QP_CMPT, qps, fixed_qps);
	for (int id = HERMON_TABLE_QPC; id <= HERMON_TABLE_RDMARC; id++)
		hermon_plan_table(dev, id, qps, fixed_qps);

	hermon_plan_table(dev, HERMON_TABLE_SRQ_CMPT, srqs, caps->srqs.reserved);
	hermon_plan_table(dev, HERMON_TABLE_SRQC, srqs, caps->srqs.reserved);
	hermon_plan_table(dev, HERMON_TABLE_CQ_CMPT, cqs, caps->cqs.reserved);
	hermon_plan_table(dev, HERMON_TABLE_CQC, cqs, caps->cqs.reserved);
	hermon_plan_table(dev, HERMON_TABLE_EQ_CMPT, eqs, eqs);
	hermon_plan_table(dev, HERMON_TABLE_EQC, eqs, eqs);
}

static void hermon_plan_others(struct hermon_dev *dev)
{
	const struct hermon_caps *caps = &dev->caps;
	u32 *sizes = dev->profile.sizes;
	u32 line = max(dma_get_cache_alignment(), SMP_CACHE_BYTES);

	hermon_plan_table(dev, HERMON_TABLE_DMPT,
			  min(sizes[HERMON_SIZE_MRS], caps->mpts.end),
			  caps->mpts.reserved);

	/* Firmware writes its own entries, so ours start on a new line. */
	hermon_plan_table(dev, HERMON_TABLE_MTT, sizes[HERMON_SIZE_MTTS],
			  ALIGN(caps->reserved_mtts, line / sizeof(__be64)));
}

static void hermon_plan_steering(struct hermon_dev *dev)
{
	struct hermon_caps *caps = &dev->caps;
	u32 *sizes = dev->profile.sizes;

	if (hermon_has_rules(dev) && !caps->rule_members) {
		hermon_err(dev, "flow_table_size is ignored: this firmware keeps no rules\n");
		sizes[HERMON_SIZE_RULES] = 0;
	}

	/* Firmware wants all of its table backed. Groups are rules like any other. */
	if (hermon_has_rules(dev)) {
		sizes[HERMON_SIZE_RULES] = min(sizes[HERMON_SIZE_RULES], caps->groups);
		sizes[HERMON_SIZE_GROUPS] = sizes[HERMON_SIZE_RULES];
		caps->group_members = caps->rule_members;
		hermon_plan_table(dev, HERMON_TABLE_MCG, sizes[HERMON_SIZE_RULES],
				  sizes[HERMON_SIZE_RULES]);
		return;
	}

	/* Twice the groups, so that all fit even if they share one chain */
	sizes[HERMON_SIZE_GROUPS] =
		min(sizes[HERMON_SIZE_GROUPS], max(caps->groups / 2, 1U));
	hermon_plan_table(dev, HERMON_TABLE_MCG, 2 * sizes[HERMON_SIZE_GROUPS],
			  DIV_ROUND_UP(sizes[HERMON_SIZE_GROUPS],
				       HERMON_GROUPS_PER_CHAIN));
}

/* A table is aligned to its size, so the largest first leaves fewest gaps. */
static void hermon_plan_addresses(struct hermon_profile *profile)
{
	struct hermon_table_plan *tables = profile->tables;
	u64 end = 0;

	for (int id = HERMON_TABLE_QP_CMPT; id <= HERMON_TABLE_EQ_CMPT; id++) {
		tables[id].base = end;
		end += BIT_ULL(HERMON_CMPT_SPAN_LOG2 + tables[id].entry_log2);
	}

	for (u64 bytes = BIT_ULL(63); bytes; bytes >>= 1) {
		for (int id = HERMON_TABLE_QPC; id < HERMON_TABLES; id++) {
			if (tables[id].bytes != bytes)
				continue;
			tables[id].base = ALIGN(end, bytes);
			end = tables[id].base + bytes;
		}
	}
	profile->icm_bytes = end;
}

/* Fills in dev->profile from its sizes and from dev->caps. */
int hermon_profile_plan(struct hermon_dev *dev)
{
	static const struct {
		enum hermon_table_id id;
		const char *name;
	} shared_with_firmware[] = {
		{ HERMON_TABLE_QPC, "QPs" },
		{ HERMON_TABLE_SRQC, "SRQs" },
		{ HERMON_TABLE_CQC, "CQs" },
		{ HERMON_TABLE_DMPT, "regions" },
		{ HERMON_TABLE_MTT, "translation entries" },
	};
	struct hermon_profile *profile = &dev->profile;

	hermon_plan_steering(dev);
	hermon_plan_queues(dev);
	hermon_plan_others(dev);
	hermon_plan_addresses(profile);

	for (int i = 0; i < ARRAY_SIZE(shared_with_firmware); i++) {
		const struct hermon_table_plan *table =
			&profile->tables[shared_with_firmware[i].id];

		if (table->fixed < table->entries)
			continue;
		hermon_err(dev, "%u %s are too few: %u are reserved\n",
			   table->entries, shared_with_firmware[i].name,
			   table->fixed);
		return -ENOSPC;
	}

	if (profile->icm_bytes <= dev->caps.icm_bytes)
		return 0;

	hermon_err(dev, "the tables span %llu bytes, but the card takes %llu\n",
		   profile->icm_bytes, dev->caps.icm_bytes);
	return -ENOSPC;
}
