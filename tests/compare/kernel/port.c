// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Resetting a port's counter, and MADs to addresses that no process can name. */
#include <rdma/ib_mad.h>

#include "kernel_steps.h"

static DECLARE_COMPLETION(mad_sent);

static void qkey_counter(void)
{
	struct ib_port_modify none = {};

	for (u8 port = 1; port <= PORTS; port++)
		CHECK_OK(ib_modify_port(card_a.context, port, IB_PORT_RESET_QKEY_CNTR, &none));
}

static void note_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	ib_free_send_mad(wc->send_buf);
	complete(&mad_sent);
}

static int unregister(void *agent)
{
	ib_unregister_mad_agent(agent);
	return 0;
}

/* Nobody has these addresses, and no answer is awaited. */
static void mad_addresses(void)
{
	for (u32 variant = 0; variant < VARIANTS; variant++) {
		struct rdma_ah_attr path = varied_path(variant);
		struct ib_ah *ah = create_ah(&card_a, &path);
		struct ib_mad_send_buf *mad;
		struct ib_mad_agent *agent;

		agent = or_errno(ib_register_mad_agent(card_a.context, path.port_num, IB_QPT_GSI,
						       NULL, 0, note_sent, NULL, NULL, 0));
		CHECK_MADE(agent);
		defer(unregister, agent);
		mad = or_errno(ib_create_send_mad(agent, 1 + variant, variant % 3, 0,
						  IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_KERNEL,
						  IB_MGMT_BASE_VERSION));
		CHECK_MADE(mad);
		mad->ah = ah;
		CHECK_OK(ib_post_send_mad(mad, NULL));
		AWAIT(try_wait_for_completion(&mad_sent), "the MAD never leaves");
	}
}

const struct test_case port_cases[] = {
	CASE(qkey_counter),
	CASE(mad_addresses),
	{}
};
