// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Asynchronous events
 *
 * Turns the card's events into the RDMA core's. A table says how each type is
 * handled, and so which types the card is asked for. The handlers run in the
 * interrupt. They trust no number in an event, and leave whatever sleeps to an
 * object's own work item or to the chores.
 */

#include <linux/bitfield.h>

#include "hermon_net.h"

/**
 * struct hermon_event_rule - what to do with one type of event
 * @name: for messages
 * @handle: returns false if the event meant nothing; may be NULL for that
 * @pool: for an object's event, the kind of object
 * @meaning: and what the event is called in verbs
 */
struct hermon_event_rule {
	const char *name;
	bool (*handle)(struct hermon_dev *dev, const struct hermon_eqe *eqe,
		       const struct hermon_event_rule *rule);
	enum hermon_pool_id pool;
	enum ib_event_type meaning;
};

/* Tells the RDMA core of a port's event, or with port 0 of the device's. */
void hermon_event_report(struct hermon_dev *dev, enum ib_event_type type,
			 u32 port_num)
{
	const struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = port_num,
		.event = type,
	};

	guard(rcu)();
	if (READ_ONCE(dev->events.reporting))
		ib_dispatch_event(&event);
}

void hermon_events_set_reporting(struct hermon_dev *dev, bool reporting)
{
	WRITE_ONCE(dev->events.reporting, reporting);
	if (!reporting)
		synchronize_rcu();
}

static void hermon_event_do_chores(struct work_struct *work)
{
	struct hermon_dev *dev =
		container_of(work, struct hermon_dev, events.chores);
	struct hermon_events *events = &dev->events;
	int requests;
	u32 epoch;

	for (u32 port_num = 1; port_num <= dev->caps.ports; port_num++)
		if (test_and_clear_bit(port_num, &events->stale_lanes))
			hermon_port_read_lanes(hermon_port(dev, port_num));

	scoped_guard(hermon_gate, dev) {
		epoch = hermon_live_epoch(dev);
		requests = atomic_xchg(&events->fw_requests, 0);
	}
	while (requests--)
		hermon_mcg_serve_firmware(dev, epoch);
}

static void hermon_event_refresh_lanes(struct hermon_dev *dev, u32 port_num)
{
	set_bit(port_num, &dev->events.stale_lanes);
	queue_work(hermon_wq, &dev->events.chores);
}

/* For the interfaces, whose queues come and go with the card */
void hermon_events_report_change(struct hermon_dev *dev)
{
	for (int i = 0; i < dev->caps.ports; i++)
		hermon_net_notify(&dev->ports[i]);
}

static void hermon_event_sense_later(struct hermon_dev *dev)
{
	struct delayed_work *sensing = READ_ONCE(dev->events.sensing);

	if (sensing)
		queue_delayed_work(system_freezable_wq, sensing, HERMON_SENSE_JIFFIES);
}

void hermon_events_report_halt(struct hermon_dev *dev)
{
	hermon_events_report_change(dev);
	hermon_event_report(dev, IB_EVENT_DEVICE_FATAL, 0);
	for (u32 port_num = 1; port_num <= dev->caps.ports; port_num++)
		hermon_event_report(dev, IB_EVENT_PORT_ERR, port_num);
}

/* The ports have their default tables, until the subnet manager finds them. */
void hermon_events_report_restart(struct hermon_dev *dev)
{
	hermon_events_report_change(dev);
	for (u32 port_num = 1; port_num <= dev->caps.ports; port_num++) {
		if (!hermon_port_is_ib(hermon_port(dev, port_num)))
			continue;

		hermon_port_forget_tables(hermon_port(dev, port_num));
		hermon_event_refresh_lanes(dev, port_num);
		hermon_event_report(dev, IB_EVENT_PKEY_CHANGE, port_num);
		hermon_event_report(dev, IB_EVENT_GID_CHANGE, port_num);
	}
}

static bool hermon_on_command(struct hermon_dev *dev,
			      const struct hermon_eqe *eqe,
			      const struct hermon_event_rule *rule)
{
	u64 result = (u64)be32_to_cpu(eqe->command.result_high) << 32 |
		     be32_to_cpu(eqe->command.result_low);

	return hermon_cmd_complete(&dev->cmds, be16_to_cpu(eqe->command.token),
				   eqe->command.status, result);
}

/* An event can outlive its object, so it is no fault to find none. */
static bool hermon_on_object(struct hermon_dev *dev,
			     const struct hermon_eqe *eqe,
			     const struct hermon_event_rule *rule)
{
	u32 number = be32_get_bits(eqe->object.number, HERMON_NUMBER_MASK);
	struct hermon_object *object;

	object = hermon_pool_find(&dev->pools[rule->pool], number);
	if (object)
		hermon_object_raise(object, rule->meaning);
	return true;
}

static bool hermon_on_cq_error(struct hermon_dev *dev,
			       const struct hermon_eqe *eqe,
			       const struct hermon_event_rule *rule)
{
	hermon_warn(dev, "CQ %#x: %s\n",
		    be32_get_bits(eqe->object.number, HERMON_NUMBER_MASK),
		    eqe->object.syndrome == HERMON_CQ_ERROR_OVERRUN ?
			    "overrun" :
			    "the card cannot write to it");
	return hermon_on_object(dev, eqe, rule);
}

static bool hermon_on_port_state(struct hermon_dev *dev,
				 const struct hermon_eqe *eqe,
				 const struct hermon_event_rule *rule)
{
	u32 port_num = be32_get_bits(eqe->link.port, HERMON_EQE_PORT);
	bool active = eqe->subtype == HERMON_PORT_ACTIVE;
	struct hermon_port *port;

	if (!hermon_port_exists(dev, port_num) || (!active && eqe->subtype != HERMON_PORT_DOWN))
		return false;

	port = hermon_port(dev, port_num);
	WRITE_ONCE(port->active, active);
	if (!active)
		hermon_event_sense_later(dev);
	if (!hermon_port_is_ib(port)) {
		hermon_net_notify(port);
		return true;
	}

	/* Firmware that keeps SMPs to itself may not say when these change. */
	if (active)
		hermon_event_refresh_lanes(dev, port_num);
	hermon_event_report(dev, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR, port_num);
	return true;
}

static void hermon_on_port_info(struct hermon_dev *dev, u32 port_num,
				u32 changes)
{
	if (changes & HERMON_CHANGED_LID)
		hermon_event_report(dev, IB_EVENT_LID_CHANGE, port_num);
	if (changes & HERMON_CHANGED_GID_PREFIX)
		hermon_event_report(dev, IB_EVENT_GID_CHANGE, port_num);
	if (changes & HERMON_CHANGED_REREGISTER)
		hermon_event_report(dev, IB_EVENT_CLIENT_REREGISTER, port_num);
}

static bool hermon_on_management(struct hermon_dev *dev,
				 const struct hermon_eqe *eqe,
				 const struct hermon_event_rule *rule)
{
	u32 port_num = eqe->management.port;

	if (!hermon_port_exists(dev, port_num))
		return false;

	hermon_port_forget_tables(hermon_port(dev, port_num));
	switch (eqe->subtype) {
	case HERMON_MANAGEMENT_PORT_INFO:
		hermon_on_port_info(dev, port_num,
				    be32_to_cpu(eqe->management.changes));
		return true;
	case HERMON_MANAGEMENT_GUIDS:
		hermon_event_report(dev, IB_EVENT_GID_CHANGE, port_num);
		return true;
	case HERMON_MANAGEMENT_PKEYS:
		hermon_event_report(dev, IB_EVENT_PKEY_CHANGE, port_num);
		return true;
	case HERMON_MANAGEMENT_SL_TO_VL:
		hermon_event_refresh_lanes(dev, port_num);
		return true;
	default:
		return false;
	}
}

static bool hermon_on_fw_request(struct hermon_dev *dev,
				 const struct hermon_eqe *eqe,
				 const struct hermon_event_rule *rule)
{
	atomic_inc(&dev->events.fw_requests);
	queue_work(hermon_wq, &dev->events.chores);
	return true;
}

static bool hermon_on_temperature(struct hermon_dev *dev,
				  const struct hermon_eqe *eqe,
				  const struct hermon_event_rule *rule)
{
	if (eqe->subtype)
		return false;

	hermon_warn(dev, "the card is at %u C, over its limit of %u C\n",
		    be16_to_cpu(eqe->temperature.celsius),
		    be16_to_cpu(eqe->temperature.limit_celsius));
	return true;
}

static bool hermon_on_cable(struct hermon_dev *dev,
			    const struct hermon_eqe *eqe,
			    const struct hermon_event_rule *rule)
{
	hermon_warn(dev, "port %u has %s cable\n", eqe->management.port,
		    eqe->subtype == HERMON_CABLE_BAD ? "a bad" :
						       "an unsupported");
	return true;
}

static bool hermon_on_fatal(struct hermon_dev *dev,
			    const struct hermon_eqe *eqe,
			    const struct hermon_event_rule *rule)
{
	hermon_halt_soon(dev, rule->name);
	return true;
}

#define HERMON_QP_RULE(name, meaning) \
	{ name, hermon_on_object, HERMON_POOL_QP, meaning }
#define HERMON_SRQ_RULE(name, meaning) \
	{ name, hermon_on_object, HERMON_POOL_SRQ, meaning }

static const struct hermon_event_rule hermon_event_rules[HERMON_EVENT_TYPES] = {
	[HERMON_EVENT_COMMAND] = { "command completion", hermon_on_command },

	[HERMON_EVENT_PATH_MIGRATED] =
		HERMON_QP_RULE("path migrated", IB_EVENT_PATH_MIG),
	[HERMON_EVENT_MIGRATION_FAILED] =
		HERMON_QP_RULE("migration failed", IB_EVENT_PATH_MIG_ERR),
	[HERMON_EVENT_ESTABLISHED] =
		HERMON_QP_RULE("established", IB_EVENT_COMM_EST),
	[HERMON_EVENT_SQ_DRAINED] =
		HERMON_QP_RULE("SQ drained", IB_EVENT_SQ_DRAINED),
	[HERMON_EVENT_WQ_FATAL] =
		HERMON_QP_RULE("work queue error", IB_EVENT_QP_FATAL),
	[HERMON_EVENT_QPC_FATAL] =
		HERMON_QP_RULE("QP context error", IB_EVENT_QP_FATAL),
	[HERMON_EVENT_INVALID_REQUEST] =
		HERMON_QP_RULE("invalid request", IB_EVENT_QP_REQ_ERR),
	[HERMON_EVENT_ACCESS_VIOLATION] =
		HERMON_QP_RULE("access violation", IB_EVENT_QP_ACCESS_ERR),
	[HERMON_EVENT_LAST_WQE] =
		HERMON_QP_RULE("last WQE", IB_EVENT_QP_LAST_WQE_REACHED),
	[HERMON_EVENT_SRQ_FATAL] =
		HERMON_SRQ_RULE("SRQ error", IB_EVENT_SRQ_ERR),
	[HERMON_EVENT_SRQ_LIMIT] =
		HERMON_SRQ_RULE("SRQ limit", IB_EVENT_SRQ_LIMIT_REACHED),
	[HERMON_EVENT_CQ_ERROR] = { "CQ error", hermon_on_cq_error,
				    HERMON_POOL_CQ, IB_EVENT_CQ_ERR },

	[HERMON_EVENT_PORT_STATE] = { "port state", hermon_on_port_state },
	[HERMON_EVENT_MANAGEMENT] = { "port management", hermon_on_management },
	[HERMON_EVENT_CABLE] = { "cable", hermon_on_cable },
	[HERMON_EVENT_FW_REQUEST] = { "firmware request", hermon_on_fw_request },
	[HERMON_EVENT_TEMPERATURE] = { "temperature", hermon_on_temperature },
	[HERMON_EVENT_CARD_FATAL] = { "firmware reported a catastrophic error",
				      hermon_on_fatal },
	[HERMON_EVENT_EQ_OVERFLOW] = { "an event queue overflowed",
				       hermon_on_fatal },

	[HERMON_EVENT_ECC] = { "ECC" },
	[HERMON_EVENT_FEXCH] = { "FEXCH" },
	[HERMON_EVENT_GPIO] = { "GPIO" },
	[HERMON_EVENT_SPOOF] = { "spoof check" },
};

u64 hermon_event_mask(const struct hermon_dev *dev)
{
	u64 mask = 0;

	for (int type = 0; type < HERMON_EVENT_TYPES; type++)
		if (hermon_event_rules[type].name)
			mask |= BIT_ULL(type);

	if (!(dev->caps.flags & HERMON_CAP_MANAGEMENT_EVENTS))
		mask &= ~BIT_ULL(HERMON_EVENT_MANAGEMENT);
	if (!(dev->caps.report_flags & HERMON_CAP_REPORT_CABLE_EVENTS))
		mask &= ~BIT_ULL(HERMON_EVENT_CABLE);
	return mask;
}

/* Every event but a completion comes here, from its EQ's interrupt. */
void hermon_event_dispatch(struct hermon_dev *dev, const struct hermon_eqe *eqe)
{
	static const struct hermon_event_rule unknown;
	const struct hermon_event_rule *rule = &unknown;
	u8 type = READ_ONCE(eqe->type);

	if (type < HERMON_EVENT_TYPES)
		rule = &hermon_event_rules[type];
	if (rule->handle && rule->handle(dev, eqe, rule))
		return;

	atomic64_inc(&dev->events.unhandled);
	hermon_warn(dev, "ignoring %s event 0x%02x, subtype 0x%02x: %*phN\n",
		    rule->name ?: "unknown", type, eqe->subtype,
		    (int)sizeof(eqe->words), eqe->words);
}

/* Chores wait while the command interface changes its mode. */
void hermon_events_init(struct hermon_dev *dev)
{
	INIT_WORK(&dev->events.chores, hermon_event_do_chores);
	disable_work(&dev->events.chores);
}

int hermon_events_start(struct hermon_dev *dev)
{
	enable_and_queue_work(hermon_wq, &dev->events.chores);
	return 0;
}

void hermon_events_stop(struct hermon_dev *dev)
{
	disable_work_sync(&dev->events.chores);
}
