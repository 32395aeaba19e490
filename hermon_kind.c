// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Kinds of port
 *
 * Whether each port runs InfiniBand or Ethernet: as the administrator wishes, or
 * else as firmware senses on the cable. A port keeps its kind for the life of an
 * RDMA device, so a change makes a new device. All of this is under devlink's lock.
 */

#include <linux/moduleparam.h>

#include "hermon.h"
#include "hermon_function.h"

static const char *const hermon_wish_names[] = {
	[HERMON_KIND_NONE] = "default",
	[HERMON_KIND_INFINIBAND] = "ib",
	[HERMON_KIND_ETHERNET] = "eth",
	[HERMON_KIND_EITHER] = "auto",
};

static u8 hermon_first_wishes[HERMON_MAX_PORTS];

static int hermon_wishes_parse(const char *value, const struct kernel_param *param)
{
	char text[32], *rest = text;
	u8 wishes[HERMON_MAX_PORTS];
	int wish = -EINVAL;

	if (strscpy(text, value) < 0)
		return -EINVAL;
	string_lower(text, text);

	/* One word stands for both ports. */
	for (int i = 0; i < HERMON_MAX_PORTS; i++) {
		if (rest)
			wish = sysfs_match_string(hermon_wish_names, strim(strsep(&rest, ",")));
		if (wish < 0)
			return wish;
		wishes[i] = wish;
	}
	if (rest)
		return -EINVAL;

	memcpy(hermon_first_wishes, wishes, sizeof(wishes));
	return 0;
}

static int hermon_wishes_show(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s,%s\n", hermon_wish_names[hermon_first_wishes[0]],
			  hermon_wish_names[hermon_first_wishes[1]]);
}

static const struct kernel_param_ops hermon_wishes_ops = {
	.set = hermon_wishes_parse,
	.get = hermon_wishes_show,
};

module_param_cb(port_type, &hermon_wishes_ops, NULL, 0644);
MODULE_PARM_DESC(port_type, "ib, eth, auto or default, or one for each port, as in ib,eth");

static bool hermon_is_one_kind(u64 kind)
{
	return kind == HERMON_KIND_INFINIBAND || kind == HERMON_KIND_ETHERNET;
}

/* Cards before ConnectX-3 can all sense, and keep no setting that would forbid it. */
static bool hermon_port_senses(const struct hermon_dev *dev, u8 wish, int i)
{
	bool old = dev->pdev->device != PCI_DEVICE_ID_MELLANOX_CONNECTX3 &&
		   dev->pdev->device != PCI_DEVICE_ID_MELLANOX_CONNECTX3_PRO;
	const struct hermon_port_caps *port = &dev->caps.port[i];

	if (port->kinds != HERMON_KIND_EITHER || !(dev->caps.flags & HERMON_CAP_MIXED_PORTS) ||
	    !(old || (dev->caps.flags & HERMON_CAP_SENSE)))
		return false;
	return wish == HERMON_KIND_EITHER || (!wish && (old || port->suggests_sensing));
}

/*
 * Returns whether to ask again. An Ethernet port that nobody opens has no link,
 * and so no event to say that its cable has changed.
 */
static bool hermon_kinds_sense(struct hermon_dev *dev, struct hermon_kinds *kinds)
{
	bool again = false;

	guard(hermon_gate_now)(&dev->health);
	for (int i = 0; i < dev->caps.ports; i++) {
		struct hermon_cmd sense = { .opcode = HERMON_OP_SENSE_PORT, .in_modifier = i + 1 };

		if (!hermon_port_senses(dev, kinds->wishes[i], i) ||
		    READ_ONCE(dev->ports[i].active))
			continue;

		if (hermon_cmd_run(dev, &sense)) {
			again |= hermon_is_halted(dev);
			continue;
		}
		if (hermon_is_one_kind(sense.result))
			kinds->kinds[i] = sense.result;
		again |= sense.result != HERMON_KIND_INFINIBAND;
	}
	return again;
}

/* For wishes that each port offers. Returns false if they do not go together. */
static bool hermon_kinds_settle(const struct hermon_caps *caps, struct hermon_kinds *kinds)
{
	u8 *kind = kinds->kinds;

	for (int i = 0; i < caps->ports; i++) {
		const struct hermon_port_caps *port = &caps->port[i];

		if (hermon_is_one_kind(kinds->wishes[i]))
			kind[i] = kinds->wishes[i];
		else if (port->kinds != HERMON_KIND_EITHER)
			kind[i] = port->kinds;
		else if (!kind[i])
			kind[i] = port->suggested_kind;
	}

	return (caps->flags & HERMON_CAP_MIXED_PORTS) || (kind[0] | kind[1]) != HERMON_KIND_EITHER;
}

static bool hermon_wish_is_offered(struct hermon_dev *dev, int i, u8 wish)
{
	if (!wish || (dev->caps.port[i].kinds & wish))
		return true;

	hermon_err(dev, "port %d cannot be %s: the card or its firmware settings rule that out\n",
		   i + 1, hermon_wish_names[wish]);
	return false;
}

static struct hermon_function *hermon_port_function(struct devlink_port *port)
{
	return devlink_priv(port->devlink);
}

static void hermon_sense_later(struct hermon_function *function)
{
	queue_delayed_work(system_freezable_wq, &function->sensing, HERMON_SENSE_JIFFIES);
}

/* If the card does not start with the new kinds, it goes back to the old for good. */
static int hermon_kinds_apply(struct hermon_function *function, struct hermon_kinds *kinds)
{
	struct hermon_kinds old = function->kinds;
	int err;

	function->kinds = *kinds;
	if (!memcmp(kinds->kinds, old.kinds, sizeof(old.kinds)))
		return 0;

	err = hermon_remake(function);
	if (!err)
		return 0;

	memcpy(old.wishes, old.kinds, sizeof(old.wishes));
	function->kinds = old;
	hermon_remake(function);
	return err;
}

/* Where the ports must match, the second of two requests changes both. */
static bool hermon_kinds_agree(struct hermon_function *function, struct hermon_kinds *kinds,
			       int i)
{
	const struct hermon_caps *caps = &function->dev->caps;
	u8 wish = kinds->wishes[i];

	if (hermon_is_one_kind(wish) && function->refused[!i] == wish)
		kinds->wishes[!i] = wish;
	memset(function->refused, 0, sizeof(function->refused));
	if (hermon_kinds_settle(caps, kinds))
		return true;

	function->refused[i] = wish;
	hermon_err(function->dev, "both ports of this card must be of one kind: ask the same of port %d\n",
		   !i + 1);
	return false;
}

int hermon_port_type_set(struct devlink_port *port, enum devlink_port_type type)
{
	struct hermon_function *function = hermon_port_function(port);
	struct hermon_kinds kinds = function->kinds;
	struct hermon_dev *dev = function->dev;
	int i = port->index - 1;

	if (type == DEVLINK_PORT_TYPE_IB)
		kinds.wishes[i] = HERMON_KIND_INFINIBAND;
	else if (type == DEVLINK_PORT_TYPE_ETH)
		kinds.wishes[i] = HERMON_KIND_ETHERNET;
	else if (type == DEVLINK_PORT_TYPE_AUTO)
		kinds.wishes[i] = HERMON_KIND_EITHER;
	else
		return -EINVAL;

	if (!dev || READ_ONCE(function->pauses))
		return dev ? -EBUSY : -ENODEV;
	if (!hermon_wish_is_offered(dev, i, kinds.wishes[i]))
		return -EOPNOTSUPP;

	if (hermon_kinds_sense(dev, &kinds))
		hermon_sense_later(function);
	if (!hermon_kinds_agree(function, &kinds, i))
		return -EOPNOTSUPP;
	return hermon_kinds_apply(function, &kinds);
}

static const struct devlink_port_ops hermon_port_ops = {
	.port_type_set = hermon_port_type_set,
};

static void hermon_sense(struct work_struct *work)
{
	struct hermon_function *function =
		container_of(work, struct hermon_function, sensing.work);
	struct hermon_kinds kinds;

	guard(hermon_function)(function);
	if (!function->dev || hermon_is_off(function->dev))
		return;

	kinds = function->kinds;
	if (READ_ONCE(function->pauses) || hermon_kinds_sense(function->dev, &kinds))
		hermon_sense_later(function);
	hermon_kinds_apply(function, &kinds);
}

/* devlink's ports outlive the device, since a request to one of them replaces it. */
static int hermon_add_devlink_ports(struct hermon_dev *dev)
{
	struct hermon_function *function = dev->function;

	while (function->port_count < dev->caps.ports) {
		struct devlink_port *port = &function->ports[function->port_count];
		int err;

		memset(port, 0, sizeof(*port));
		err = devl_port_register_with_ops(priv_to_devlink(function), port,
						  function->port_count + 1, &hermon_port_ops);
		if (err)
			return err;
		function->port_count++;
	}
	return 0;
}

/* A wish that the card cannot meet is dropped, so that the card still works. */
int hermon_kinds_choose(struct hermon_dev *dev)
{
	struct hermon_function *function = dev->function;
	struct hermon_kinds *kinds = &function->kinds;

	for (int i = 0; i < dev->caps.ports; i++)
		if (!hermon_wish_is_offered(dev, i, kinds->wishes[i]))
			kinds->wishes[i] = HERMON_KIND_NONE;

	function->unsensed = hermon_kinds_sense(dev, kinds);
	if (!hermon_kinds_settle(&dev->caps, kinds)) {
		hermon_err(dev, "both ports of this card must be of one kind: port 1 decides\n");
		kinds->wishes[1] = HERMON_KIND_NONE;
		kinds->kinds[1] = kinds->kinds[0] & dev->caps.port[1].kinds;
	}

	for (int i = 0; i < dev->caps.ports; i++)
		hermon_port_set_kind(&dev->ports[i], kinds->kinds[i]);
	return hermon_add_devlink_ports(dev);
}

/* An interface tells devlink of itself. */
int hermon_kinds_publish(struct hermon_dev *dev)
{
	struct hermon_function *function = dev->function;

	for (int i = 0; i < dev->caps.ports; i++)
		if (hermon_port_is_ib(&dev->ports[i]))
			devlink_port_type_ib_set(&function->ports[i], &dev->ibdev);

	WRITE_ONCE(dev->events.sensing, &function->sensing);
	if (function->unsensed)
		hermon_sense_later(function);
	return 0;
}

/* After a reload that has kept the device, but perhaps not devlink's ports */
int hermon_kinds_restore(struct hermon_dev *dev)
{
	return hermon_add_devlink_ports(dev) ?: hermon_kinds_publish(dev);
}

void hermon_kinds_withdraw(struct hermon_dev *dev)
{
	for (int i = 0; i < min(dev->caps.ports, dev->function->port_count); i++)
		if (hermon_port_is_ib(&dev->ports[i]))
			devlink_port_type_clear(&dev->function->ports[i]);
}

void hermon_kinds_init(struct hermon_function *function)
{
	INIT_DELAYED_WORK(&function->sensing, hermon_sense);
	kernel_param_lock(THIS_MODULE);
	memcpy(function->kinds.wishes, hermon_first_wishes, sizeof(hermon_first_wishes));
	kernel_param_unlock(THIS_MODULE);
}

void hermon_kinds_fini(struct hermon_function *function)
{
	while (function->port_count)
		devl_port_unregister(&function->ports[--function->port_count]);
}
