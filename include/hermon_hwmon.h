/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's temperature. */
#ifndef HERMON_HWMON_H
#define HERMON_HWMON_H

#include <linux/device.h>

struct hermon_dev;

struct hermon_sensor {
	struct device *device;
	bool refused; /* firmware lacks the register */
};

#if IS_REACHABLE(CONFIG_HWMON)
int hermon_hwmon_start(struct hermon_dev *dev);
void hermon_hwmon_stop(struct hermon_dev *dev);
#else
static inline int hermon_hwmon_start(struct hermon_dev *dev)
{
	return 0;
}

static inline void hermon_hwmon_stop(struct hermon_dev *dev) {}
#endif

#endif
