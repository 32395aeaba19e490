/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a guest can make the model spend: the host's memory, and time during
 * which the host can do nothing else.  Many queues can share one ring, so the
 * size of the guest bounds neither.
 */
#ifndef CX_BUDGET_H
#define CX_BUDGET_H

#include "cmd.h"

/* For what the guest can repeat.  Ask one of the questions below first. */
void cx_budget_charge(CxCard *card, size_t bytes);
void cx_budget_refund(CxCard *card, size_t bytes);

bool cx_budget_spent(const CxCard *card);
/* For what the model can do without, which must leave room for the rest. */
bool cx_budget_ample(const CxCard *card);
/* Charges a command, or refuses it for want of room. */
CxStatus cx_budget_claim(CxCard *card, size_t bytes);

/*
 * Counts steps, each about as long as a small DMA.  The total is of all cards,
 * since a packet makes the far card work in the sender's turn.
 */
void cx_budget_work(uint64_t steps);
uint64_t cx_budget_steps(void);

#endif
