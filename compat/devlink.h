/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Other kernels' devlink, made to look like 6.12's. */
#ifndef HERMON_COMPAT_DEVLINK_H
#define HERMON_COMPAT_DEVLINK_H

#include <net/devlink.h>

#ifndef NL_SET_ERR_MSG_FMT_MOD
#define NL_SET_ERR_MSG_FMT_MOD(extack, format, ...) ({                 \
	pr_err(KBUILD_MODNAME ": " format "\n", __VA_ARGS__);          \
	NL_SET_ERR_MSG_MOD(extack, "refused: the kernel log says why"); \
})
#endif

#ifndef HERMON_HAVE_DEVL_REGISTER
static inline int devl_register(struct devlink *devlink)
{
#ifdef HERMON_HAVE_DEVLINK_FEATURES
	devlink_set_features(devlink, DEVLINK_F_RELOAD);
#endif
	devlink_register(devlink);
	return 0;
}

/* It waits for requests under way, which may be waiting for the lock. */
static inline void devl_unregister(struct devlink *devlink)
{
	devl_unlock(devlink);
	devlink_unregister(devlink);
	devl_lock(devlink);
}
#endif

/* The core gives the driver's name by itself from Linux 6.2. */
static inline int hermon_devlink_put_name(struct devlink_info_req *request)
{
#ifdef HERMON_HAVE_DEVLINK_NAME
	return devlink_info_driver_name_put(request, KBUILD_MODNAME);
#else
	return 0;
#endif
}

#ifndef HERMON_HAVE_DEVL_PARAMS
#define devl_params_register		devlink_params_register
#define devl_params_unregister		devlink_params_unregister
#define devl_param_driverinit_value_get	devlink_param_driverinit_value_get
#define devl_param_driverinit_value_set	devlink_param_driverinit_value_set
#endif

#ifdef HERMON_HAVE_DEVLINK_VALUE_POINTER
typedef union devlink_param_value *hermon_param_value;
#define hermon_param_u32(value)	((value)->vu32)
#define devl_param_driverinit_value_set(devlink, id, value) \
	devl_param_driverinit_value_set(devlink, id, &(value))
#else
typedef union devlink_param_value hermon_param_value;
#define hermon_param_u32(value)	((value).vu32)
#endif

#ifndef HERMON_HAVE_DEVL_REPORTER
#define devl_health_reporter_create	devlink_health_reporter_create
#define devl_health_reporter_destroy	devlink_health_reporter_destroy
#elif defined(HERMON_HAVE_DEVLINK_GRACE)
#define devl_health_reporter_create(devlink, ops, no_grace, data) \
	devl_health_reporter_create(devlink, ops, data)
#endif

/* Among an instance's operations, which once held those of its ports */
#ifdef HERMON_HAVE_DEVLINK_PORT_OPS
#define HERMON_DEVLINK_PORT_OPS(type_set)
#else
#define HERMON_DEVLINK_PORT_OPS(type_set) .port_type_set = type_set,

struct devlink_port_ops {
	int (*port_type_set)(struct devlink_port *port, enum devlink_port_type type);
};

static inline int devl_port_register_with_ops(struct devlink *devlink, struct devlink_port *port,
					      unsigned int index,
					      const struct devlink_port_ops *ops)
{
	return devl_port_register(devlink, port, index);
}
#endif

/* An interface's port followed it by itself from Linux 6.2. */
static inline int hermon_register_netdev(struct net_device *netdev, struct devlink_port *port)
{
#ifdef SET_NETDEV_DEVLINK_PORT
	SET_NETDEV_DEVLINK_PORT(netdev, port);
	return register_netdev(netdev);
#else
	int err = register_netdev(netdev);

	if (!err)
		devlink_port_type_eth_set(port, netdev);
	return err;
#endif
}

static inline void hermon_unregister_netdev(struct net_device *netdev, struct devlink_port *port)
{
#ifndef SET_NETDEV_DEVLINK_PORT
	devlink_port_type_clear(port);
#endif
	unregister_netdev(netdev);
}

#endif
