/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Noticing that the card has failed, and stopping it. */
#ifndef HERMON_HEALTH_H
#define HERMON_HEALTH_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

struct hermon_dev;

struct hermon_health {
	struct mutex halt_lock; /* held while the card is being halted */
	struct delayed_work watch;
	struct work_struct halt_work;
	const char *halt_reason;
	void __iomem *error_buffer;
};

void hermon_health_init(struct hermon_dev *dev);
int hermon_health_start(struct hermon_dev *dev);
void hermon_health_stop(struct hermon_dev *dev);

__printf(2, 3) void hermon_halt(struct hermon_dev *dev, const char *why, ...);
void hermon_halt_soon(struct hermon_dev *dev, const char *why);
void hermon_halt_wait(struct hermon_dev *dev);
void hermon_halt_for_shutdown(struct hermon_dev *dev);

#endif
