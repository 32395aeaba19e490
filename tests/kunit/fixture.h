/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A device with no card behind it. Its rings are memory, and the test the card. */
#ifndef HERMON_FIXTURE_H
#define HERMON_FIXTURE_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_srq.h"

#define FIXTURE_EQ_ENTRIES 256

/**
 * struct fixture - what a test finds in test->priv
 * @dev: a ConnectX-3 with the default profile, after INIT_HCA
 * @pd: a protection domain of it
 * @eq: its one completion EQ, empty
 * @random: seeded alike in every test
 * @commands: how many the driver has issued; each succeeds at once
 * @failing_command: but for this one, counted as @commands is; 0 for none
 * @icm_pages: how many pages of ICM are mapped
 * @on_command: what else the card does during a command
 * @halted: the driver has asked for the card to be halted
 * @uar: the kernel's doorbell page
 */
struct fixture {
	struct hermon_dev dev;
	struct hermon_pd pd;
	struct hermon_eq eq;
	struct rnd_state random;
	u32 commands;
	u32 failing_command;
	u32 icm_pages;
	void (*on_command)(struct kunit *test, const struct hermon_cmd *cmd);
	bool halted;
	__be32 uar[HERMON_PAGE_BYTES / sizeof(__be32)] __aligned(8);
};

int fixture_init(struct kunit *test);
void fixture_exit(struct kunit *test);
void fixture_fill_caps(struct hermon_caps *caps);

u32 fixture_random(struct kunit *test, u32 bound);

/* These are destroyed when the test ends, the last one first. */
struct hermon_cq *fixture_cq(struct kunit *test, int cqe);
struct hermon_srq *fixture_srq(struct kunit *test, u32 max_wr, u32 max_sge);
struct hermon_qp *fixture_qp(struct kunit *test, struct ib_qp_init_attr init);

/* Or earlier, and then freed as the RDMA core would */
void fixture_free_cq(struct kunit *test, struct hermon_cq *cq);
void fixture_free_qp(struct kunit *test, struct hermon_qp *qp);

#endif
