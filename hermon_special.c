// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: QP0 and QP1
 *
 * The card sends on these two whatever bytes it is given. So their WQEs hold
 * the packet's headers inline, then the payload, then room for the ICRC.
 */

#include <linux/bitfield.h>
#include <linux/etherdevice.h>
#include <linux/unaligned.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_pack.h>

#include "hermon_ah.h"
#include "hermon_qp.h"

#define HERMON_MANAGEMENT_LANE	15
#define HERMON_ICRC_BYTES	4
#define HERMON_HEADER_BYTES \
	(IB_ETH_BYTES + IB_VLAN_BYTES + IB_GRH_BYTES + IB_UDP_BYTES + IB_BTH_BYTES + IB_DETH_BYTES)

/* What fits of the headers between the control segment and its chunk's end */
#define HERMON_FIRST_PIECE_BYTES                                   \
	(HERMON_CHUNK_BYTES - sizeof(struct hermon_control_seg) - \
	 sizeof(struct hermon_inline_seg))

static bool hermon_is_qp0(const struct hermon_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_SMI;
}

static bool hermon_special_link(const struct hermon_qp *qp,
				const struct hermon_route *route,
				struct ib_unpacked_lrh *lrh)
{
	struct hermon_port *port = hermon_port(to_hermon(qp->ibqp.device),
					       qp->attrs.port);

	lrh->service_level = be32_get_bits(route->sl_class_flow, HERMON_ADDR_SL);
	lrh->destination_lid = route->dlid;

	/* The card adds the port's LID to these bits, unless told to keep them. */
	lrh->source_lid = cpu_to_be16(route->grh_path_bits & HERMON_ADDR_PATH_BITS);
	if (route->dlid == IB_LID_PERMISSIVE)
		lrh->source_lid = IB_LID_PERMISSIVE;

	/* For QP1, the management lane marks a service level as unusable. */
	lrh->virtual_lane = hermon_is_qp0(qp) ? HERMON_MANAGEMENT_LANE :
			    READ_ONCE(port->lanes[lrh->service_level]);
	return hermon_is_qp0(qp) || lrh->virtual_lane != HERMON_MANAGEMENT_LANE;
}

static void hermon_special_network(const struct hermon_ah *ah,
				   struct ib_unpacked_grh *grh)
{
	const struct hermon_route *route = &ah->av.route;

	grh->source_gid = ah->ibah.sgid_attr->gid;
	memcpy(&grh->destination_gid, route->dgid, sizeof(route->dgid));
	grh->hop_limit = route->hop_limit;
	grh->traffic_class = be32_get_bits(route->sl_class_flow,
					   HERMON_ADDR_TRAFFIC_CLASS);
	grh->flow_label = route->sl_class_flow & cpu_to_be32(HERMON_ADDR_FLOW_LABEL);
}

static void hermon_special_ipv4(const struct hermon_ah *ah, struct ib_ud_header *header)
{
	const struct hermon_route *route = &ah->av.route;
	const size_t mapped = sizeof(route->dgid) - sizeof(__be32);

	memcpy(&header->ip4.saddr, ah->ibah.sgid_attr->gid.raw + mapped, sizeof(__be32));
	memcpy(&header->ip4.daddr, route->dgid + mapped, sizeof(__be32));
	header->ip4.tos = be32_get_bits(route->sl_class_flow, HERMON_ADDR_TRAFFIC_CLASS);
	header->ip4.ttl = route->hop_limit;
	header->ip4.frag_off = htons(IP_DF);
	header->ip4.check = ib_ud_ip4_csum(header);
}

/* A chain goes to one QP, so it cannot mix the versions of RoCE. */
static bool hermon_special_frame(const struct hermon_qp *qp, const struct hermon_ah *ah,
				 u32 payload_bytes, struct ib_ud_header *header)
{
	bool tagged = ah->av.port_pd & cpu_to_be32(HERMON_AV_TAGGED);
	const struct ib_gid_attr *gid = ah->ibah.sgid_attr;
	bool v2 = hermon_gid_is_v2(gid);
	__be16 type = htons(ETH_P_IBOE);
	int ip_version = 0;

	if (!gid || v2 != qp->is_v2_sender)
		return false;
	if (v2) {
		ip_version = ipv6_addr_v4mapped((const struct in6_addr *)&gid->gid) ? 4 : 6;
		type = ip_version == 4 ? htons(ETH_P_IP) : htons(ETH_P_IPV6);
	}

	ib_ud_header_init(payload_bytes, false, true, tagged, !v2, ip_version, v2, false, header);
	memcpy(header->eth.dmac_h, ah->link.dmac, sizeof(header->eth.dmac_h));
	memcpy(header->eth.dmac_l, ah->link.dmac + sizeof(header->eth.dmac_h),
	       sizeof(header->eth.dmac_l));
	memcpy(header->eth.smac_h, ah->smac, sizeof(header->eth.smac_h));
	memcpy(header->eth.smac_l, ah->smac + sizeof(header->eth.smac_h),
	       sizeof(header->eth.smac_l));
	*(tagged ? &header->vlan.type : &header->eth.type) = type;
	header->vlan.tag = ah->link.vlan;
	header->udp.sport = htons(HERMON_ROCE_QP1_UDP_PORT);
	header->udp.dport = htons(ROCE_V2_UDP_DPORT);

	if (ip_version == 4)
		hermon_special_ipv4(ah, header);
	else
		hermon_special_network(ah, &header->grh);
	return true;
}

static bool hermon_special_packet(const struct hermon_qp *qp, const struct hermon_ah *ah,
				  u32 payload_bytes, struct ib_ud_header *header)
{
	bool global = ah->av.route.grh_path_bits & HERMON_ADDR_GRH;

	/* Directed routes are for QP0 alone, and it knows no routers. */
	if (hermon_is_qp0(qp) ? global : ah->av.route.dlid == IB_LID_PERMISSIVE)
		return false;

	ib_ud_header_init(payload_bytes, true, false, false, global, 0, false,
			  false, header);
	if (global)
		hermon_special_network(ah, &header->grh);
	return hermon_special_link(qp, &ah->av.route, &header->lrh);
}

static bool hermon_special_transport(struct hermon_qp *qp,
				     const struct ib_ud_wr *wr,
				     struct ib_ud_header *header)
{
	u16 index = hermon_is_qp0(qp) ? qp->attrs.pkey_index : wr->pkey_index;
	bool own_qkey = wr->remote_qkey & IB_QP_SET_QKEY;
	u16 pkey;

	if (ib_get_cached_pkey(qp->ibqp.device, qp->attrs.port, index, &pkey))
		return false;

	header->bth.pkey = cpu_to_be16(pkey);
	header->bth.solicited_event = !!(wr->wr.send_flags & IB_SEND_SOLICITED);
	header->bth.destination_qpn = cpu_to_be32(wr->remote_qpn);
	header->bth.psn = be32_encode_bits(qp->special_psn++, HERMON_QPC_PSN);
	header->deth.source_qpn = cpu_to_be32(qp->ibqp.qp_num);
	header->deth.qkey = cpu_to_be32(own_qkey ? qp->attrs.qkey : wr->remote_qkey);
	return true;
}

static bool hermon_special_header(struct hermon_qp *qp, const struct ib_ud_wr *wr,
				  struct ib_ud_header *header)
{
	const struct hermon_ah *ah = to_hermon_ah(wr->ah);
	u64 payload_bytes = 0;

	for (int i = 0; i < wr->wr.num_sge; i++)
		payload_bytes += wr->wr.sg_list[i].length;
	if (!IS_ALIGNED(payload_bytes, sizeof(u32)) ||
	    payload_bytes > BIT(HERMON_MAD_MESSAGE_LOG2))
		return false;

	return (qp->attrs.ethernet ? hermon_special_frame(qp, ah, payload_bytes, header) :
				     hermon_special_packet(qp, ah, payload_bytes, header)) &&
	       hermon_special_transport(qp, wr, header);
}

static size_t hermon_inline_size(size_t bytes)
{
	return ALIGN(struct_size_t(struct hermon_inline_seg, data, bytes),
		     HERMON_WQE_UNIT_BYTES);
}

static void hermon_put_inline(struct hermon_inline_seg *seg, const void *data,
			      size_t bytes)
{
	memcpy_and_pad(seg->data, hermon_inline_size(bytes) - sizeof(*seg), data,
		       bytes, 0);
	dma_wmb(); /* the rest of the chunk, then its stamp's place */
	seg->length = cpu_to_be32(HERMON_INLINE | bytes);
}

static void hermon_special_control(struct hermon_control_seg *control,
				   const struct ib_unpacked_lrh *lrh)
{
	u32 flags = FIELD_PREP(HERMON_MLX_SL, lrh->service_level);

	if (lrh->virtual_lane == HERMON_MANAGEMENT_LANE)
		flags |= HERMON_MLX_VL15;
	if (lrh->source_lid == IB_LID_PERMISSIVE)
		flags |= HERMON_MLX_KEEP_SLID;

	control->flags &= cpu_to_be32(HERMON_WQE_SIGNALED);
	control->flags |= cpu_to_be32(flags);
	control->immediate = be32_encode_bits(be16_to_cpu(lrh->destination_lid),
					      HERMON_MLX_DLID);
}

/* The card reads none of the headers, so it is told where the frame goes. */
static void hermon_special_control_frame(struct hermon_control_seg *control,
					 const struct hermon_ah *ah)
{
	u8 priority = be32_get_bits(ah->av.route.sl_class_flow, HERMON_ADDR_PRIORITY);

	control->vlan = be16_encode_bits(priority, VLAN_PRIO_MASK);
	control->flags &= cpu_to_be32(HERMON_WQE_SIGNALED);
	control->flags |= be32_encode_bits(get_unaligned_be16(ah->link.dmac), HERMON_MLX_MAC_HIGH);
	control->immediate = cpu_to_be32(get_unaligned_be32(ah->link.dmac + sizeof(u16)));
	if (ether_addr_equal(ah->smac, ah->link.dmac))
		control->flags |= cpu_to_be32(HERMON_WQE_LOOP_BACK);
}

/**
 * hermon_build_special() - write a send for QP0 or QP1, but for its first word
 * @qp: the QP, with its send queue locked
 * @control: the slot
 * @wr: the request
 *
 * Segments are written last to first, as hermon_put_gather() explains.
 *
 * Return: the end of the WQE, or NULL if no such packet can be sent.
 */
void *hermon_build_special(struct hermon_qp *qp, struct hermon_control_seg *control,
			   const struct ib_ud_wr *wr)
{
	static const u8 icrc[HERMON_ICRC_BYTES];
	void *second, *gather, *last, *first = control + 1;
	size_t first_bytes, second_bytes;
	u8 packed[HERMON_HEADER_BYTES];
	struct ib_ud_header header;

	if (!hermon_special_header(qp, wr, &header))
		return NULL;

	second_bytes = ib_ud_header_pack(&header, packed);
	first_bytes = min(second_bytes, HERMON_FIRST_PIECE_BYTES);
	second_bytes -= first_bytes;

	second = first + hermon_inline_size(first_bytes);
	gather = second_bytes ? second + hermon_inline_size(second_bytes) : second;
	last = gather + wr->wr.num_sge * sizeof(struct hermon_data_seg);

	hermon_put_inline(last, icrc, sizeof(icrc));
	hermon_put_gather(gather, &wr->wr);
	if (second_bytes)
		hermon_put_inline(second, packed + first_bytes, second_bytes);
	hermon_put_inline(first, packed, first_bytes);
	if (qp->attrs.ethernet)
		hermon_special_control_frame(control, to_hermon_ah(wr->ah));
	else
		hermon_special_control(control, &header.lrh);
	return last + hermon_inline_size(sizeof(icrc));
}
