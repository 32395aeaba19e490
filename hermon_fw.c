// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Firmware
 *
 * Starts and stops firmware, which runs out of host memory, and tells it where
 * the context tables are.
 */

#include <linux/bitfield.h>

#include "hermon_rule.h"

/* Firmware expects three fields: system, driver, version. */
#define HERMON_NAME_FOR_FW "Linux,hermon,1.0"

void hermon_fw_stop(struct hermon_dev *dev)
{
	hermon_loan_end(dev, &dev->fw_area, HERMON_OP_UNMAP_FA, 0);
}

static int hermon_fw_run(struct hermon_dev *dev)
{
	struct hermon_static_config small_pages = { .change_page_size = 1 };
	int err;

	err = hermon_loan_offer(dev, &dev->fw_area, HERMON_OP_MAP_FA, 0) ?:
	      hermon_run(dev, HERMON_OP_RUN_FW);
	if (err)
		return err;

	/* Firmware may refuse. Its capabilities then say which pages it takes. */
	hermon_run(dev, HERMON_OP_MOD_STAT_CFG, .in = HERMON_BOX(small_pages));
	return 0;
}

int hermon_fw_start(struct hermon_dev *dev)
{
	int err;

	err = hermon_loan_alloc(dev, &dev->fw_area, dev->fw.area_bytes) ?:
	      hermon_fw_run(dev);
	if (err)
		hermon_fw_stop(dev);
	return err;
}

int hermon_fw_restart(struct hermon_dev *dev)
{
	hermon_loan_renew(&dev->fw_area);
	return hermon_fw_run(dev);
}

static __be64 hermon_hca_base(const struct hermon_dev *dev,
			      enum hermon_table_id id, u8 low_bits)
{
	return cpu_to_be64(dev->profile.tables[id].base | low_bits);
}

static u8 hermon_hca_entries_log2(const struct hermon_dev *dev,
				  enum hermon_table_id id)
{
	return ilog2(dev->profile.tables[id].entries);
}

static __be64 hermon_hca_table(const struct hermon_dev *dev,
			       enum hermon_table_id id)
{
	return hermon_hca_base(dev, id, hermon_hca_entries_log2(dev, id));
}

static void hermon_hca_put_tables(const struct hermon_dev *dev,
				  struct hermon_hca_config *hca)
{
	const struct hermon_caps *caps = &dev->caps;

	hca->cmpt_base = hermon_hca_base(dev, HERMON_TABLE_QP_CMPT, 0);
	hca->qpc_table = hermon_hca_table(dev, HERMON_TABLE_QPC);
	hca->auxc_base = hermon_hca_base(dev, HERMON_TABLE_AUXC, 0);
	hca->altc_base = hermon_hca_base(dev, HERMON_TABLE_ALTC, 0);
	hca->rdmarc_base_depth_log2 = hermon_hca_base(dev, HERMON_TABLE_RDMARC,
						      ilog2(caps->responder_depth));
	hca->srqc_table = hermon_hca_table(dev, HERMON_TABLE_SRQC);
	hca->cqc_table = hermon_hca_table(dev, HERMON_TABLE_CQC);

	hca->system_eqs = cpu_to_be16(caps->system_eqs);
	if (caps->system_eqs)
		hca->eqc_table = hermon_hca_base(dev, HERMON_TABLE_EQC,
						 HERMON_HCA_USE_SYSTEM_EQS);
	else
		hca->eqc_table = hermon_hca_table(dev, HERMON_TABLE_EQC);

	hca->dmpt_base = hermon_hca_base(dev, HERMON_TABLE_DMPT, 0);
	hca->dmpt_entries_log2 = hermon_hca_entries_log2(dev, HERMON_TABLE_DMPT);
	hca->mtt_base = hermon_hca_base(dev, HERMON_TABLE_MTT, 0);

	hca->uars_log2 = ilog2(caps->uar_bytes) - HERMON_PAGE_LOG2;
}

/* @bits if the card has all of @needed */
static u32 hermon_hca_if(const struct hermon_dev *dev, u64 needed, u32 bits)
{
	return (dev->caps.flags & needed) == needed ? bits : 0;
}

static void hermon_hca_put_features(const struct hermon_dev *dev,
				    struct hermon_hca_config *hca)
{
	const struct hermon_caps *caps = &dev->caps;
	u32 flags = HERMON_HCA_UD_PORT_CHECK;
	u32 sizes;

	hca->cache_line = HERMON_HCA_LINE_VALID |
			  u8_encode_bits(ilog2(cache_line_size() / 16),
					 HERMON_HCA_LINE_16_LOG2);

	if (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
		flags |= HERMON_HCA_BIG_ENDIAN_HOST;
	flags |= hermon_hca_if(dev, HERMON_CAP_IPOIB_CHECKSUM,
			       HERMON_HCA_IPOIB_CHECKSUM);
	flags |= hermon_hca_if(dev, HERMON_CAP_COUNTERS, HERMON_HCA_COUNTERS);
	flags |= hermon_hca_if(dev, HERMON_CAP_RSS_FRAGMENTS,
			       HERMON_HCA_RSS_FRAGMENTS);
	hca->flags = cpu_to_be32(flags);

	sizes = hermon_hca_if(dev, HERMON_CAP_WIDE_EQES, HERMON_HCA_WIDE_EQES) |
		hermon_hca_if(dev, HERMON_CAP_WIDE_CQES, HERMON_HCA_WIDE_CQES);
	hca->entry_sizes = cpu_to_be32(sizes);

	if ((caps->flags & HERMON_CAP_WINDOWS) ||
	    (caps->memory_flags & HERMON_MEM_WINDOWS_2))
		hca->windows = HERMON_HCA_WINDOWS;
	if (caps->report_flags & HERMON_CAP_REPORT_CABLE_EVENTS)
		hca->events = cpu_to_be32(HERMON_HCA_CABLE_EVENTS);
	if (caps->report_flags & HERMON_CAP_REPORT_DRIVER_NAME)
		strscpy(hca->driver_name, HERMON_NAME_FOR_FW,
			sizeof(hca->driver_name));
}

static void hermon_hca_put_steering(const struct hermon_dev *dev,
				    struct hermon_hca_config *hca)
{
	hca->mcg_base = hermon_hca_base(dev, HERMON_TABLE_MCG, 0);
	hca->mcg_entry_log2 = HERMON_MCG_ENTRY_LOG2;
	hca->mcg_entries_log2 = hermon_hca_entries_log2(dev, HERMON_TABLE_MCG);
	hca->mcg_heads_log2 = ilog2(dev->profile.tables[HERMON_TABLE_MCG].fixed);
	hca->steering = hermon_hca_if(dev, HERMON_CAP_STEERING, HERMON_HCA_UNICAST_STEERING);
}

static void hermon_hca_put_rules(const struct hermon_dev *dev, struct hermon_hca_config *hca)
{
	hca->flags |= cpu_to_be32(HERMON_HCA_RULES);
	hca->rules_base = hermon_hca_base(dev, HERMON_TABLE_MCG, 0);
	hca->rule_entry_log2 = HERMON_MCG_ENTRY_LOG2;
	hca->rule_entries_log2 = hermon_hca_entries_log2(dev, HERMON_TABLE_MCG);
	hca->ethernet_rules.protocols = HERMON_HCA_RULES_TCP_UDP;
	hca->ethernet_rules.addresses = cpu_to_be16(HERMON_HCA_RULES_ADDRESSES);
	hca->infiniband_rules = hca->ethernet_rules;
}

int hermon_hca_start(struct hermon_dev *dev)
{
	struct hermon_hca_config hca = { .version = HERMON_HCA_VERSION };

	hermon_hca_put_tables(dev, &hca);
	hermon_hca_put_features(dev, &hca);
	if (hermon_has_rules(dev))
		hermon_hca_put_rules(dev, &hca);
	else
		hermon_hca_put_steering(dev, &hca);
	return hermon_run(dev, HERMON_OP_INIT_HCA, .in = HERMON_BOX(hca));
}

void hermon_hca_stop(struct hermon_dev *dev)
{
	hermon_reclaim(dev, HERMON_OP_CLOSE_HCA);
}

int hermon_special_qps_start(struct hermon_dev *dev)
{
	return hermon_run(dev, HERMON_OP_CONF_SPECIAL_QP,
			  .in_modifier = dev->profile.special_qpn);
}

void hermon_special_qps_stop(struct hermon_dev *dev)
{
	hermon_run(dev, HERMON_OP_CONF_SPECIAL_QP, .in_modifier = 0);
}
