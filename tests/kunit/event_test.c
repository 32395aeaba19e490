// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The events of a kernel's QP, SRQ and CQ, with the test as the card */

#include <linux/delay.h>

#include "fixture.h"

enum kind { QP, SRQ, CQ, KINDS };

struct rig {
	struct hermon_dev *dev;
	struct hermon_object *objects[KINDS];
	void *elements[KINDS];
	struct ib_event heard[2];
	u32 count;
};

struct meaning {
	const char *name;
	u8 type;
	enum kind kind;
	enum ib_event_type event;
};

static const struct meaning meanings[] = {
	{ "path migrated", 0x01, QP, IB_EVENT_PATH_MIG },
	{ "established", 0x02, QP, IB_EVENT_COMM_EST },
	{ "drained", 0x03, QP, IB_EVENT_SQ_DRAINED },
	{ "CQ error", 0x04, CQ, IB_EVENT_CQ_ERR },
	{ "work queue error", 0x05, QP, IB_EVENT_QP_FATAL },
	{ "context error", 0x06, QP, IB_EVENT_QP_FATAL },
	{ "migration failed", 0x07, QP, IB_EVENT_PATH_MIG_ERR },
	{ "invalid request", 0x10, QP, IB_EVENT_QP_REQ_ERR },
	{ "access violation", 0x11, QP, IB_EVENT_QP_ACCESS_ERR },
	{ "SRQ error", 0x12, SRQ, IB_EVENT_SRQ_ERR },
	{ "last WQE", 0x13, QP, IB_EVENT_QP_LAST_WQE_REACHED },
	{ "SRQ limit", 0x14, SRQ, IB_EVENT_SRQ_LIMIT_REACHED },
};

KUNIT_ARRAY_PARAM_DESC(meaning, meanings, name);

static void hear(struct ib_event *event, void *context)
{
	struct rig *rig = context;

	rig->heard[rig->count++ % ARRAY_SIZE(rig->heard)] = *event;
}

static struct rig *make_rig(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	struct hermon_srq *srq = fixture_srq(test, 1, 1);
	struct hermon_cq *cq = fixture_cq(test, 1);
	struct hermon_qp *qp = fixture_qp(test, (struct ib_qp_init_attr){
		.qp_type = IB_QPT_RC,
		.send_cq = &cq->ibcq,
		.recv_cq = &cq->ibcq,
		.srq = &srq->ibsrq,
	});
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	*rig = (struct rig){
		.dev = &f->dev,
		.objects = { &qp->object, &srq->object, &cq->object },
		.elements = { &qp->ibqp, &srq->ibsrq, &cq->ibcq },
	};
	qp->ibqp.event_handler = hear;
	qp->ibqp.qp_context = rig;
	srq->ibsrq.event_handler = hear;
	srq->ibsrq.srq_context = rig;
	cq->ibcq.event_handler = hear;
	cq->ibcq.cq_context = rig;
	return rig;
}

static void raise(struct rig *rig, u8 type, u32 number)
{
	const struct hermon_eqe eqe = { .type = type, .object.number = cpu_to_be32(number) };

	hermon_event_dispatch(rig->dev, &eqe);
}

static u32 events_heard(struct rig *rig)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		flush_work(&rig->objects[kind]->deliver);
	return rig->count;
}

static void an_event_reaches_its_object_alone(struct kunit *test)
{
	const struct meaning *meaning = test->param_value;
	struct rig *rig = make_rig(test);
	u32 number = rig->objects[meaning->kind]->number;

	/* A neighbour, and an earlier owner of the same index */
	raise(rig, meaning->type, number + 1);
	raise(rig, meaning->type, number ^ BIT(22));
	KUNIT_EXPECT_EQ(test, events_heard(rig), 0);

	raise(rig, meaning->type, number);
	KUNIT_ASSERT_EQ(test, events_heard(rig), 1);
	KUNIT_EXPECT_EQ(test, rig->heard[0].event, meaning->event);
	/* The CQ, QP and SRQ pointers share one place. */
	KUNIT_EXPECT_PTR_EQ(test, (void *)rig->heard[0].element.qp,
			    rig->elements[meaning->kind]);
}

/* Consumers free a QP's resources at its last WQE. */
static void an_error_is_heard_before_the_last_wqe(struct kunit *test)
{
	const u8 errors[] = { HERMON_EVENT_WQ_FATAL, HERMON_EVENT_INVALID_REQUEST,
			      HERMON_EVENT_ACCESS_VIOLATION };
	struct rig *rig = make_rig(test);
	struct hermon_object *qp = rig->objects[QP];

	for (int i = 0; i < ARRAY_SIZE(errors); i++) {
		/* So that one delivery finds both */
		disable_work_sync(&qp->deliver);
		raise(rig, errors[i], qp->number);
		enable_work(&qp->deliver);
		raise(rig, HERMON_EVENT_LAST_WQE, qp->number);

		KUNIT_ASSERT_EQ(test, events_heard(rig), 2 * (i + 1));
		KUNIT_EXPECT_EQ(test, rig->heard[1].event, IB_EVENT_QP_LAST_WQE_REACHED);
	}
}

static void only_ports_that_exist_have_events(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (u8 port = 0; port < 4; port++) {
		const struct hermon_eqe eqes[] = {
			{ .type = HERMON_EVENT_PORT_STATE, .subtype = HERMON_PORT_DOWN,
			  .link.port = cpu_to_be32(port << 28) },
			{ .type = HERMON_EVENT_MANAGEMENT, .subtype = HERMON_MANAGEMENT_PKEYS,
			  .management.port = port },
		};

		for (int i = 0; i < ARRAY_SIZE(eqes); i++) {
			hermon_event_dispatch(&f->dev, &eqes[i]);
			KUNIT_EXPECT_EQ(test, atomic64_xchg(&f->dev.events.unhandled, 0),
					port != 1 && port != 2);
		}
	}
}

static void hear_slowly(struct ib_event *event, void *context)
{
	msleep(500);
	hear(event, context);
}

static void destroying_waits_for_a_handler(struct kunit *test)
{
	struct rig *rig = make_rig(test);
	struct hermon_qp *qp = to_hermon_qp(rig->elements[QP]);

	qp->ibqp.event_handler = hear_slowly;
	raise(rig, HERMON_EVENT_ESTABLISHED, qp->object.number);
	while (READ_ONCE(qp->object.pending_events))
		msleep(20);

	fixture_free_qp(test, qp);
	KUNIT_EXPECT_EQ(test, READ_ONCE(rig->count), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(an_event_reaches_its_object_alone, meaning_gen_params),
	KUNIT_CASE(an_error_is_heard_before_the_last_wqe),
	KUNIT_CASE(only_ports_that_exist_have_events),
	KUNIT_CASE(destroying_waits_for_a_handler),
	{}
};

static struct kunit_suite hermon_event_suite = {
	.name = "hermon_event",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_event_suite);
