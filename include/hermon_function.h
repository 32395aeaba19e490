/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What outlives a reload: the PCI function, its settings and its recovery. */
#ifndef HERMON_FUNCTION_H
#define HERMON_FUNCTION_H

#include <linux/pci.h>
#include <net/devlink.h>
#include <rdma/ib_verbs.h>

#include "hermon_fw.h"
#include "hermon_health.h"
#include "hermon_journal.h"

/* Why the card must be left halted for now */
enum hermon_pause {
	HERMON_PAUSE_BUS_ERROR,
	HERMON_PAUSE_RESET,
	HERMON_PAUSE_SLEEP,
	HERMON_PAUSE_REMOVAL,
};

/* Each an enum hermon_port_kind, by port. A wish for either means sensing. */
struct hermon_kinds {
	u8 wishes[HERMON_MAX_PORTS];
	u8 kinds[HERMON_MAX_PORTS];
};

/**
 * struct hermon_function - a devlink instance's private data, under its lock
 * @pdev: the PCI function
 * @config: its configuration space, as it was at probe
 * @journal: its commands and answers, which outlive even this
 * @dev: the card; NULL after a reload that failed
 * @sizes: the parameters that @dev was made with
 * @name: for the next RDMA device: a pattern, or the last one's name
 * @kinds: what the ports should be, and are
 * @refused: a wish that waits for the other port's, where the two must match
 * @ports: devlink's
 * @port_count: how many of those are registered
 * @sensing: asks the card what the cables carry
 * @unsensed: bring-up has left that work to do
 * @reporter: devlink's record of its failures
 * @incident_lock: @incident, which devlink may ask for without its own lock
 * @incident: the last of them
 * @recovery: reports one, and has the card restarted
 * @pauses: a bit for each enum hermon_pause that holds; set without the lock
 * @bus_error_timeout: ends that pause, should the PCI core give up in silence
 * @unrecovered: @reporter has counted a failure, and not yet its recovery
 */
struct hermon_function {
	struct pci_dev *pdev;
	struct pci_saved_state *config;
	struct hermon_journal *journal;
	struct hermon_dev *dev;
	u32 sizes[HERMON_SIZES];
	char name[IB_DEVICE_NAME_MAX];
	struct hermon_kinds kinds;
	u8 refused[HERMON_MAX_PORTS];
	struct devlink_port ports[HERMON_MAX_PORTS];
	u8 port_count;
	struct delayed_work sensing;
	bool unsensed;
	struct devlink_health_reporter *reporter;
	struct mutex incident_lock; /* see above */
	struct hermon_incident incident;
	struct work_struct recovery;
	unsigned long pauses;
	struct delayed_work bus_error_timeout;
	bool unrecovered;
};

DEFINE_GUARD(hermon_function, struct hermon_function *,
	     devl_lock(priv_to_devlink(_T)), devl_unlock(priv_to_devlink(_T)))

int hermon_remake(struct hermon_function *function);

bool hermon_cards_include(struct pci_dev *pdev);

int hermon_port_type_set(struct devlink_port *port, enum devlink_port_type type);
void hermon_kinds_init(struct hermon_function *function);
void hermon_kinds_fini(struct hermon_function *function);
int hermon_kinds_choose(struct hermon_dev *dev);
int hermon_kinds_publish(struct hermon_dev *dev);
int hermon_kinds_restore(struct hermon_dev *dev);
void hermon_kinds_withdraw(struct hermon_dev *dev);

int hermon_devlink_add_params(struct devlink *devlink);
void hermon_devlink_remove_params(struct devlink *devlink);
void hermon_devlink_read_sizes(struct devlink *devlink,
			       u32 sizes[HERMON_SIZES]);

void hermon_info_announce(struct hermon_dev *dev);
int hermon_info_get(struct devlink *devlink, struct devlink_info_req *request,
		    struct netlink_ext_ack *extack);

int hermon_reporter_dump(struct devlink_health_reporter *reporter,
			 struct devlink_fmsg *fmsg, void *context,
			 struct netlink_ext_ack *extack);
int hermon_reporter_diagnose(struct devlink_health_reporter *reporter,
			     struct devlink_fmsg *fmsg,
			     struct netlink_ext_ack *extack);

int hermon_recovery_init(struct hermon_function *function);
void hermon_recovery_stop(struct hermon_function *function);
void hermon_recovery_fini(struct hermon_function *function);
void hermon_recovery_note(struct hermon_function *function, int err);

extern const struct pci_error_handlers hermon_error_handlers;
extern const struct dev_pm_ops hermon_pm_ops;

#endif
