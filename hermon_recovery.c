// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Recovery
 *
 * Decides when a halted card is restarted. A failure goes to devlink's health
 * reporter, whose settings say whether it is. The PCI core and system sleep
 * pause the function: the card is halted, and restarted when the last pause ends.
 */

#include <linux/rtnetlink.h>
#include <linux/sched/mm.h>

#include "hermon_function.h"
#include "hermon_net.h"

#define HERMON_BUS_ERROR_JIFFIES (30 * HZ)

/* What became of a failure that was reported to devlink */
enum hermon_verdict {
	HERMON_DECLINED,
	HERMON_HANDLED,
	HERMON_NEEDS_BUS_RESET,
};

/* Tells the reporter how a start that it did not ask for has ended. */
void hermon_recovery_note(struct hermon_function *function, int err)
{
	if (function->pauses)
		return;

	if (!err && function->unrecovered)
		devlink_health_reporter_recovery_done(function->reporter);
	function->unrecovered = err;
	devlink_health_reporter_state_update(function->reporter,
					     err ? DEVLINK_HEALTH_REPORTER_STATE_ERROR :
						   DEVLINK_HEALTH_REPORTER_STATE_HEALTHY);
}

/* @context is NULL for "devlink health recover". */
static int hermon_reporter_recover(struct devlink_health_reporter *reporter,
				   void *context, struct netlink_ext_ack *extack)
{
	struct hermon_function *function = devlink_health_reporter_priv(reporter);
	struct hermon_dev *dev = function->dev;
	enum hermon_verdict *verdict = context;
	int err = -ENODEV;

	if (verdict)
		*verdict = HERMON_HANDLED;

	if (verdict && dev && !function->pauses && hermon_bus_needs_reset(dev))
		*verdict = HERMON_NEEDS_BUS_RESET;
	else if (dev)
		err = hermon_restart(dev);

	function->unrecovered = err;
	if (err)
		NL_SET_ERR_MSG_MOD(extack, "the card did not start: see the kernel log");
	return err;
}

static int hermon_reporter_test(struct devlink_health_reporter *reporter,
				struct netlink_ext_ack *extack)
{
	struct hermon_function *function = devlink_health_reporter_priv(reporter);

	if (!function->dev || hermon_is_halted(function->dev)) {
		NL_SET_ERR_MSG_MOD(extack, "the card is not running");
		return -EIO;
	}

	hermon_halt(function->dev, "a test of recovery was asked for");
	return 0;
}

static const struct devlink_health_reporter_ops hermon_reporter_ops = {
	.name = "fw_fatal",
	.recover = hermon_reporter_recover,
	.test = hermon_reporter_test,
	.dump = hermon_reporter_dump,
	.diagnose = hermon_reporter_diagnose,
};

/* Someone else may have restarted the card meanwhile, or given it up. */
static void hermon_recovery_conclude(struct hermon_function *function,
				     enum hermon_verdict verdict)
{
	struct hermon_dev *dev;

	guard(hermon_function)(function);
	dev = function->dev;
	function->unrecovered = true;
	if (!dev || function->pauses)
		return;

	if (!hermon_is_halted(dev))
		hermon_recovery_note(function, 0);
	else if (hermon_is_off(dev))
		return;
	else if (verdict == HERMON_NEEDS_BUS_RESET)
		hermon_recovery_note(function, hermon_restart(dev));
	else
		hermon_leave_off(dev, "devlink's settings forbid a recovery now");
}

static void hermon_recovery_run(struct hermon_function *function)
{
	enum hermon_verdict verdict = HERMON_DECLINED;

	scoped_guard(hermon_function, function) {
		if (!function->dev)
			return;

		guard(mutex)(&function->dev->health.halt_lock);
		guard(mutex)(&function->incident_lock);
		function->incident = function->dev->health.incident;
	}

	devlink_health_report(function->reporter, function->incident.cause, &verdict);

	/* This pauses the function, so it must be done without its lock. */
	if (verdict == HERMON_NEEDS_BUS_RESET && !pci_reset_bus(function->pdev))
		return;
	if (verdict != HERMON_HANDLED)
		hermon_recovery_conclude(function, verdict);
}

static void hermon_recovery_work(struct work_struct *work)
{
	unsigned int noio = memalloc_noio_save();

	hermon_recovery_run(container_of(work, struct hermon_function, recovery));
	memalloc_noio_restore(noio);
}

static struct hermon_function *hermon_function_of(struct pci_dev *pdev)
{
	return devlink_priv(pci_get_drvdata(pdev));
}

static void hermon_pause(struct pci_dev *pdev, enum hermon_pause pause,
			 const char *why)
{
	struct hermon_function *function = hermon_function_of(pdev);

	/* A restart under way then gives up the lock after its present attempt. */
	set_bit(pause, &function->pauses);

	guard(hermon_function)(function);
	if (!function->dev)
		return;

	if (pause == HERMON_PAUSE_BUS_ERROR)
		hermon_halt(function->dev, "%s", why);
	else
		hermon_halt_as_asked(function->dev, why);
}

static void hermon_end_pause(struct pci_dev *pdev, enum hermon_pause pause)
{
	struct hermon_function *function = hermon_function_of(pdev);

	guard(hermon_function)(function);
	clear_bit(pause, &function->pauses);
	if (!function->dev)
		return;

	hermon_bus_distrust(function->dev);
	hermon_recovery_note(function, hermon_restart(function->dev));
}

static void hermon_bus_error_expire(struct work_struct *work)
{
	struct hermon_function *function =
		container_of(work, struct hermon_function, bus_error_timeout.work);

	hermon_end_pause(function->pdev, HERMON_PAUSE_BUS_ERROR);
}

static void hermon_error_resume(struct pci_dev *pdev)
{
	cancel_delayed_work_sync(&hermon_function_of(pdev)->bus_error_timeout);
	hermon_end_pause(pdev, HERMON_PAUSE_BUS_ERROR);
}

/* If its recovery fails, the PCI core calls nothing more. */
static pci_ers_result_t hermon_error_detected(struct pci_dev *pdev,
					      pci_channel_state_t state)
{
	struct delayed_work *timeout = &hermon_function_of(pdev)->bus_error_timeout;
	bool final = state == pci_channel_io_perm_failure;

	cancel_delayed_work_sync(timeout);
	hermon_pause(pdev, HERMON_PAUSE_BUS_ERROR, "PCIe error");
	queue_delayed_work(hermon_health_wq, timeout, final ? 0 : HERMON_BUS_ERROR_JIFFIES);
	return final ? PCI_ERS_RESULT_DISCONNECT : PCI_ERS_RESULT_NEED_RESET;
}

static pci_ers_result_t hermon_slot_reset(struct pci_dev *pdev)
{
	return pci_device_is_present(pdev) ? PCI_ERS_RESULT_RECOVERED :
					     PCI_ERS_RESULT_DISCONNECT;
}

static void hermon_reset_prepare(struct pci_dev *pdev)
{
	hermon_pause(pdev, HERMON_PAUSE_RESET, "a PCI reset");
}

static void hermon_reset_done(struct pci_dev *pdev)
{
	hermon_end_pause(pdev, HERMON_PAUSE_RESET);
}

const struct pci_error_handlers hermon_error_handlers = {
	.error_detected = hermon_error_detected,
	.slot_reset = hermon_slot_reset,
	.resume = hermon_error_resume,
	.reset_prepare = hermon_reset_prepare,
	.reset_done = hermon_reset_done,
};

static void hermon_set_present(struct pci_dev *pdev, bool present)
{
	struct hermon_function *function = hermon_function_of(pdev);

	guard(hermon_function)(function);
	if (function->dev)
		hermon_nets_set_present(function->dev, present);
}

static int hermon_suspend(struct device *device)
{
	/* Other drivers need the RTNL to suspend, so no holder may wait for this card. */
	hermon_set_present(to_pci_dev(device), false);
	rtnl_lock();
	rtnl_unlock();

	hermon_pause(to_pci_dev(device), HERMON_PAUSE_SLEEP, "system sleep");
	return 0;
}

static int hermon_resume(struct device *device)
{
	hermon_end_pause(to_pci_dev(device), HERMON_PAUSE_SLEEP);
	hermon_set_present(to_pci_dev(device), true);
	return 0;
}

DEFINE_SIMPLE_DEV_PM_OPS(hermon_pm_ops, hermon_suspend, hermon_resume);

int hermon_recovery_init(struct hermon_function *function)
{
	mutex_init(&function->incident_lock);
	INIT_WORK(&function->recovery, hermon_recovery_work);
	INIT_DELAYED_WORK(&function->bus_error_timeout, hermon_bus_error_expire);
	function->reporter = devl_health_reporter_create(priv_to_devlink(function),
							 &hermon_reporter_ops, 0,
							 function);
	return PTR_ERR_OR_ZERO(function->reporter);
}

/* Without the devlink lock, which a recovery takes */
void hermon_recovery_stop(struct hermon_function *function)
{
	set_bit(HERMON_PAUSE_REMOVAL, &function->pauses);
	disable_work_sync(&function->recovery);
	disable_delayed_work_sync(&function->sensing);
	disable_delayed_work_sync(&function->bus_error_timeout);
}

void hermon_recovery_fini(struct hermon_function *function)
{
	devl_health_reporter_destroy(function->reporter);
}
