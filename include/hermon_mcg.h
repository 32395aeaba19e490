/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Multicast groups. */
#ifndef HERMON_MCG_H
#define HERMON_MCG_H

#include <linux/hashtable.h>
#include <rdma/ib_verbs.h>

struct hermon_dev;

/* The driver's copy of the card's table, which it therefore never reads */
struct hermon_mcg {
	struct mutex lock; /* all of it, and the card's table */
	DECLARE_HASHTABLE(by_gid, 8);
	DECLARE_HASHTABLE(rules, 8); /* instead, if firmware keeps the table */
	struct list_head *chains;
	u32 groups;
};

int hermon_mcg_init(struct hermon_dev *dev);
void hermon_mcg_fini(struct hermon_dev *dev);
int hermon_mcg_restore(struct hermon_dev *dev);
void hermon_mcg_serve_firmware(struct hermon_dev *dev, u32 epoch);
int hermon_mcg_join(struct hermon_dev *dev, const u8 *gid, u8 protocol, u32 member);
int hermon_mcg_leave(struct hermon_dev *dev, const u8 *gid, u8 protocol, u32 qpn);

#endif
