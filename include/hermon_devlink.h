/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What outlives a reload: the PCI function and its settings. */
#ifndef HERMON_DEVLINK_H
#define HERMON_DEVLINK_H

#include <net/devlink.h>

#include "hermon_fw.h"

/* A devlink instance's private data. Its lock covers @dev. */
struct hermon_function {
	struct pci_dev *pdev;
	struct hermon_dev *dev;
};

int hermon_devlink_add_params(struct devlink *devlink);
void hermon_devlink_remove_params(struct devlink *devlink);
void hermon_devlink_read_sizes(struct devlink *devlink,
			       u32 sizes[HERMON_SIZES]);

#endif
