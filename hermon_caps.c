// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Capabilities
 *
 * Asks firmware what the card can do, and decodes the answers. Everything that
 * later code shifts by, divides by or indexes with is checked here.
 */

#include <linux/bitfield.h>
#include <linux/ctype.h>
#include <linux/pci.h>

#include "hermon_qp.h"
#include "hw/ether.h"

/* A CQ's context has eight bits for its EQ. */
#define HERMON_MAX_EQN		256
#define HERMON_MAX_EQS		128
#define HERMON_MIN_EQS		3	/* asynchronous, completion and spill */
#define HERMON_MAX_PDS		BIT(15)
#define HERMON_MAX_XRCDS	BIT(16)

/* Four receive buffers hold such a frame, and no known card takes more. */
#define HERMON_MAX_MTU		15000

static struct hermon_location hermon_locate(u8 bar, __be64 offset)
{
	return (struct hermon_location){
		.bar = 2 * FIELD_GET(HERMON_FW_BAR_PAIR, bar),
		.offset = be64_to_cpu(offset),
	};
}

/* A count from its logarithm, up to what the driver could use anyway */
static u32 hermon_count(u8 log2, u32 most)
{
	return min_t(u64, BIT_ULL(min_t(u8, log2, 32)), most);
}

static u8 hermon_low(u8 byte)
{
	return FIELD_GET(HERMON_LOW_NIBBLE, byte);
}

static u8 hermon_high(u8 byte)
{
	return FIELD_GET(HERMON_HIGH_NIBBLE, byte);
}

static struct hermon_range hermon_range(u32 reserved, u8 log2, u32 most)
{
	return (struct hermon_range){ reserved, hermon_count(log2, most) };
}

void hermon_caps_show_version(const struct hermon_dev *dev, char *text,
			      size_t bytes)
{
	snprintf(text, bytes, "%u.%u.%u", dev->fw.major, dev->fw.minor,
		 dev->fw.subminor);
}

static int hermon_caps_read_fw(struct hermon_dev *dev, struct hermon_fw_info *fw)
{
	struct hermon_fw_answer a;
	int err;

	err = hermon_run(dev, HERMON_OP_QUERY_FW, .out = HERMON_BOX(a));
	if (err)
		return err;

	*fw = (struct hermon_fw_info){
		.major = be16_to_cpu(a.major),
		.minor = be16_to_cpu(a.minor),
		.subminor = be16_to_cpu(a.subminor),
		.revision = be16_to_cpu(a.interface_revision),
		.area_bytes = be16_to_cpu(a.area_pages) * HERMON_PAGE_BYTES,
		.commands = hermon_count(a.commands_log2, HERMON_CMD_SLOTS),
		.error_words = be32_to_cpu(a.error_words),
		.error_buffer = hermon_locate(a.error_bar, a.error_offset),
		.clear_interrupt = hermon_locate(a.clear_bar, a.clear_offset),
		.clock = hermon_locate(a.clock_bar, a.clock_offset),
	};
	return 0;
}

int hermon_caps_query_fw(struct hermon_dev *dev)
{
	char version[IB_FW_VERSION_NAME_MAX];
	int err;

	err = hermon_caps_read_fw(dev, &dev->fw);
	if (err || dev->fw.revision == HERMON_INTERFACE_REVISION)
		return err;

	hermon_caps_show_version(dev, version, sizeof(version));
	hermon_err(dev,
		   "firmware %s is too %s: its command interface has revision %u, and the driver needs %u\n",
		   version, dev->fw.revision < HERMON_INTERFACE_REVISION ? "old" : "new",
		   dev->fw.revision, HERMON_INTERFACE_REVISION);
	return -ENODEV;
}

int hermon_caps_confirm_fw(struct hermon_dev *dev)
{
	const struct hermon_fw_info *old = &dev->fw;
	struct hermon_fw_info fw;
	int err;

	err = hermon_caps_read_fw(dev, &fw);
	if (!err && (fw.major != old->major || fw.minor != old->minor ||
		     fw.subminor != old->subminor || fw.area_bytes != old->area_bytes))
		return HERMON_FIRMWARE_CHANGED;
	return err;
}

static void hermon_decode_features(struct hermon_caps *caps,
				   const struct hermon_cap_answer *a)
{
	caps->flags = be64_to_cpu(a->flags);
	caps->memory_flags = be32_to_cpu(a->memory_flags);
	caps->report_flags = be32_to_cpu(a->report_flags);
	caps->timestamps = a->timestamps & HERMON_CAP_TIMESTAMPS;
	caps->user_clock = a->user_clock & HERMON_CAP_USER_CLOCK;
	caps->mad_demux = be32_to_cpu(a->mad_demux) & HERMON_CAP_MAD_DEMUX;
	caps->registers = a->registers & HERMON_CAP_REGISTERS;
	caps->prefilled_cqs = be32_to_cpu(a->queue_flags) &
			      HERMON_CAP_QUEUE_PREFILLED_CQS;
	caps->reserved_lkey = be32_to_cpu(a->reserved_lkey);
	caps->static_rates = be16_to_cpu(a->static_rates);
	caps->ack_delay = a->ack_delay & HERMON_LOW_5_BITS;
	caps->ports = hermon_low(a->ports);

	/* The card then writes whole cache lines, which hosts take faster. */
	caps->cqe_log2 = ilog2(sizeof(struct hermon_cqe)) +
			 !!(caps->flags & HERMON_CAP_WIDE_CQES);
	caps->eqe_log2 = ilog2(sizeof(struct hermon_eqe)) +
			 !!(caps->flags & HERMON_CAP_WIDE_EQES);
}

static void hermon_decode_ethernet(struct hermon_caps *caps,
				   const struct hermon_cap_answer *a)
{
	/* Firmware that names neither hash has Toeplitz's. */
	caps->toeplitz = (a->rss_queues_log2 & HERMON_CAP_RSS_TOEPLITZ) ||
			 !(a->rss_queues_log2 & HERMON_CAP_RSS_XOR);
	caps->rss_queues = BIT(hermon_low(a->rss_queues_log2));
	if ((a->rules & HERMON_CAP_RULES) && a->rule_members <= HERMON_MCG_MEMBERS)
		caps->rule_members = a->rule_members;
	caps->rule_reserved_qps = be32_get_bits(a->first_fast_qpn, HERMON_NUMBER_MASK) +
				  be32_get_bits(a->fast_qpns, HERMON_NUMBER_MASK);
	caps->host_mac = a->host_mac & HERMON_CAP_HOST_MAC;
	caps->traffic_classes = caps->report_flags & HERMON_CAP_REPORT_CLASSES;
	caps->source_check = (caps->flags & HERMON_CAP_COUNTERS) &&
			     (be32_to_cpu(a->queue_flags) & HERMON_CAP_QUEUE_SOURCE_CHECK);
}

static void hermon_decode_numbers(struct hermon_caps *caps,
				  const struct hermon_cap_answer *a)
{
	const u32 most = BIT(24);

	caps->qps = hermon_range(BIT(hermon_low(a->reserved_qps_log2)),
				 a->qps_log2 & HERMON_LOW_5_BITS, most);
	caps->srqs = hermon_range(BIT(hermon_high(a->reserved_srqs_log2)),
				  a->srqs_log2 & HERMON_LOW_5_BITS, most);
	caps->cqs = hermon_range(BIT(hermon_low(a->reserved_cqs_log2)),
				 a->cqs_log2 & HERMON_LOW_5_BITS, most);
	caps->mpts = hermon_range(BIT(hermon_low(a->reserved_mpts_log2)),
				  a->mpts_log2 & HERMON_LOW_6_BITS, most);
	caps->pds = hermon_range(hermon_high(a->reserved_pds),
				 a->pds_log2 & HERMON_LOW_6_BITS,
				 HERMON_MAX_PDS);
	if (caps->flags & HERMON_CAP_XRC)
		caps->xrcds = hermon_range(hermon_high(a->reserved_xrcds),
					   a->xrcds_log2 & HERMON_LOW_5_BITS,
					   HERMON_MAX_XRCDS);
	caps->reserved_mtts = BIT(hermon_high(a->reserved_mtts_log2));
	/* The last one counts nothing. */
	if (caps->flags & HERMON_CAP_COUNTERS)
		caps->counters =
			clamp(be32_to_cpu(a->counters), 1U, HERMON_PATH_NO_COUNTER + 1U) - 1;
	caps->groups = hermon_count(a->groups_log2, most);
	caps->group_members =
		hermon_count(a->group_members_log2, HERMON_MCG_MEMBERS);

	/*
	 * Drivers disagree on which field counts the reserved EQs, so believe
	 * the largest. An EQ with its doorbell in a reserved UAR is lost too.
	 */
	caps->eqs = hermon_range(max3((u32)a->reserved_eqs,
				      (u32)BIT(hermon_low(a->reserved_eqs_log2)),
				      (u32)hermon_high(a->reserved_uars) *
					      HERMON_EQS_PER_UAR),
				 hermon_low(a->eqs_log2), HERMON_MAX_EQS);
	caps->system_eqs = be16_get_bits(a->system_eqs, HERMON_CAP_SYSTEM_EQS);
}

static void hermon_decode_limits(struct hermon_caps *caps,
				 const struct hermon_cap_answer *a)
{
	/* The second arguments are what the contexts' fields can hold. */
	caps->qp_wqes = hermon_count(a->qp_wqes_log2, SZ_32K);
	caps->srq_wqes = hermon_count(a->srq_wqes_log2, SZ_32K);
	caps->cqes = hermon_count(a->cqes_log2, SZ_4M);
	caps->initiator_depth =
		hermon_count(a->initiator_depth_log2 & HERMON_LOW_6_BITS, 128);
	caps->responder_depth =
		hermon_count(a->responder_depth_log2 & HERMON_LOW_6_BITS, 16);
	caps->send_wqe_bytes = min_t(u32, be16_to_cpu(a->send_wqe_bytes),
				     HERMON_WQE_UNITS * HERMON_WQE_UNIT_BYTES);
	caps->send_sges = a->send_sges;
	caps->recv_sges = min3((u32)a->recv_sges, 64U,
			       (u32)(be16_to_cpu(a->recv_wqe_bytes) /
				     sizeof(struct hermon_data_seg)));
	caps->message_log2 = a->message_bytes_log2 & HERMON_LOW_5_BITS;
	caps->lso_log2 = a->lso_bytes_log2 & HERMON_LOW_5_BITS;
	caps->min_page_bytes = hermon_count(a->page_bytes_log2, SZ_2G);
	caps->uar_bytes = SZ_1M *
		hermon_count(a->uar_mib_log2 & HERMON_LOW_6_BITS, SZ_2K);
	if (a->blueflame & HERMON_CAP_BLUEFLAME)
		caps->blueflame_bytes =
			BIT(a->blueflame_bytes_log2 & HERMON_LOW_5_BITS);
}

static void hermon_decode_tables(struct hermon_caps *caps,
				 const struct hermon_cap_answer *a)
{
	u16 *bytes = caps->entry_bytes;

	caps->icm_bytes = be64_to_cpu(a->icm_bytes);
	for (int id = HERMON_TABLE_QP_CMPT; id <= HERMON_TABLE_EQ_CMPT; id++)
		bytes[id] = be16_to_cpu(a->cmpt_bytes);
	bytes[HERMON_TABLE_QPC] = be16_to_cpu(a->qpc_bytes);
	bytes[HERMON_TABLE_AUXC] = be16_to_cpu(a->auxc_bytes);
	bytes[HERMON_TABLE_ALTC] = be16_to_cpu(a->altc_bytes);
	bytes[HERMON_TABLE_RDMARC] = be16_to_cpu(a->rdmarc_bytes);
	bytes[HERMON_TABLE_SRQC] = be16_to_cpu(a->srqc_bytes);
	bytes[HERMON_TABLE_CQC] = be16_to_cpu(a->cqc_bytes);
	bytes[HERMON_TABLE_EQC] = be16_to_cpu(a->eqc_bytes);
	bytes[HERMON_TABLE_DMPT] = be16_to_cpu(a->dmpt_bytes);
	bytes[HERMON_TABLE_MTT] = be16_to_cpu(a->mtt_bytes);
	bytes[HERMON_TABLE_MCG] = sizeof(struct hermon_mcg_entry);
}

/* Returns what is wrong, or NULL. */
static const char *hermon_caps_flaw(const struct hermon_dev *dev,
				    const struct hermon_caps *caps)
{
	u64 bar_bytes = pci_resource_len(dev->pdev, HERMON_UAR_BAR);

	if (caps->min_page_bytes > HERMON_PAGE_BYTES)
		return "its smallest page is over 4 KiB";
	if (!caps->ports || caps->ports > HERMON_MAX_PORTS)
		return "it has neither one port nor two";
	if (caps->uar_bytes > bar_bytes)
		return "its doorbell pages do not fit in their BAR";
	if (caps->blueflame_bytes > HERMON_PAGE_BYTES)
		return "its BlueFlame register is larger than a page";
	if (caps->qp_wqes < SZ_1K || caps->srq_wqes < SZ_1K ||
	    caps->cqes < SZ_4K)
		return "its queues are too short for management traffic";
	if (caps->send_sges < 4 || caps->recv_sges < 4 ||
	    caps->send_wqe_bytes < SZ_256)
		return "its work requests are too small for management traffic";
	if (caps->pds.reserved >= caps->pds.end)
		return "it reserves every protection domain";
	if (caps->entry_bytes[HERMON_TABLE_MTT] != sizeof(__be64))
		return "its translation entries are not 8 bytes";
	for (int id = 0; id < HERMON_TABLES; id++)
		if (!is_power_of_2(caps->entry_bytes[id]) ||
		    caps->entry_bytes[id] > SZ_1K)
			return "a context's size is no power of two up to 1 KiB";
	return NULL;
}

static void hermon_decode_port(struct hermon_port_caps *port,
			       const struct hermon_port_answer *a)
{
	port->kinds = a->kinds & HERMON_KIND_EITHER;
	port->suggested_kind = a->kinds & HERMON_PORT_SUGGESTS_ETHERNET ?
				       HERMON_KIND_ETHERNET : HERMON_KIND_INFINIBAND;
	port->suggests_sensing = a->kinds & HERMON_PORT_SUGGESTS_SENSING;
	port->gids = hermon_count(hermon_high(a->gids_pkeys_log2), HERMON_MAX_GIDS);
	port->pkeys = hermon_count(hermon_low(a->gids_pkeys_log2), HERMON_MAX_PKEYS);
	if (!(port->kinds & HERMON_KIND_ETHERNET))
		return;

	port->vlans = hermon_count(hermon_high(a->vlans_macs_log2), HERMON_ADDRESS_SLOTS);
	port->macs = hermon_count(hermon_low(a->vlans_macs_log2), HERMON_ADDRESS_SLOTS);
	port->mtu = clamp(be16_to_cpu(a->ether_mtu), ETH_DATA_LEN, HERMON_MAX_MTU);
	memcpy(port->mac, a->mac, ETH_ALEN);
}

static int hermon_caps_read_ports(struct hermon_dev *dev, struct hermon_caps *caps)
{
	struct hermon_port_answer a;
	int err;

	for (int i = 0; i < caps->ports; i++) {
		err = hermon_run(dev, HERMON_OP_QUERY_PORT,
				 .in_modifier = i + 1, .out = HERMON_BOX(a));
		if (err)
			return err;
		hermon_decode_port(&caps->port[i], &a);
	}
	if (caps->port[0].kinds || caps->port[1].kinds)
		return 0;

	hermon_err(dev, "cannot use the card: no port offers InfiniBand or Ethernet\n");
	return -ENODEV;
}

/* Clears the padding too, so that two readings can be compared whole. */
static int hermon_caps_read(struct hermon_dev *dev, struct hermon_caps *caps)
{
	struct hermon_cap_answer a;
	const char *flaw;
	int err;

	err = hermon_run(dev, HERMON_OP_QUERY_DEV_CAP, .out = HERMON_BOX(a));
	if (err)
		return err;

	memset(caps, 0, sizeof(*caps));
	hermon_decode_features(caps, &a);
	hermon_decode_ethernet(caps, &a);
	hermon_decode_numbers(caps, &a);
	hermon_decode_limits(caps, &a);
	hermon_decode_tables(caps, &a);

	flaw = hermon_caps_flaw(dev, caps);
	if (flaw) {
		hermon_err(dev, "cannot use the card: firmware says that %s\n",
			   flaw);
		return -ENODEV;
	}

	/* The BlueFlame pages follow the doorbell pages, one for one. */
	if (caps->uar_bytes > pci_resource_len(dev->pdev, HERMON_UAR_BAR) / 2)
		caps->blueflame_bytes = 0;
	if (!hermon_bus_has(dev, dev->fw.clock, sizeof(u64)))
		caps->user_clock = false;

	return hermon_caps_read_ports(dev, caps);
}

/* What can be asked once firmware runs */
int hermon_caps_query(struct hermon_dev *dev)
{
	int err = hermon_caps_read(dev, &dev->first_caps);

	dev->caps = dev->first_caps;
	return err;
}

int hermon_caps_confirm(struct hermon_dev *dev)
{
	struct hermon_caps caps;
	int err = hermon_caps_read(dev, &caps);

	/* A mere hint, which may follow the cable */
	for (int i = 0; i < HERMON_MAX_PORTS; i++)
		caps.port[i].suggested_kind = dev->first_caps.port[i].suggested_kind;

	if (!err && memcmp(&caps, &dev->first_caps, sizeof(caps)))
		return HERMON_FIRMWARE_CHANGED;
	return err;
}

static int hermon_caps_query_eqs(struct hermon_dev *dev)
{
	struct hermon_caps *caps = &dev->caps;
	struct hermon_function_answer a;
	int err;

	if (caps->system_eqs) {
		err = hermon_run(dev, HERMON_OP_QUERY_FUNC,
				 .out = HERMON_BOX(a));
		if (err)
			return err;
		caps->eqs.reserved = be16_to_cpu(a.reserved_eqs);
		caps->eqs.end = min3((u32)be16_to_cpu(a.eqs), caps->system_eqs,
				     (u32)HERMON_MAX_EQN);
	}

	if (caps->eqs.reserved + HERMON_MIN_EQS <= caps->eqs.end)
		return 0;

	hermon_err(dev, "firmware keeps %u of %u event queues; the driver needs %u\n",
		   caps->eqs.reserved, caps->eqs.end, HERMON_MIN_EQS);
	return -ENODEV;
}

static int hermon_caps_query_adapter(struct hermon_dev *dev)
{
	const __be16 topspin = cpu_to_be16(HERMON_TOPSPIN_SIGNATURE);
	struct hermon_caps *caps = &dev->caps;
	struct hermon_adapter_answer a;
	int err;

	err = hermon_run(dev, HERMON_OP_QUERY_ADAPTER, .out = HERMON_BOX(a));
	if (err)
		return err;

	caps->intx_bit = a.intx_bit % BITS_PER_TYPE(u64);

	if (a.signature_head == topspin && a.signature_tail == topspin)
		memcpy(caps->board_id, a.topspin_board_id,
		       sizeof(a.topspin_board_id));
	else
		for (int i = 0; i < sizeof(a.board_id); i++)
			caps->board_id[i] = a.board_id[i ^ 3];

	for (char *c = caps->board_id; *c; c++)
		if (!isascii(*c) || !isprint(*c))
			*c = '?';
	return 0;
}

/*
 * The frequency depends on the ports' kinds, so it can change as one opens. A
 * card that never tells it has no timestamps, and is fine otherwise.
 */
void hermon_caps_query_clock(struct hermon_dev *dev)
{
	struct hermon_hca_config a = {};

	if (!dev->caps.timestamps)
		return;

	hermon_run(dev, HERMON_OP_QUERY_HCA, .out = HERMON_BOX(a));
	if (a.clock_mhz)
		WRITE_ONCE(dev->caps.clock_mhz, be16_to_cpu(a.clock_mhz));
	else if (!dev->caps.clock_mhz)
		dev->caps.timestamps = false;
}

/* What can be asked only after INIT_HCA */
int hermon_caps_query_running(struct hermon_dev *dev)
{
	hermon_caps_query_clock(dev);
	return hermon_caps_query_eqs(dev) ?: hermon_caps_query_adapter(dev);
}
