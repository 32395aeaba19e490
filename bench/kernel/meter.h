/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counting instructions, in a guest whose time stamp counter counts them. Each
 * benchmark is a case on the rig of tests/kverbs, and measures card A.
 */
#ifndef METER_H
#define METER_H

#include <asm/msr.h>

#include "kernel.h"

#define SAMPLES		32
/* Work requests in a chain, and completions in a batch. */
#define BATCH		16
#define SMALL_MESSAGE	LAYOUT(0, 64)

extern const struct test_case interrupt_cases[], poll_cases[], post_cases[];

/*
 * Whatever lies between these two is charged to the operation: both wait for
 * the host, which reads the card's count of register accesses meanwhile.
 */
void meter_start(void);
void meter_stop(void);
void meter_record(u64 instructions);

/* With the parameter "fences", a sample is the fences and locked instructions instead. */
extern bool meter_steps;
void meter_step(void);
u64 meter_stop_stepping(void);

/* Records the cost of @call, which must return @wanted. */
#define MEASURE(call, wanted) do {					\
	u64 empty_, start_, end_;					\
	int result_;							\
									\
	local_irq_disable();						\
	if (meter_steps)						\
		meter_step();						\
	empty_ = rdtsc();						\
	start_ = rdtsc();						\
	result_ = (call);						\
	end_ = rdtsc();							\
	meter_record(meter_steps ? meter_stop_stepping() :		\
				   end_ - start_ - (start_ - empty_));	\
	local_irq_enable();						\
	CHECK_EQ(result_, wanted);					\
} while (0)

#endif
