/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card as a PCI function. */
#ifndef HERMON_BUS_H
#define HERMON_BUS_H

#include <linux/io.h>
#include <linux/swab.h>
#include <linux/types.h>

struct hermon_dev;

/* A register that firmware locates */
struct hermon_location {
	u64 offset;
	u8 bar;
};

/*
 * These inline on every architecture, unlike iowrite32be(). As with writel(),
 * the card sees all earlier stores to DMA memory before it sees the write.
 */
static inline void hermon_write32(u32 value, void __iomem *reg)
{
	writel(swab32(value), reg);
}

static inline u32 hermon_read32(const void __iomem *reg)
{
	return swab32(readl(reg));
}

int hermon_bus_claim(struct hermon_dev *dev);
void hermon_bus_disown(struct hermon_dev *dev);
void hermon_bus_release(struct hermon_dev *dev);
int hermon_bus_start(struct hermon_dev *dev);
void hermon_bus_stop(struct hermon_dev *dev);
int hermon_bus_reset(struct hermon_dev *dev);
int hermon_bus_restart(struct hermon_dev *dev);
void hermon_bus_distrust(struct hermon_dev *dev);
bool hermon_bus_needs_reset(struct hermon_dev *dev);
bool hermon_bus_has(const struct hermon_dev *dev, struct hermon_location at,
		    size_t bytes);
void __iomem *hermon_bus_map(struct hermon_dev *dev, const char *what,
			     struct hermon_location at, size_t bytes);

#endif
