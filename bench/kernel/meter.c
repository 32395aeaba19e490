// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The host's side of a measurement, in /sys/module/bench/parameters:
 *
 * gate: reading waits until a case has stopped in meter_start() or
 *	 meter_stop(), and gives its samples; writing lets it go on.
 * busy: the instructions that the CPU has run outside its idle loop.
 * fences: step through each operation, and count those and locked instructions.
 *	   Turn it off again before unloading the module.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/tick.h>

#include "meter.h"
#include "serialising.h"

const struct suite suites[] = {
	SUITE(interrupt),
	SUITE(poll),
	SUITE(post),
	{}
};

static DECLARE_COMPLETION(arrived);
static DECLARE_COMPLETION(released);
static u64 samples[SAMPLES];
static unsigned int sample_count;

bool meter_steps;
static u64 serialising;

static int count_step(struct notifier_block *block, unsigned long reason, void *data)
{
	const struct die_args *trap = data;

	if (reason != DIE_DEBUG || user_mode(trap->regs))
		return NOTIFY_DONE;

	serialising += is_serialising((const u8 *)trap->regs->ip);
	return NOTIFY_STOP;
}

static struct notifier_block stepper = { .notifier_call = count_step };

void meter_step(void)
{
	serialising = 0;
	asm volatile("pushf; orl %0, (%%rsp); popf" : : "i"(X86_TRAP_FLAG) : "memory", "cc");
}

u64 meter_stop_stepping(void)
{
	asm volatile("pushf; andl %0, (%%rsp); popf" : : "i"(~X86_TRAP_FLAG) : "memory", "cc");
	return serialising;
}

static int steps_set(const char *text, const struct kernel_param *param)
{
	int err = param_set_bool(text, param);

	unregister_die_notifier(&stepper);
	return err ?: meter_steps ? register_die_notifier(&stepper) : 0;
}

static const struct kernel_param_ops steps_ops = { .get = param_get_bool, .set = steps_set };

module_param_cb(fences, &steps_ops, &meter_steps, 0600);

/* Spins, since an idle guest's clock races, and the drivers' health reads with it. */
static void wait_at_gate(void)
{
	set_user_nice(current, MAX_NICE);
	complete(&arrived);
	while (!try_wait_for_completion(&released))
		cond_resched();
}

void meter_start(void)
{
	sample_count = 0;
	wait_at_gate();
}

void meter_stop(void)
{
	CHECK_EQ(sample_count, SAMPLES);
	wait_at_gate();
}

void meter_record(u64 instructions)
{
	if (sample_count < SAMPLES)
		samples[sample_count] = instructions;
	sample_count++;
}

static int gate_get(char *text, const struct kernel_param *param)
{
	int length = 0;

	if (!wait_for_completion_timeout(&arrived, msecs_to_jiffies(DEADLINE_MS)))
		return -ETIMEDOUT;
	for (unsigned int i = 0; i < sample_count; i++)
		length += sysfs_emit_at(text, length, "%llu\n", samples[i]);
	return length;
}

static int gate_set(const char *text, const struct kernel_param *param)
{
	complete(&released);
	return 0;
}

/* In a counting guest, an instruction takes a nanosecond. */
static int busy_get(char *text, const struct kernel_param *param)
{
	u64 idle_us = get_cpu_idle_time_us(0, NULL) + get_cpu_iowait_time_us(0, NULL);

	return sysfs_emit(text, "%llu\n", ktime_get_ns() - idle_us * NSEC_PER_USEC);
}

static const struct kernel_param_ops gate_ops = { .get = gate_get, .set = gate_set };
static const struct kernel_param_ops busy_ops = { .get = busy_get };

module_param_cb(gate, &gate_ops, NULL, 0600);
module_param_cb(busy, &busy_ops, NULL, 0400);
