// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Command slots, with the test as firmware behind a register of plain memory */

#include <linux/delay.h>
#include <linux/iopoll.h>

#include "fixture.h"

#define CALLERS (HERMON_CMD_SLOTS + 4)

struct caller {
	struct work_struct work;
	struct hermon_dev *dev;
	struct hermon_cmd cmd;
	int err;
};

struct accepted {
	u32 in_modifier;
	u16 token;
};

static void stop_commands(void *dev)
{
	hermon_cmd_fini(dev);
}

static struct hermon_cmds *start_commands(struct kunit *test, u32 at_once)
{
	struct fixture *f = test->priv;

	/* The doorbell page lends its memory to the command register. */
	f->dev.registers = f->dev.uars.kernel - HERMON_REG_HCR;
	f->dev.fw.commands = at_once;
	KUNIT_ASSERT_EQ(test, hermon_cmd_init(&f->dev), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_commands, &f->dev), 0);
	hermon_cmd_use_events(&f->dev);
	return &f->dev.cmds;
}

static void slots_run_out_at_the_firmwares_limit(struct kunit *test)
{
	struct hermon_cmds *cmds = start_commands(test, 4);
	struct hermon_cmd_slot *slots[4];

	for (int i = 0; i < ARRAY_SIZE(slots); i++) {
		slots[i] = hermon_cmd_get_slot(cmds);
		for (int j = 0; j < i; j++)
			KUNIT_EXPECT_NE(test, slots[i]->token, slots[j]->token);
	}
	KUNIT_EXPECT_TRUE(test, down_trylock(&cmds->idle_slots));

	hermon_cmd_put_slot(cmds, slots[2]);
	KUNIT_EXPECT_PTR_EQ(test, hermon_cmd_get_slot(cmds), slots[2]);
}

static void tokens_wrap_and_a_late_answer_finds_nobody(struct kunit *test)
{
	struct hermon_cmds *cmds = start_commands(test, HERMON_CMD_SLOTS);
	u16 previous = 0;

	for (u32 use = 0; use < (U16_MAX + 1) / HERMON_CMD_SLOTS + 2; use++) {
		struct hermon_cmd_slot *slot = hermon_cmd_get_slot(cmds);

		KUNIT_ASSERT_FALSE(test, hermon_cmd_complete(cmds, previous, 1, 0));
		KUNIT_ASSERT_FALSE(test, completion_done(&slot->done));
		KUNIT_ASSERT_TRUE(test, hermon_cmd_complete(cmds, slot->token, 0, use));
		KUNIT_ASSERT_FALSE(test, hermon_cmd_complete(cmds, slot->token, 1, 0));
		KUNIT_ASSERT_TRUE(test, completion_done(&slot->done));
		KUNIT_ASSERT_EQ(test, slot->result, use);

		previous = slot->token;
		hermon_cmd_put_slot(cmds, slot);
	}
}

static void no_token_completes_an_idle_slot(struct kunit *test)
{
	struct hermon_cmds *cmds = start_commands(test, HERMON_CMD_SLOTS);

	for (u32 token = 0; token <= U16_MAX; token++)
		if (hermon_cmd_complete(cmds, token, 0, 0))
			KUNIT_FAIL(test, "token %#x was taken", token);
}

/* A worker is outside the test's task, so it runs the real hermon_cmd_run(). */
static void call(struct work_struct *work)
{
	struct caller *caller = container_of(work, struct caller, work);

	caller->err = hermon_cmd_run(caller->dev, &caller->cmd);
}

static struct caller *start_callers(struct kunit *test, int count)
{
	struct caller *callers = kunit_kcalloc(test, count, sizeof(*callers), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, callers);
	for (int i = 0; i < count; i++) {
		callers[i].dev = &f->dev;
		callers[i].cmd.opcode = HERMON_OP_NOP;
		callers[i].cmd.in_modifier = i;
		INIT_WORK(&callers[i].work, call);
		queue_work(system_unbound_wq, &callers[i].work);
	}
	return callers;
}

static struct accepted accept_command(struct kunit *test, struct hermon_cmds *cmds,
				      u32 count)
{
	struct accepted accepted;
	u32 control;

	KUNIT_EXPECT_EQ(test, 0,
			read_poll_timeout(hermon_read32, control, control & HERMON_HCR_GO,
					  100, 60 * USEC_PER_SEC, false,
					  cmds->hcr + HERMON_HCR_CONTROL));
	KUNIT_EXPECT_EQ(test, control,
			HERMON_HCR_GO | HERMON_HCR_EVENT | HERMON_OP_NOP |
				(count % 2 ? 0 : HERMON_HCR_TOGGLE));

	accepted.in_modifier = hermon_read32(cmds->hcr + HERMON_HCR_IN_MODIFIER);
	accepted.token = hermon_read32(cmds->hcr + HERMON_HCR_TOKEN) >> 16;
	hermon_write32(control & ~HERMON_HCR_GO, cmds->hcr + HERMON_HCR_CONTROL);
	return accepted;
}

static void answer(struct kunit *test, struct hermon_cmds *cmds, struct accepted to)
{
	KUNIT_EXPECT_TRUE(test, hermon_cmd_complete(cmds, to.token, 0, 1000 + to.in_modifier));
}

static void answers_out_of_order_reach_their_callers(struct kunit *test)
{
	struct hermon_cmds *cmds = start_commands(test, HERMON_CMD_SLOTS);
	struct caller *callers = start_callers(test, CALLERS);
	struct accepted accepted[HERMON_CMD_SLOTS];
	u32 count;

	for (count = 0; count < HERMON_CMD_SLOTS; count++)
		accepted[count] = accept_command(test, cmds, count);

	/* Every slot is taken, so the other callers have to wait. */
	msleep(50);
	KUNIT_EXPECT_FALSE(test, hermon_read32(cmds->hcr + HERMON_HCR_CONTROL) & HERMON_HCR_GO);

	for (int i = HERMON_CMD_SLOTS - 1; i >= 0; i--)
		answer(test, cmds, accepted[i]);
	for (; count < CALLERS; count++)
		answer(test, cmds, accept_command(test, cmds, count));

	for (int i = 0; i < CALLERS; i++) {
		flush_work(&callers[i].work);
		KUNIT_EXPECT_EQ(test, callers[i].err, 0);
		KUNIT_EXPECT_EQ(test, callers[i].cmd.result, 1000 + i);
	}
}

static void a_halt_fails_commands_in_flight_and_waiting(struct kunit *test)
{
	struct hermon_cmds *cmds = start_commands(test, 2);
	struct caller *callers = start_callers(test, 4);
	struct fixture *f = test->priv;

	accept_command(test, cmds, 0);
	accept_command(test, cmds, 1);
	WRITE_ONCE(f->dev.epoch, 1);
	hermon_cmd_abort(cmds);

	for (int i = 0; i < 4; i++) {
		flush_work(&callers[i].work);
		KUNIT_EXPECT_EQ(test, callers[i].err, -EIO);
	}
	KUNIT_EXPECT_FALSE(test, hermon_read32(cmds->hcr + HERMON_HCR_CONTROL) & HERMON_HCR_GO);
}

static void a_status_becomes_an_errno(struct kunit *test)
{
	struct hermon_cmds *cmds = start_commands(test, 1);
	struct caller *caller = start_callers(test, 1);

	hermon_cmd_complete(cmds, accept_command(test, cmds, 0).token,
			    HERMON_STATUS_WINDOWS_BOUND, 0);
	flush_work(&caller->work);
	KUNIT_EXPECT_EQ(test, caller->err, -EBUSY);

	for (u32 status = 1; status <= U8_MAX; status++)
		KUNIT_EXPECT_LT(test, hermon_status_errno(status), 0);
}

static void a_verb_waits_100_seconds_from_the_failure_for_a_restart(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct hermon_health *health = &f->dev.health;
	unsigned long deadline = jiffies + HZ / 5;

	reinit_completion(&health->settled);
	health->failed_at = deadline - 100 * HZ;
	health->failed = true;

	/* No restart ever comes. The second verb finds the time already up. */
	for (int verb = 0; verb < 2; verb++)
		scoped_guard(hermon_gate, &f->dev)
			KUNIT_EXPECT_TRUE(test, time_after_eq(jiffies, deadline));
	health->failed = false;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(slots_run_out_at_the_firmwares_limit),
	KUNIT_CASE(tokens_wrap_and_a_late_answer_finds_nobody),
	KUNIT_CASE(no_token_completes_an_idle_slot),
	KUNIT_CASE(answers_out_of_order_reach_their_callers),
	KUNIT_CASE(a_halt_fails_commands_in_flight_and_waiting),
	KUNIT_CASE(a_status_becomes_an_errno),
	KUNIT_CASE(a_verb_waits_100_seconds_from_the_failure_for_a_restart),
	{}
};

static struct kunit_suite hermon_cmd_suite = {
	.name = "hermon_cmd",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_cmd_suite);
