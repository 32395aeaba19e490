/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counting what a provider runs, by stepping through it. Each benchmark is a case
 * on the rig of tests/verbs.
 */
#ifndef METER_H
#define METER_H

#include "user.h"

#define SAMPLES		7
/* Work requests in a chain, and completions in a batch */
#define BATCH		16
#define MESSAGE_BYTES	64

extern const struct test_case meter_cases[], poll_cases[], post_cases[];

/* The samples lie between these two, and the second prints their counts. */
void meter_start(void);
void meter_stop(void);
/* Takes one sample of @operation, and returns what that does. */
int measure(int (*operation)(void));

/* What the operations work on */
extern struct subject {
	struct ibv_qp *qp;
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	struct ibv_send_wr sends[BATCH];
	struct ibv_recv_wr receive;
	struct ibv_sge sges[BATCH];
	struct ibv_wc wcs[BATCH];
	int budget;
} subject;

/*
 * The floor is the barest code that does the same to the card, on the stock
 * provider's rings. It takes no lock, checks nothing and keeps no wr_id.
 */
bool floor_is_wanted(void);
/* Call these once the provider has done one operation of its own. */
int (*floor_of_send(void))(void);
int (*floor_of_receive(void))(void);
int (*floor_of_poll(int consumed))(void);

#endif
