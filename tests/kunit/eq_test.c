// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The EQ ring, with the test as the card that fills it */

#include <linux/irq.h>

#include "fixture.h"

#define ENTRIES FIXTURE_EQ_ENTRIES

struct rig {
	struct kunit *test;
	struct hermon_eq *eq;
	struct hermon_cq *cq;
	u32 produced;
	u32 notified;
	__be32 doorbell;
	struct delayed_work interrupt;
	struct completion in_handler;
};

struct shape {
	const char *name;
	u8 entry_log2;
	u32 start;
};

static const struct shape shapes[] = {
	{ "narrow entries", 5, 0 },
	{ "wide entries", 6, 0 },
	{ "across the doorbell's wrap", 6, BIT(24) - 2 * ENTRIES },
	{ "across the count's wrap", 5, -2 * ENTRIES },
};

KUNIT_ARRAY_PARAM_DESC(shape, shapes, name);

static void count_notice(struct ib_cq *cq, void *rig)
{
	((struct rig *)rig)->notified++;
}

static struct rig *make_rig(struct kunit *test, const struct shape *shape)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	struct fixture *f = test->priv;
	struct hermon_eq *eq = &f->eq;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	eq->entry_log2 = shape->entry_log2;
	eq->entry_skip = BIT(shape->entry_log2) - sizeof(struct hermon_eqe);
	eq->consumed = shape->start;
	eq->doorbell = (void __force __iomem *)&rig->doorbell;

	rig->test = test;
	rig->eq = eq;
	rig->produced = shape->start;
	rig->cq = fixture_cq(test, 1);
	rig->cq->ibcq.comp_handler = count_notice;
	rig->cq->ibcq.cq_context = rig;
	return rig;
}

static void produce(struct rig *rig, u8 type, u32 number)
{
	u32 end = (rig->produced % ENTRIES + 1) << rig->eq->entry_log2;
	struct hermon_eqe *eqe = hermon_ring_at(&rig->eq->ring, end - sizeof(*eqe));

	*eqe = (struct hermon_eqe){
		.type = type,
		.object.number = cpu_to_be32(number),
		.owner = rig->produced / ENTRIES % 2 ? HERMON_EQE_ODD_LAP : 0,
	};
	rig->produced++;
}

static void produce_completions(struct rig *rig, u32 count)
{
	while (count--)
		produce(rig, HERMON_EVENT_COMPLETION, rig->cq->object.number);
}

/* Interrupts for as long as the card would. Returns whether that halted it. */
static bool drain(struct rig *rig)
{
	struct fixture *f = rig->test->priv;

	while (hermon_eq_interrupt(0, rig->eq) == IRQ_HANDLED)
		;
	KUNIT_EXPECT_EQ(rig->test, be32_to_cpu(rig->doorbell),
			BIT(31) | rig->produced % BIT(24));
	flush_work(&f->dev.health.halt_work);
	return f->halted;
}

static void every_entry_is_taken_once_over_many_laps(struct kunit *test)
{
	struct rig *rig = make_rig(test, test->param_value);
	u32 total = 0;

	while (total < 5 * ENTRIES) {
		u32 burst = fixture_random(test, 100);

		produce_completions(rig, burst);
		total += burst;
		KUNIT_ASSERT_FALSE(test, drain(rig));
		KUNIT_ASSERT_EQ(test, rig->notified, total);
	}
	KUNIT_EXPECT_EQ(test, rig->cq->events, total + 1);
}

static void one_interrupt_does_bounded_work(struct kunit *test)
{
	struct rig *rig = make_rig(test, &shapes[0]);

	produce_completions(rig, HERMON_EQ_BUDGET + 1);
	KUNIT_EXPECT_EQ(test, hermon_eq_interrupt(0, rig->eq), IRQ_HANDLED);
	KUNIT_EXPECT_EQ(test, rig->notified, HERMON_EQ_BUDGET);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rig->doorbell), BIT(31) | HERMON_EQ_BUDGET);

	KUNIT_EXPECT_FALSE(test, drain(rig));
	KUNIT_EXPECT_EQ(test, rig->notified, HERMON_EQ_BUDGET + 1);
}

/* Every CQ has fired, and those of one interrupt have fired again. */
static void the_largest_lawful_backlog_is_no_overflow(struct kunit *test)
{
	struct rig *rig = make_rig(test, test->param_value);

	produce_completions(rig, ENTRIES - HERMON_EQ_SPARE + HERMON_EQ_BUDGET);
	KUNIT_EXPECT_FALSE(test, drain(rig));
}

static void a_full_ring_halts_the_card(struct kunit *test)
{
	struct rig *rig = make_rig(test, test->param_value);

	produce_completions(rig, ENTRIES - 1);
	KUNIT_EXPECT_TRUE(test, drain(rig));
}

static void a_ring_that_filled_behind_a_doorbell_halts_the_card(struct kunit *test)
{
	struct rig *rig = make_rig(test, &shapes[0]);

	produce_completions(rig, HERMON_EQ_BUDGET);
	hermon_eq_interrupt(0, rig->eq);
	produce_completions(rig, ENTRIES - 1 - HERMON_EQ_BUDGET);
	KUNIT_EXPECT_TRUE(test, drain(rig));
}

static void wild_entries_are_skipped(struct kunit *test)
{
	struct rig *rig = make_rig(test, &shapes[1]);
	struct fixture *f = test->priv;

	produce_completions(rig, 1);
	produce(rig, HERMON_EVENT_COMPLETION, rig->cq->object.number + 1);
	produce(rig, HERMON_EVENT_COMPLETION, rig->cq->object.number + BIT(16));
	produce(rig, HERMON_EVENT_WQ_FATAL, U32_MAX);
	produce(rig, HERMON_EVENT_PORT_STATE, 0);
	produce(rig, HERMON_EVENT_MANAGEMENT, 3);
	produce(rig, HERMON_EVENT_GPIO, 0);
	produce(rig, U8_MAX, 0);
	produce_completions(rig, 1);

	KUNIT_EXPECT_FALSE(test, drain(rig));
	KUNIT_EXPECT_EQ(test, rig->notified, 2);
	KUNIT_EXPECT_EQ(test, atomic64_read(&f->dev.events.unhandled), 4);
}

static void a_muted_queue_leaves_the_card_alone(struct kunit *test)
{
	struct rig *rig = make_rig(test, &shapes[0]);
	struct fixture *f = test->priv;

	produce_completions(rig, 1);
	hermon_irq_mute(&f->dev);
	KUNIT_EXPECT_EQ(test, hermon_eq_interrupt(0, rig->eq), IRQ_NONE);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rig->doorbell), 0);
	f->dev.epoch = 1;
}

static void interrupt_late(struct work_struct *work)
{
	hermon_eq_interrupt(0, container_of(work, struct rig, interrupt.work)->eq);
}

/* Or else the next CQ with that number would get the event. */
static void destroying_a_cq_waits_out_its_last_event(struct kunit *test)
{
	struct rig *rig = make_rig(test, &shapes[0]);

	produce_completions(rig, 1);
	INIT_DELAYED_WORK(&rig->interrupt, interrupt_late);
	schedule_delayed_work(&rig->interrupt, HZ / 2);
	fixture_free_cq(test, rig->cq);
	KUNIT_EXPECT_EQ(test, READ_ONCE(rig->eq->consumed), 1);
	cancel_delayed_work_sync(&rig->interrupt);
}

static void count_notice_slowly(struct ib_cq *cq, void *rig)
{
	complete(&((struct rig *)rig)->in_handler);
	msleep(500);
	count_notice(cq, rig);
}

/* A creation that fails has no other wait. The interrupt is a thread, so that it can sleep. */
static void forgetting_a_cq_waits_for_its_handler(struct kunit *test)
{
	struct rig *rig = make_rig(test, &shapes[0]);
	int irq = irq_alloc_desc(NUMA_NO_NODE);

	KUNIT_ASSERT_GE(test, irq, 0);
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	KUNIT_ASSERT_EQ(test, request_threaded_irq(irq, NULL, hermon_eq_interrupt, IRQF_ONESHOT,
						   "hermon_test", rig->eq), 0);
	rig->eq->irq = irq;
	rig->cq->ibcq.comp_handler = count_notice_slowly;
	init_completion(&rig->in_handler);
	produce_completions(rig, 1);
	generic_handle_irq_safe(irq);
	KUNIT_EXPECT_TRUE(test, wait_for_completion_timeout(&rig->in_handler, 60 * HZ));

	hermon_eq_forget_cq(rig->eq, rig->cq);
	KUNIT_EXPECT_EQ(test, READ_ONCE(rig->notified), 1);
	free_irq(irq, rig->eq);
	irq_free_desc(irq);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(every_entry_is_taken_once_over_many_laps, shape_gen_params),
	KUNIT_CASE(one_interrupt_does_bounded_work),
	KUNIT_CASE_PARAM(the_largest_lawful_backlog_is_no_overflow, shape_gen_params),
	KUNIT_CASE_PARAM(a_full_ring_halts_the_card, shape_gen_params),
	KUNIT_CASE(a_ring_that_filled_behind_a_doorbell_halts_the_card),
	KUNIT_CASE(wild_entries_are_skipped),
	KUNIT_CASE(a_muted_queue_leaves_the_card_alone),
	KUNIT_CASE(destroying_a_cq_waits_out_its_last_event),
	KUNIT_CASE(forgetting_a_cq_waits_for_its_handler),
	{}
};

static struct kunit_suite hermon_eq_suite = {
	.name = "hermon_eq",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_eq_suite);
