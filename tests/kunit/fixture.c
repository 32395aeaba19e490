// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <kunit/device.h>
#include <kunit/static_stub.h>
#include <kunit/test-bug.h>

#include "fixture.h"

/* Nothing has this number, so waiting for its handler returns at once. */
#define NO_SUCH_IRQ INT_MAX

static int fixture_run_command(struct hermon_dev *dev, struct hermon_cmd *cmd)
{
	struct fixture *f = container_of(dev, struct fixture, dev);
	const struct hermon_map_entry *entries = cmd->in.data;

	if (++f->commands == f->failing_command)
		return -EIO;

	if (cmd->opcode == HERMON_OP_UNMAP_ICM)
		f->icm_pages -= cmd->in_modifier;
	for (u32 i = 0; cmd->opcode == HERMON_OP_MAP_ICM && i < cmd->in_modifier; i++)
		f->icm_pages += BIT(be64_to_cpu(entries[i].bus_address_pages_log2) %
				    HERMON_PAGE_BYTES);

	if (f->on_command)
		f->on_command(kunit_get_current_test(), cmd);
	return 0;
}

static void fixture_note_halt(struct work_struct *work)
{
	container_of(work, struct fixture, dev.health.halt_work)->halted = true;
}

void fixture_fill_caps(struct hermon_caps *caps)
{
	*caps = (struct hermon_caps){
		.prefilled_cqs = true,
		.qps = { 64, BIT(24) },
		.srqs = { 64, BIT(24) },
		.cqs = { 128, BIT(24) },
		.eqs = { 8, 128 },
		.mpts = { 256, BIT(24) },
		.pds = { 4, BIT(15) },
		.reserved_mtts = 64,
		.groups = BIT(23),
		.icm_bytes = BIT_ULL(52),
		.entry_bytes = {
			[HERMON_TABLE_QP_CMPT ... HERMON_TABLE_EQ_CMPT] = 64,
			[HERMON_TABLE_QPC] = 256,
			[HERMON_TABLE_AUXC] = 1,
			[HERMON_TABLE_ALTC] = 64,
			[HERMON_TABLE_RDMARC] = 32,
			[HERMON_TABLE_SRQC ... HERMON_TABLE_EQC] = 128,
			[HERMON_TABLE_DMPT] = 64,
			[HERMON_TABLE_MTT] = 8,
			[HERMON_TABLE_MCG] = 1024,
		},
		.qp_wqes = 16384,
		.srq_wqes = 16384,
		.cqes = BIT(22),
		.send_sges = 62,
		.recv_sges = 32,
		.send_wqe_bytes = 1008,
		.responder_depth = 16,
		.uar_bytes = SZ_4M,
		.cqe_log2 = 6,
		.eqe_log2 = 6,
		.ports = 2,
	};
}

static void fixture_stop(void *data)
{
	struct fixture *f = data;

	flush_work(&f->dev.health.halt_work);
	hermon_eq_free(&f->eq);
	hermon_records_fini(&f->dev);
	hermon_mtt_fini(&f->dev);
	hermon_pools_fini(&f->dev);
	hermon_icm_stop(&f->dev);
}

int fixture_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	struct hermon_dev *dev;

	KUNIT_ASSERT_NOT_NULL(test, f);
	test->priv = f;
	dev = &f->dev;
	prandom_seed_state(&f->random, 0x15b3);
	kunit_activate_static_stub(test, hermon_cmd_run, fixture_run_command);

	dev->dma_dev = kunit_device_register(test, "hermon_test");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev->dma_dev);
	KUNIT_ASSERT_EQ(test, dma_coerce_mask_and_coherent(dev->dma_dev, U64_MAX), 0);

	hermon_ports_init(dev);
	for (int i = 0; i < HERMON_MAX_PORTS; i++)
		dev->ports[i].kind = HERMON_KIND_INFINIBAND;
	hermon_health_init(dev);
	INIT_WORK(&dev->health.halt_work, fixture_note_halt);
	dev->uars.kernel = (void __force __iomem *)f->uar;
	f->pd.ibpd.device = &dev->ibdev;
	f->eq.live = true;
	f->eq.irq = NO_SUCH_IRQ;
	mutex_init(&dev->eqs.lock);
	dev->eqs.async.irq = NO_SUCH_IRQ;
	dev->eqs.completion = &f->eq;
	dev->eqs.completion_count = 1;

	fixture_fill_caps(&dev->caps);
	hermon_profile_defaults(dev->profile.sizes);
	KUNIT_ASSERT_EQ(test, hermon_profile_plan(dev), 0);
	KUNIT_ASSERT_EQ(test, hermon_icm_start(dev), 0);
	KUNIT_ASSERT_EQ(test, hermon_pools_init(dev), 0);
	KUNIT_ASSERT_EQ(test, hermon_mtt_init(dev), 0);
	KUNIT_ASSERT_EQ(test, hermon_records_init(dev), 0);
	KUNIT_ASSERT_EQ(test, hermon_eq_alloc(dev, &f->eq, FIXTURE_EQ_ENTRIES), 0);
	hermon_ring_fill(&f->eq.ring, 0xff);
	return kunit_add_action_or_reset(test, fixture_stop, f);
}

void fixture_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->failing_command = 0;
	f->on_command = NULL;
}

u32 fixture_random(struct kunit *test, u32 bound)
{
	struct fixture *f = test->priv;

	return prandom_u32_state(&f->random) % bound;
}

static void fixture_destroy_cq(void *cq)
{
	hermon_destroy_cq(cq, NULL);
}

static void fixture_destroy_srq(void *srq)
{
	hermon_destroy_srq(srq, NULL);
}

static void fixture_destroy_qp(void *qp)
{
	hermon_destroy_qp(qp, NULL);
}

struct hermon_cq *fixture_cq(struct kunit *test, int cqe)
{
	struct hermon_cq *cq = kunit_kzalloc(test, sizeof(*cq), GFP_KERNEL);
	const struct ib_cq_init_attr attr = { .cqe = cqe };
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, cq);
	cq->ibcq.device = &f->dev.ibdev;
	KUNIT_ASSERT_EQ(test, hermon_create_cq(&cq->ibcq, &attr, NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, fixture_destroy_cq, cq), 0);
	return cq;
}

struct hermon_srq *fixture_srq(struct kunit *test, u32 max_wr, u32 max_sge)
{
	struct hermon_srq *srq = kunit_kzalloc(test, sizeof(*srq), GFP_KERNEL);
	struct ib_srq_init_attr init = { .attr = { max_wr, max_sge } };
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, srq);
	srq->ibsrq.device = &f->dev.ibdev;
	srq->ibsrq.pd = &f->pd.ibpd;
	KUNIT_ASSERT_EQ(test, hermon_create_srq(&srq->ibsrq, &init, NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, fixture_destroy_srq, srq), 0);
	return srq;
}

struct hermon_qp *fixture_qp(struct kunit *test, struct ib_qp_init_attr init)
{
	struct hermon_qp *qp = kunit_kzalloc(test, sizeof(*qp), GFP_KERNEL);
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, qp);
	qp->ibqp.device = &f->dev.ibdev;
	qp->ibqp.pd = &f->pd.ibpd;
	qp->ibqp.qp_type = init.qp_type;
	KUNIT_ASSERT_EQ(test, hermon_create_qp(&qp->ibqp, &init, NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, fixture_destroy_qp, qp), 0);
	return qp;
}

void fixture_free_cq(struct kunit *test, struct hermon_cq *cq)
{
	kunit_release_action(test, fixture_destroy_cq, cq);
	kunit_kfree(test, cq);
}

void fixture_free_qp(struct kunit *test, struct hermon_qp *qp)
{
	kunit_release_action(test, fixture_destroy_qp, qp);
	kunit_kfree(test, qp);
}
