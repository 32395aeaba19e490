/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queues and interrupts. */
#ifndef HERMON_EQ_H
#define HERMON_EQ_H

#include <linux/interrupt.h>

#include "hermon_buf.h"
#include "hermon_rsrc.h"
#include "hw/eqe.h"

struct hermon_cq;

/* The most entries that one interrupt takes from one EQ */
#define HERMON_EQ_BUDGET	32

/*
 * An EQ has this many entries more than it has CQs. They cover the entries that
 * are taken but not yet reported, and the slot that the card never uses, and
 * keep a lawful backlog apart from an overflow.
 */
#define HERMON_EQ_SPARE		128

/* From hermon_irq_start(): the host grants MSI-X vectors, but loses them. */
#define HERMON_MSIX_IS_DEAD	(-ENOLINK)

struct hermon_eq {
	struct hermon_dev *dev;
	struct hermon_cq ***cqs; /* by number, in pages that are made on demand */
	u32 cq_pages;
	void __iomem *doorbell;
	u32 consumed;
	u32 entries;
	u8 entry_log2;
	u8 entry_skip;
	bool muted;
	struct hermon_ring ring;

	void __iomem *uar;
	u32 number;
	u32 vector;
	u32 cq_count;
	bool live;
	int irq;
	char name[IB_DEVICE_NAME_MAX];
} ____cacheline_aligned;

struct hermon_eqs {
	struct hermon_eq async;
	struct mutex lock; /* which EQs there are, and which CQs each has */
	struct hermon_eq spill;
	struct hermon_eq *completion;
	u32 completion_count;
	void __iomem *intx_clear;
	bool avoid_msix;
	bool runs_on; /* the card could not be reset, and may yet raise INTx */
};

int hermon_eq_alloc(struct hermon_dev *dev, struct hermon_eq *eq, u32 entries);
void hermon_eq_free(struct hermon_eq *eq);
int hermon_eq_hand_over(struct hermon_eq *eq);
int hermon_eq_create(struct hermon_dev *dev, struct hermon_eq *eq, u32 entries);
void hermon_eq_destroy(struct hermon_eq *eq);
irqreturn_t hermon_eq_interrupt(int irq, void *data);
bool hermon_eq_has_entries(const struct hermon_eq *eq);
int hermon_eq_add_cq(struct hermon_eq *eq, struct hermon_cq *cq);
void hermon_eq_forget_cq(struct hermon_eq *eq, struct hermon_cq *cq);
void hermon_eq_drain(struct hermon_eq *eq);

int hermon_irq_start(struct hermon_dev *dev);
int hermon_irq_restart(struct hermon_dev *dev);
void hermon_irq_stop(struct hermon_dev *dev);
void hermon_irq_mute(struct hermon_dev *dev);
int hermon_irq_add_cq(struct hermon_dev *dev, struct hermon_cq *cq, u32 vector);
void hermon_irq_remove_cq(struct hermon_dev *dev, struct hermon_cq *cq);
void hermon_irq_retire(struct hermon_dev *dev, enum hermon_pool_id id,
		       struct hermon_object *object);

#endif
