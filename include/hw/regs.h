/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's registers and doorbells. All are big-endian. */
#ifndef HERMON_HW_REGS_H
#define HERMON_HW_REGS_H

#include <linux/bits.h>
#include <linux/sizes.h>

/* The card counts memory in 4 KiB pages, whatever the host's page size. */
#define HERMON_PAGE_LOG2		12
#define HERMON_PAGE_BYTES		BIT(HERMON_PAGE_LOG2)

/* Queue numbers and consumer counts are 24 bits wide everywhere. */
#define HERMON_NUMBER_MASK		GENMASK(23, 0)

#define HERMON_CONTROL_BAR		0
#define HERMON_CONTROL_BAR_BYTES	SZ_1M
#define HERMON_UAR_BAR			2

/* Reading a semaphore takes it: zero means that the reader now holds it. */
#define HERMON_REG_HCR			0x80680
#define HERMON_REG_OWNER_SEMAPHORE	0x8069c
#define HERMON_REG_RESET		0xf0010
#define HERMON_REG_FLASH_SEMAPHORE	0xf03fc

/* Words of the command register, HERMON_REG_HCR */
#define HERMON_HCR_IN_HIGH		0x00
#define HERMON_HCR_IN_LOW		0x04
#define HERMON_HCR_IN_MODIFIER		0x08
#define HERMON_HCR_OUT_HIGH		0x0c
#define HERMON_HCR_OUT_LOW		0x10
#define HERMON_HCR_TOKEN		0x14
#define   HERMON_HCR_TOKEN_VALUE	GENMASK(31, 16)
#define HERMON_HCR_CONTROL		0x18
#define   HERMON_HCR_STATUS		GENMASK(31, 24)
#define   HERMON_HCR_GO			BIT(23)
#define   HERMON_HCR_EVENT		BIT(22)
#define   HERMON_HCR_TOGGLE		BIT(21)
#define   HERMON_HCR_OP_MODIFIER	GENMASK(15, 12)
#define   HERMON_HCR_OPCODE		GENMASK(11, 0)

/* The first word of the error buffer, which QUERY_FW locates */
#define HERMON_ERROR_KIND		GENMASK(31, 24)

enum hermon_error_kind {
	HERMON_ERROR_INTERNAL	= 0,
	HERMON_ERROR_BUS	= 3,
	HERMON_ERROR_MEMORY	= 4,
	HERMON_ERROR_PARITY	= 5,
};

/* The first UAR pages hold the EQs' doorbells and nothing else. */
#define HERMON_EQ_UAR_PAGES		128
#define HERMON_EQS_PER_UAR		4
#define HERMON_UAR_EQ_DOORBELL		0x800
#define HERMON_EQ_DOORBELL_STRIDE	8
#define   HERMON_EQ_DOORBELL_ARM	BIT(31)

#define HERMON_UAR_SEND_DOORBELL	0x14
#define   HERMON_SEND_DOORBELL_QPN	GENMASK(31, 8)

/* 64 bits: a request with the CQ's number, then the consumer count */
#define HERMON_UAR_CQ_DOORBELL		0x20
#define   HERMON_CQ_ARM_SEQUENCE	GENMASK(29, 28)
#define   HERMON_CQ_ARM_SOLICITED	BIT(24)
#define   HERMON_CQ_ARM_ANY		BIT(25)

/* Doorbell records, which live in host memory */
#define HERMON_CQ_RECORD_BYTES		8
#define   HERMON_CQ_RECORD_CONSUMED	0
#define   HERMON_CQ_RECORD_ARM		1
#define HERMON_RQ_RECORD_BYTES		4
#define   HERMON_RQ_RECORD_POSTED	GENMASK(15, 0)

#endif
