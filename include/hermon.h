/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One card. */
#ifndef HERMON_H
#define HERMON_H

#include <linux/dev_printk.h>
#include <rdma/ib_verbs.h>

#include "hermon_buf.h"
#include "hermon_cmd.h"
#include "hermon_eq.h"
#include "hermon_event.h"
#include "hermon_health.h"
#include "hermon_hwmon.h"
#include "hermon_mcg.h"
#include "hermon_port.h"
#include "hw/fw.h"
#include "hw/regs.h"

/**
 * DOC: Lock order
 *
 * Sleeping locks, outermost first:
 *
 * 0. devlink's lock, then the RTNL, then an interface's lock
 * 1. an object's mutex: a QP's, then a CQ's, a port's or the multicast table's;
 *    an SRQ's; the EQs'; a context's record pages
 * 2. an ICM table's lock
 * 3. health.gate, which does not nest
 * 4. health.halt_lock
 * 5. a pool's lock, mtts.lock, uars.lock and cmds.hcr_lock, none of which nest
 *
 * Any command can halt the card, so none may be issued under 4 or 5. Nothing
 * under 3, 4 or 5 may touch user memory or wait for I/O in an allocation, since
 * that I/O may need this card.
 *
 * Spinlocks, all taken with interrupts off: a work queue's, then a CQ's, then an
 * SRQ's; or a send queue's, then a BlueFlame register's. The interrupt path takes none.
 */

#define HERMON_FLAMES	8

/* A BlueFlame register, whose two halves take WQEs in turn */
struct hermon_flame {
	spinlock_t lock; /* @half, and the register itself */
	u32 half;
	u32 half_bytes;
	void __iomem *start;
} ____cacheline_aligned;

/* The kernel's doorbell page, and the user contexts that hold the others */
struct hermon_uars {
	void __iomem *kernel;
	u32 kernel_number;
	u32 flame_count;
	struct hermon_flame flames[HERMON_FLAMES];
	spinlock_t split_write_lock; /* a 64-bit doorbell on a 32-bit host */
	struct mutex lock; /* @contexts, and their mappings */
	struct list_head contexts;
};

struct hermon_dev {
	struct ib_device ibdev;
	struct hermon_function *function;
	struct pci_dev *pdev;
	struct device *dma_dev;
	void __iomem *registers;

	/*
	 * Counts halts and restarts. While it is odd, nothing may start to touch
	 * the card. The card holds only objects that bear the present epoch, and
	 * has surely let go of the memory of those from before @quiet_epoch.
	 */
	u32 epoch;
	u32 quiet_epoch;

	struct hermon_fw_info fw;
	struct hermon_caps caps;
	struct hermon_caps first_caps; /* before INIT_HCA added to them */
	struct hermon_profile profile;
	struct ib_node_info node;
	spinlock_t node_desc_lock; /* ibdev.node_desc */
	bool node_desc_changed;

	struct hermon_cmds cmds;
	struct hermon_loan fw_area;
	struct hermon_loan aux_area;
	struct hermon_table tables[HERMON_TABLES];
	struct hermon_pool pools[HERMON_POOLS];
	struct hermon_mtts mtts;
	struct dma_pool *records;
	struct hermon_uars uars;
	struct hermon_eqs eqs;
	struct hermon_port ports[HERMON_MAX_PORTS];
	struct hermon_mcg mcg;
	struct hermon_health health;
	struct hermon_events events;
	struct hermon_sensor sensor;
};

/* Storage waits for flushes that run here, so it has a rescuer. */
extern struct workqueue_struct *hermon_wq;

/* Halts and restarts, for which work on the other queue may be waiting */
extern struct workqueue_struct *hermon_health_wq;

static inline struct hermon_dev *to_hermon(struct ib_device *ibdev)
{
	return container_of(ibdev, struct hermon_dev, ibdev);
}

static inline bool hermon_is_halted(const struct hermon_dev *dev)
{
	return unlikely(READ_ONCE(dev->epoch) & 1);
}

/* The epoch for a new object. On a halted card it is lost from the start. */
static inline u32 hermon_live_epoch(const struct hermon_dev *dev)
{
	return READ_ONCE(dev->epoch) & ~1;
}

static inline bool hermon_is_lost(const struct hermon_dev *dev, u32 epoch)
{
	return unlikely(epoch != READ_ONCE(dev->epoch));
}

static inline struct hermon_port *hermon_port(struct hermon_dev *dev,
					      u32 port_num)
{
	return &dev->ports[port_num - 1];
}

static inline bool hermon_port_exists(const struct hermon_dev *dev,
				      u32 port_num)
{
	return port_num >= 1 && port_num <= dev->caps.ports;
}

static inline const struct hermon_port_caps *hermon_port_caps(const struct hermon_port *port)
{
	return &port->dev->caps.port[port->number - 1];
}

/* The RDMA device has no name until late, so messages name the PCI one. */
#define hermon_err(dev, ...)	dev_err((dev)->dma_dev, __VA_ARGS__)
#define hermon_info(dev, ...)	dev_info((dev)->dma_dev, __VA_ARGS__)

/* For what a user, a peer or the card can make happen again and again */
#define hermon_warn(dev, ...)	dev_warn_ratelimited((dev)->dma_dev, __VA_ARGS__)

#endif
