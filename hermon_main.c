// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Life of a card
 *
 * Bringing a card up is one list of steps. Taking it down is the same list
 * backwards, from the end or from the step that failed. Probe and removal go
 * through it, and so do a change of a port's kind, and a devlink reload for which
 * a restart is not enough.
 */

#include <linux/module.h>
#include <linux/pci.h>

#include "hermon_function.h"
#include "hermon_net.h"
#include "hermon_uctx.h"
#include "hermon_verbs.h"
#include "hermon_version.h"

struct workqueue_struct *hermon_wq;
struct workqueue_struct *hermon_health_wq;

/* A step that fails has undone its own part. Undoing cannot fail. */
struct hermon_step {
	const char *what;
	int (*start)(struct hermon_dev *dev);
	void (*stop)(struct hermon_dev *dev);
};

static const struct hermon_step hermon_steps[] = {
	{ "claim the card", hermon_bus_claim, hermon_bus_release },
	{ "reset the card", hermon_bus_start, hermon_bus_stop },
	{ "set up commands", hermon_cmd_init, hermon_cmd_fini },
	{ "identify firmware", hermon_caps_query_fw },
	{ "start firmware", hermon_fw_start, hermon_fw_stop },
	{ "read capabilities", hermon_caps_query },
	{ "choose the ports' kinds", hermon_kinds_choose },
	{ "size the tables", hermon_profile_plan },
	{ "back the tables", hermon_icm_start, hermon_icm_stop },
	{ "start the adapter", hermon_hca_start, hermon_hca_stop },
	{ "query the adapter", hermon_caps_query_running },
	{ "set up object numbers", hermon_pools_init, hermon_pools_fini },
	{ "set up translation", hermon_mtt_init, hermon_mtt_fini },
	{ "set up doorbell records", hermon_records_init, hermon_records_fini },
	{ "map the doorbells", hermon_uars_map, hermon_uars_unmap },
	{ "set up multicast", hermon_mcg_init, hermon_mcg_fini },
	{ "set up management", hermon_mad_start },
	{ "watch for errors", hermon_health_start, hermon_health_stop },
	{ "start interrupts", hermon_irq_start, hermon_irq_stop },
	{ "place QP0 and QP1", hermon_special_qps_start, hermon_special_qps_stop },
	{ "configure the ports", hermon_ports_start, hermon_ports_stop },
	{ "serve events", hermon_events_start, hermon_events_stop },
	{ "identify the node", hermon_mad_identify },
	{ "add the interfaces", hermon_nets_start, hermon_nets_stop },
	{ "register the device", hermon_verbs_register, hermon_verbs_unregister },
	{ "open QP0 and QP1", hermon_mad_open_traps, hermon_mad_close_traps },
	{ "add the sensor", hermon_hwmon_start, hermon_hwmon_stop },
	{ "keep the card running", hermon_restarts_allow, hermon_restarts_forbid },
	/* Last, since it queues work that a failed probe would not wait for */
	{ "show the ports", hermon_kinds_publish, hermon_kinds_withdraw },
};

static void hermon_undo_steps(struct hermon_dev *dev, size_t done)
{
	while (done--)
		if (hermon_steps[done].stop)
			hermon_steps[done].stop(dev);
}

static int hermon_do_steps(struct hermon_dev *dev)
{
	for (size_t done = 0; done < ARRAY_SIZE(hermon_steps); done++) {
		int err = hermon_steps[done].start(dev);

		if (err) {
			hermon_err(dev, "cannot %s: %pe\n", hermon_steps[done].what,
				   ERR_PTR(err));
			hermon_undo_steps(dev, done);
			return err;
		}
	}
	return 0;
}

static int hermon_try_up(struct devlink *devlink, bool avoid_msix)
{
	struct hermon_function *function = devlink_priv(devlink);
	struct hermon_dev *dev;
	int err;

	dev = ib_alloc_device(hermon_dev, ibdev);
	if (!dev)
		return -ENOMEM;

	dev->function = function;
	dev->pdev = function->pdev;
	dev->dma_dev = &dev->pdev->dev;
	dev->cmds.journal = function->journal;
	dev->eqs.avoid_msix = avoid_msix;
	hermon_devlink_read_sizes(devlink, function->sizes);
	memcpy(dev->profile.sizes, function->sizes, sizeof(function->sizes));
	hermon_health_init(dev);
	hermon_events_init(dev);
	hermon_uars_init(dev);
	hermon_ports_init(dev);

	err = hermon_do_steps(dev);
	if (err) {
		ib_dealloc_device(&dev->ibdev);
		return err;
	}

	hermon_info_announce(dev);
	function->dev = dev;
	return 0;
}

static int hermon_up(struct devlink *devlink)
{
	int err = hermon_try_up(devlink, false);

	if (err != HERMON_MSIX_IS_DEAD)
		return err;

	dev_warn(devlink_to_dev(devlink), "MSI-X does not work; trying INTx\n");
	return hermon_try_up(devlink, true);
}

/* A failed reload leaves the function bound, with no device to take down. */
static void hermon_down(struct hermon_function *function)
{
	if (!function->dev)
		return;

	hermon_undo_steps(function->dev, ARRAY_SIZE(hermon_steps));
	ib_dealloc_device(&function->dev->ibdev);
	function->dev = NULL;
}

/* The RDMA core would take a name with a percent sign for a pattern. */
static void hermon_choose_name(struct hermon_function *function)
{
	const char *old = function->dev ? function->dev->ibdev.name : NULL;

	strscpy(function->name, old && !strchr(old, '%') ? old : KBUILD_MODNAME "_%d");
}

static int hermon_up_again(struct hermon_function *function)
{
	int err = hermon_up(priv_to_devlink(function));

	hermon_recovery_note(function, err);
	return err;
}

/* Replaces the RDMA device with a new one of the same name. */
int hermon_remake(struct hermon_function *function)
{
	hermon_choose_name(function);
	hermon_down(function);
	return hermon_up_again(function);
}

/* devlink wants its ports gone, and an interface cannot outlive its port. */
static void hermon_drop_ports(struct hermon_function *function)
{
	const u8 *kinds = function->kinds.kinds;

	if (!function->dev || ((kinds[0] | kinds[1]) & HERMON_KIND_ETHERNET)) {
		hermon_choose_name(function);
		hermon_down(function);
	} else {
		hermon_kinds_withdraw(function->dev);
	}
	hermon_kinds_fini(function);
}

static int hermon_reload_down(struct devlink *devlink, bool netns_change,
			      enum devlink_reload_action action,
			      enum devlink_reload_limit limit,
			      struct netlink_ext_ack *extack)
{
	struct hermon_function *function = devlink_priv(devlink);

	if (netns_change) {
		NL_SET_ERR_MSG_MOD(extack, "use \"rdma dev set netns\" to move the device");
		return -EOPNOTSUPP;
	}
	if (READ_ONCE(function->pauses)) {
		NL_SET_ERR_MSG_MOD(extack, "the PCI core is resetting the card");
		return -EBUSY;
	}

	if (action == DEVLINK_RELOAD_ACTION_DRIVER_REINIT)
		hermon_drop_ports(function);
	return 0;
}

/* Keeps the RDMA device, unless the tables or the firmware have changed. */
static int hermon_reload(struct devlink *devlink)
{
	struct hermon_function *function = devlink_priv(devlink);
	u32 sizes[HERMON_SIZES];

	if (!function->dev)
		return hermon_up_again(function);

	hermon_devlink_read_sizes(devlink, sizes);
	if (memcmp(sizes, function->sizes, sizeof(sizes)) || hermon_kinds_restore(function->dev))
		return hermon_remake(function);

	hermon_halt_as_asked(function->dev, "a reload");
	if (hermon_restart(function->dev) && !READ_ONCE(function->pauses))
		return hermon_remake(function);

	hermon_recovery_note(function, 0);
	return 0;
}

static int hermon_reload_up(struct devlink *devlink, enum devlink_reload_action action,
			    enum devlink_reload_limit limit, u32 *performed,
			    struct netlink_ext_ack *extack)
{
	int err = hermon_reload(devlink);

	*performed = BIT(action);
	if (err)
		NL_SET_ERR_MSG_MOD(extack, "the card did not start: see the kernel log");
	return err;
}

static const struct devlink_ops hermon_devlink_ops = {
	.reload_actions = BIT(DEVLINK_RELOAD_ACTION_DRIVER_REINIT) |
			  BIT(DEVLINK_RELOAD_ACTION_FW_ACTIVATE),
	.reload_down = hermon_reload_down,
	.reload_up = hermon_reload_up,
	.info_get = hermon_info_get,
	HERMON_DEVLINK_PORT_OPS(hermon_port_type_set)
};

static int hermon_enable_function(struct pci_dev *pdev)
{
	dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	dma_set_max_seg_size(&pdev->dev, SZ_1G);

	/* An earlier kernel may have left firmware running on its memory. */
	pci_clear_master(pdev);
	return pcim_enable_device(pdev) ?: pcim_request_all_regions(pdev, KBUILD_MODNAME) ?:
	       pci_save_state(pdev);
}

static int hermon_add_function(struct devlink *devlink)
{
	struct hermon_function *function = devlink_priv(devlink);
	int err;

	err = hermon_devlink_add_params(devlink);
	if (err)
		return err;
	err = hermon_recovery_init(function);
	if (err)
		goto remove_params;

	hermon_kinds_init(function);
	hermon_choose_name(function);
	err = hermon_up(devlink);
	if (err)
		goto end_recovery;

	/* This cannot fail, which matters: a recovery may be waiting for it. */
	return devl_register(devlink);

end_recovery:
	hermon_kinds_fini(function);
	hermon_recovery_fini(function);
remove_params:
	hermon_devlink_remove_params(devlink);
	return err;
}

static void hermon_free_function(struct devlink *devlink)
{
	struct hermon_function *function = devlink_priv(devlink);

	kfree(function->config);
	devlink_free(devlink);
}

static int hermon_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct hermon_function *function;
	struct devlink *devlink;
	int err;

	if (!hermon_cards_include(pdev))
		return -ENODEV;

	err = hermon_enable_function(pdev);
	if (err)
		return err;

	devlink = devlink_alloc(&hermon_devlink_ops, sizeof(*function), &pdev->dev);
	if (!devlink)
		return -ENOMEM;
	function = devlink_priv(devlink);
	function->pdev = pdev;
	function->config = pci_store_saved_state(pdev);
	function->journal = hermon_journal_begin(pdev);
	pci_set_drvdata(pdev, devlink);

	devl_lock(devlink);
	err = function->config ? hermon_add_function(devlink) : -ENOMEM;
	devl_unlock(devlink);
	if (err)
		hermon_free_function(devlink);
	return err;
}

static void hermon_remove(struct pci_dev *pdev)
{
	struct devlink *devlink = pci_get_drvdata(pdev);
	struct hermon_function *function = devlink_priv(devlink);

	hermon_recovery_stop(function);
	devl_lock(devlink);
	devl_unregister(devlink);
	hermon_down(function);
	hermon_kinds_fini(function);
	hermon_recovery_fini(function);
	hermon_devlink_remove_params(devlink);
	devl_unlock(devlink);
	hermon_free_function(devlink);
}

/* Firmware runs out of host memory, which the next kernel will reuse. */
static void hermon_shutdown(struct pci_dev *pdev)
{
	struct devlink *devlink = pci_get_drvdata(pdev);
	struct hermon_function *function = devlink_priv(devlink);

	hermon_recovery_stop(function);
	devl_lock(devlink);
	if (function->dev) {
		hermon_halt_for_shutdown(function->dev);
		hermon_bus_disown(function->dev);
	}
	devl_unlock(devlink);
}

/*
 * Physical functions only. These are not made aliases of the module: udev would
 * then load it at boot, and merely installing it could take cards from mlx4.
 */
static const struct pci_device_id hermon_ids[] = {
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX3_PRO) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX3) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX_EN_5_GEN2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX_EN_GEN2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX_EN_T_GEN2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_CONNECTX_EN) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_EN_GEN2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_EN) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_QDR_GEN2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_DDR_GEN2) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_QDR) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_DDR) },
	{ PCI_VDEVICE(MELLANOX, PCI_DEVICE_ID_MELLANOX_HERMON_SDR) },
	{}
};

static struct pci_driver hermon_driver = {
	.name = KBUILD_MODNAME,
	.id_table = hermon_ids,
	.probe = hermon_probe,
	.remove = hermon_remove,
	.shutdown = hermon_shutdown,
	.err_handler = &hermon_error_handlers,
	.driver.pm = pm_sleep_ptr(&hermon_pm_ops),
};

static int __init hermon_init(void)
{
	const unsigned int flags = WQ_UNBOUND | WQ_MEM_RECLAIM;
	int err = -ENOMEM;

	hermon_wq = alloc_workqueue(KBUILD_MODNAME, flags, 0);
	if (!hermon_wq)
		return err;
	hermon_health_wq = alloc_workqueue(KBUILD_MODNAME "_health", flags, 0);
	if (!hermon_health_wq)
		goto destroy_wq;
	hermon_journals_init();
	err = pci_register_driver(&hermon_driver);
	if (err)
		goto end_journals;
	return 0;

end_journals:
	hermon_journals_fini();
	destroy_workqueue(hermon_health_wq);
destroy_wq:
	destroy_workqueue(hermon_wq);
	return err;
}
module_init(hermon_init);

static void __exit hermon_exit(void)
{
	pci_unregister_driver(&hermon_driver);
	hermon_journals_fini();
	destroy_workqueue(hermon_health_wq);
	destroy_workqueue(hermon_wq);
}
module_exit(hermon_exit);

MODULE_DESCRIPTION("RDMA and Ethernet driver for Mellanox ConnectX, ConnectX-2 and ConnectX-3");
MODULE_VERSION(HERMON_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
