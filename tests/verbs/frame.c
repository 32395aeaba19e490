// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw packet QPs. These need Ethernet ports, and firmware that keeps rules. */
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "user.h"

#define FRAME_BYTES	200
#define EXPERIMENTAL	0x88b5

struct headers {
	struct ether_header ethernet;
	struct iphdr ip;
	struct udphdr udp;
} __attribute__((packed));

static const u8 destination[ETH_ALEN] = { 0x02, 0x11, 0x22, 0x33, 0x44, 0x55 };

DESTRUCTOR(flow, ibv_destroy_flow)

static struct end *start_end(struct card *card)
{
	struct end *end = create_end(card, (struct spec){ .sges = 3, .inline_bytes = FRAME_BYTES });

	end->attr.port_num = 1;
	modify(end, IBV_QPS_INIT, IBV_QP_PORT);
	modify(end, IBV_QPS_RTR, 0);
	modify(end, IBV_QPS_RTS, 0);
	return end;
}

static struct end *raw_pair(void)
{
	struct end *near = start_end(&card_a), *far = start_end(&card_b);
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth spec;
	} rule = {
		{ .size = sizeof(rule), .num_of_specs = 1, .port = 1 },
		{ .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.spec) },
	};
	struct ibv_flow *flow;

	memcpy(rule.spec.val.dst_mac, destination, ETH_ALEN);
	memset(rule.spec.mask.dst_mac, 0xff, ETH_ALEN);
	flow = ibv_create_flow(far->qp, &rule.attr);
	CHECK_MADE(flow);
	defer(destroy_flow, flow);

	near->peer = far;
	far->peer = near;
	return near;
}

/* A UDP datagram without checksums, whatever the frame's type says */
static void write_headers(struct buffer *buffer, u16 type)
{
	struct headers headers = {
		.ethernet = { .ether_shost = { 0x02 }, .ether_type = htons(type) },
		.ip = { .version = 4, .ihl = 5, .ttl = 1, .protocol = IPPROTO_UDP,
			.tot_len = htons(FRAME_BYTES - ETH_HLEN) },
		.udp.len = htons(FRAME_BYTES - offsetof(struct headers, udp)),
	};

	memcpy(headers.ethernet.ether_dhost, destination, ETH_ALEN);
	memcpy(buffer->bytes, &headers, sizeof(headers));
	memcpy(buffer->expected, &headers, sizeof(headers));
}

static struct ibv_wc send_frame(struct end *near, u32 pieces, unsigned int flags)
{
	struct layout local = { 0, FRAME_BYTES, pieces }, remote = { 1, FRAME_BYTES, 2 };
	struct end *far = near->peer;
	struct ibv_wc wc;

	post_recv(far, pieces, remote);
	execute(near, WORK(SEND, .local = local, .flags = flags), IBV_WC_SUCCESS);
	wc = expect_completion(far->recv_cq, pieces, IBV_WC_SUCCESS);
	CHECK_EQ(wc.byte_len, FRAME_BYTES);
	expect_copy(far->buffer, remote, 0, near->buffer, local);
	return wc;
}

static void plain_and_inline(void)
{
	struct end *near = raw_pair();

	for (u32 i = 0; i < 2 * near->cap.max_send_wr; i++) {
		scramble(near->buffer, LAYOUT(0, 2 * FRAME_BYTES));
		write_headers(near->buffer, EXPERIMENTAL);
		send_frame(near, 1 + i % 3, i % 2 ? IBV_SEND_INLINE : 0);
		verify(near->peer->buffer);
	}
}

static void checksums(void)
{
	struct end *near = raw_pair();

	write_headers(near->buffer, ETHERTYPE_IP);
	CHECK(!(send_frame(near, 1, 0).wc_flags & IBV_WC_IP_CSUM_OK));
	verify(near->peer->buffer);
	CHECK(send_frame(near, 1, IBV_SEND_IP_CSUM).wc_flags & IBV_WC_IP_CSUM_OK);
}

const struct test_case frame_cases[] = {
	CASE_OF(plain_and_inline, plain_and_inline, RAW_PACKET, SEND),
	CASE_OF(checksums, checksums, RAW_PACKET, SEND),
	{}
};
