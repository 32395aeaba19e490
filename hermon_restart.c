// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Restart
 *
 * Starts a halted card again under the same RDMA device. The card gets back the
 * memory, vectors and numbers that it had, and then the kernel's objects. So a
 * restart depends on no I/O, which may be waiting for this very card.
 *
 * Verbs pass a gate before they issue a command, and leave it once they have
 * noted what the command did. A restart shuts the gate, and so sees each object
 * either before a change or after it. It takes no object's mutex.
 */

#include <linux/delay.h>
#include <linux/sched/mm.h>

#include "hermon_function.h"
#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_rule.h"
#include "hermon_srq.h"
#include "hermon_uctx.h"

#define HERMON_RESTART_ATTEMPTS	3

/* Between attempts on a card that cannot even be reset */
#define HERMON_RETRY_PAUSE_MS	1000

/* Counted from the halt, not from each verb */
#define HERMON_PATIENCE_JIFFIES	(100 * HZ)

/*
 * While a restart is expected, a verb would rather wait than fail. The wait has
 * an end because the caller may hold the RTNL, and Linux 6.1 takes that under
 * devlink's lock, which the restart needs.
 */
static void hermon_await_restart(struct hermon_health *health)
{
	unsigned long waited = jiffies - READ_ONCE(health->failed_at);

	if (waited < HERMON_PATIENCE_JIFFIES)
		wait_for_completion_timeout(&health->settled, HERMON_PATIENCE_JIFFIES - waited);
}

void hermon_gate_enter(struct hermon_dev *dev)
{
	struct hermon_health *health = &dev->health;

	/* Pairs with hermon_health_fail() */
	if (unlikely(smp_load_acquire(&health->failed)))
		hermon_await_restart(health);
	down_read(&health->gate);
}

void hermon_gate_leave(struct hermon_dev *dev)
{
	up_read(&dev->health.gate);
}

/* From here on commands run, but every object is still of an earlier epoch. */
static int hermon_begin_epoch(struct hermon_dev *dev)
{
	int err;

	hermon_health_cancel(dev);
	guard(mutex)(&dev->health.halt_lock);

	/* Again, for an mmap() that the halt could not wait for */
	hermon_uars_revoke(dev);
	err = hermon_bus_restart(dev);
	if (err)
		return err;

	hermon_cmd_restart(dev);
	atomic_set(&dev->events.fw_requests, 0);
	WRITE_ONCE(dev->epoch, dev->epoch + 1);
	return 0;
}

static int hermon_restore_objects(struct hermon_dev *dev)
{
	static const struct {
		enum hermon_pool_id pool;
		int (*restore)(struct hermon_object *object);
	} kinds[] = {
		{ HERMON_POOL_MPT, hermon_mr_restore },
		{ HERMON_POOL_CQ, hermon_cq_restore },
		{ HERMON_POOL_SRQ, hermon_srq_restore },
		{ HERMON_POOL_QP, hermon_qp_restore },
	};
	struct hermon_object *object;
	unsigned long index;

	/* An object can leave its pool meanwhile, but is freed only past the gate. */
	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		xa_for_each(&dev->pools[kinds[i].pool].objects, index, object) {
			int err = kinds[i].restore(object);

			if (err)
				return err;
			cond_resched();
		}
	}
	return 0;
}

static int hermon_reopen(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
	if (hermon_is_halted(dev))
		return -EIO;

	WRITE_ONCE(dev->health.failed, false);
	complete_all(&dev->health.settled);
	return 0;
}

/* In the order of the first bring-up. A halt undoes any number of them. */
static const struct {
	const char *what;
	int (*run)(struct hermon_dev *dev);
} hermon_restart_steps[] = {
	{ "reset the card", hermon_begin_epoch },
	{ "identify firmware", hermon_caps_confirm_fw },
	{ "start firmware", hermon_fw_restart },
	{ "read capabilities", hermon_caps_confirm },
	{ "back the tables", hermon_icm_restart },
	{ "start the adapter", hermon_hca_start },
	{ "back the objects", hermon_icm_restore },
	{ "set up management", hermon_mad_restart },
	{ "watch for errors", hermon_health_watch_again },
	{ "start interrupts", hermon_irq_restart },
	{ "place QP0 and QP1", hermon_special_qps_start },
	{ "configure the ports", hermon_ports_restart },
	{ "restore the objects", hermon_restore_objects },
	{ "restore multicast", hermon_mcg_restore },
	{ "restore the rules", hermon_rules_restore },
	{ "keep the card running", hermon_reopen },
};

static int hermon_try_restart(struct hermon_dev *dev)
{
	guard(rwsem_write)(&dev->health.gate);
	for (int i = 0; i < ARRAY_SIZE(hermon_restart_steps); i++) {
		int err = hermon_restart_steps[i].run(dev);

		if (err) {
			hermon_err(dev, "cannot %s: %pe\n",
				   hermon_restart_steps[i].what, ERR_PTR(err));
			hermon_halt(dev, "the restart failed");
			return err;
		}
	}
	return 0;
}

void hermon_leave_off(struct hermon_dev *dev, const char *why)
{
	hermon_err(dev, "%s; the card stays off until \"devlink dev reload pci/%s\"\n",
		   why, pci_name(dev->pdev));
	complete_all(&dev->health.settled);
	hermon_events_report_change(dev);
}

/* Halted, with no restart to come */
bool hermon_is_off(struct hermon_dev *dev)
{
	return hermon_is_halted(dev) && completion_done(&dev->health.settled);
}

static int hermon_keep_trying(struct hermon_dev *dev)
{
	for (int attempt = 1;; attempt++) {
		int err;

		if (READ_ONCE(dev->function->pauses))
			return -EBUSY;

		err = hermon_try_restart(dev);
		if (!err)
			return 0;
		if (err == HERMON_FIRMWARE_CHANGED) {
			hermon_leave_off(dev, "firmware or its settings have changed");
			return err;
		}
		if (attempt == HERMON_RESTART_ATTEMPTS) {
			hermon_leave_off(dev, __stringify(HERMON_RESTART_ATTEMPTS)
					      " restarts in a row have failed");
			return err;
		}
		if (dev->health.reset_status)
			msleep(HERMON_RETRY_PAUSE_MS);
	}
}

/**
 * hermon_restart() - start the card again, if it is halted
 * @dev: the card
 *
 * Context: Under the devlink lock. Sleeps for seconds.
 * Return: 0; -EBUSY if the function is paused, and whoever ends the pause will
 * try again; or the errno with which the card was left off.
 */
int hermon_restart(struct hermon_dev *dev)
{
	unsigned int noio;
	int err;

	if (!hermon_is_halted(dev))
		return 0;

	noio = memalloc_noio_save();
	err = hermon_keep_trying(dev);
	memalloc_noio_restore(noio);
	if (err)
		return err;

	hermon_events_report_restart(dev);
	hermon_info(dev, "%s is running again\n", dev_name(&dev->ibdev.dev));
	return 0;
}

/* A card that fails before this has nothing worth keeping: its probe fails. */
int hermon_restarts_allow(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
	if (hermon_is_halted(dev))
		return -EIO;

	WRITE_ONCE(dev->health.recovery, &dev->function->recovery);
	return 0;
}

void hermon_restarts_forbid(struct hermon_dev *dev)
{
	guard(mutex)(&dev->health.halt_lock);
	WRITE_ONCE(dev->health.recovery, NULL);
	complete_all(&dev->health.settled);
}
