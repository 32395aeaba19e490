/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Noticing that the card has failed, stopping it, and starting it again. */
#ifndef HERMON_HEALTH_H
#define HERMON_HEALTH_H

#include <linux/cleanup.h>
#include <linux/rwsem.h>
#include <linux/workqueue.h>

#include "hermon_cmd.h"

#define HERMON_ERROR_WORDS	16
#define HERMON_CAUSE_BYTES	96

/* What was known just before a halt */
struct hermon_incident {
	char cause[HERMON_CAUSE_BYTES];
	__be32 error_words[HERMON_ERROR_WORDS];
	struct hermon_cmd_history commands;
};

/**
 * struct hermon_health - whether the card works
 * @gate: held for reading from a command until the driver has noted its effect,
 *	and for writing by a restart
 * @halt_lock: held while the card is being halted; covers what follows
 * @recovery: queued when the card fails; NULL while it may not be restarted
 * @failed: users have been told of a halt, and no restart has succeeded since
 * @failed_at: when, in jiffies
 * @settled: complete unless a restart is expected
 * @reset_status: 0 while the card is just as its last reset left it
 * @incident: the last failure
 * @watch: polls @error_buffer
 * @halt_work: halts the card for an interrupt handler
 * @halt_reason: and why
 * @error_buffer: where firmware reports a catastrophic error
 */
struct hermon_health {
	struct rw_semaphore gate;

	struct mutex halt_lock; /* see above */
	struct work_struct *recovery;
	bool failed;
	unsigned long failed_at;
	struct completion settled;
	int reset_status;
	struct hermon_incident incident;

	struct delayed_work watch;
	struct work_struct halt_work;
	const char *halt_reason;
	void __iomem *error_buffer;
};

void hermon_health_init(struct hermon_dev *dev);
int hermon_health_start(struct hermon_dev *dev);
void hermon_health_stop(struct hermon_dev *dev);
int hermon_health_watch_again(struct hermon_dev *dev);
void hermon_health_cancel(struct hermon_dev *dev);

__printf(2, 3) void hermon_halt(struct hermon_dev *dev, const char *why, ...);
void hermon_halt_soon(struct hermon_dev *dev, const char *why);
void hermon_halt_wait(struct hermon_dev *dev);
void hermon_halt_as_asked(struct hermon_dev *dev, const char *what_for);
void hermon_halt_for_shutdown(struct hermon_dev *dev);

void hermon_gate_enter(struct hermon_dev *dev);
void hermon_gate_leave(struct hermon_dev *dev);
DEFINE_GUARD(hermon_gate, struct hermon_dev *, hermon_gate_enter(_T),
	     hermon_gate_leave(_T))

/* Waits for no restart, for a caller that may hold what one needs. */
DEFINE_GUARD(hermon_gate_now, struct hermon_health *, down_read(&_T->gate), up_read(&_T->gate))

int hermon_restarts_allow(struct hermon_dev *dev);
void hermon_restarts_forbid(struct hermon_dev *dev);
int hermon_restart(struct hermon_dev *dev);
void hermon_leave_off(struct hermon_dev *dev, const char *why);
bool hermon_is_off(struct hermon_dev *dev);

#endif
