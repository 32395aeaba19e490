// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Temperature
 *
 * The chip's sensor, in hwmon. Firmware says whether it has management registers,
 * but not which. So it is asked only when someone reads the file. One that
 * refuses, or fails while it is being asked, is left in peace until a reload.
 */

#include <linux/hwmon.h>

#include "hermon.h"
#include "hw/access.h"

#define HERMON_MILLIDEGREES_PER_EIGHTH 125

static int hermon_hwmon_read(struct device *device, enum hwmon_sensor_types type, u32 attr,
			     int channel, long *millidegrees)
{
	struct hermon_dev *dev = dev_get_drvdata(device);
	struct {
		struct hermon_access_operation operation;
		struct hermon_access_temperature content;
	} box = {
		.operation = {
			.part = cpu_to_be16(HERMON_ACCESS_PART(HERMON_ACCESS_OPERATION,
							       sizeof(box.operation))),
			.register_id = cpu_to_be16(HERMON_REGISTER_TEMPERATURE),
			.method = HERMON_ACCESS_QUERY,
			.class = HERMON_ACCESS_CLASS_REGISTER,
		},
		.content.part = cpu_to_be16(HERMON_ACCESS_PART(HERMON_ACCESS_CONTENT,
							       sizeof(box.content))),
	};
	u8 status;
	int err;

	if (READ_ONCE(dev->sensor.refused))
		return -ENODATA;

	guard(hermon_gate)(dev);
	if (hermon_is_halted(dev))
		return -EIO;

	err = hermon_run(dev, HERMON_OP_ACCESS_REG, .in = HERMON_BOX(box), .out = HERMON_BOX(box));
	status = box.operation.status & HERMON_ACCESS_STATUS;
	if (err == -ENOMEM || err == -EAGAIN || (!err && status == HERMON_ACCESS_BUSY))
		return -EAGAIN;
	if (err || status) {
		hermon_info(dev, "firmware does not tell its temperature\n");
		WRITE_ONCE(dev->sensor.refused, true);
		return -ENODATA;
	}

	*millidegrees = (s16)be16_to_cpu(box.content.eighths) * HERMON_MILLIDEGREES_PER_EIGHTH;
	return 0;
}

static umode_t hermon_hwmon_mode(const void *dev, enum hwmon_sensor_types type, u32 attr,
				 int channel)
{
	return 0444;
}

static const struct hwmon_ops hermon_hwmon_ops = {
	.is_visible = hermon_hwmon_mode,
	.read = hermon_hwmon_read,
};

static const struct hwmon_channel_info *hermon_hwmon_channels[] = {
	HWMON_CHANNEL_INFO(temp, HWMON_T_INPUT),
	NULL
};

static const struct hwmon_chip_info hermon_hwmon_chip = {
	.ops = &hermon_hwmon_ops,
	.info = hermon_hwmon_channels,
};

/* The card is of use without it. */
int hermon_hwmon_start(struct hermon_dev *dev)
{
	struct device *device;

	if (!dev->caps.registers)
		return 0;

	device = hwmon_device_register_with_info(dev->dma_dev, KBUILD_MODNAME, dev,
						 &hermon_hwmon_chip, NULL);
	if (IS_ERR(device))
		hermon_warn(dev, "cannot add the temperature sensor: %pe\n", device);
	else
		dev->sensor.device = device;
	return 0;
}

void hermon_hwmon_stop(struct hermon_dev *dev)
{
	if (dev->sensor.device)
		hwmon_device_unregister(dev->sensor.device);
}
