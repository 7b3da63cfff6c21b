// SPDX-License-Identifier: GPL-2.0-only
/* Temperature, power and clock. Reading one wakes the device. */

#include <linux/hwmon.h>

#include <vnpu/hw/firmware.h>

#include "vnpu_hw.h"
#include "vnpu_hwmon.h"

static int vnpu_hwmon_read_register(struct device *dev, u32 reg, long *value)
{
	struct vnpu_device *vdev = dev_get_drvdata(dev);
	int ret;

	ret = vnpu_hw_acquire(vdev);
	if (ret)
		return ret;

	*value = vnpu_read(vdev, reg);
	if (!vnpu_hw_is_reachable(vdev))
		ret = -ENODEV;

	vnpu_hw_release(vdev);
	return ret;
}

static int vnpu_hwmon_read(struct device *dev, enum hwmon_sensor_types type, u32 attribute,
			   int channel, long *value)
{
	if (type == hwmon_power)
		return vnpu_hwmon_read_register(dev, VNPU_REG_POWER, value);
	if (attribute == hwmon_temp_input)
		return vnpu_hwmon_read_register(dev, VNPU_REG_TEMPERATURE, value);

	*value = VNPU_FW_THROTTLE_TEMPERATURE;
	return 0;
}

static umode_t vnpu_hwmon_is_visible(const void *data, enum hwmon_sensor_types type,
				     u32 attribute, int channel)
{
	return 0444;
}

static const struct hwmon_ops vnpu_hwmon_ops = {
	.is_visible = vnpu_hwmon_is_visible,
	.read = vnpu_hwmon_read,
};

static const struct hwmon_channel_info *const vnpu_hwmon_channels[] = {
	HWMON_CHANNEL_INFO(temp, HWMON_T_INPUT | HWMON_T_MAX),
	HWMON_CHANNEL_INFO(power, HWMON_P_INPUT),
	NULL
};

static const struct hwmon_chip_info vnpu_hwmon_chip = {
	.ops = &vnpu_hwmon_ops,
	.info = vnpu_hwmon_channels,
};

/* hwmon has no type for a clock. This name is the one that GPU monitors look for. */
static ssize_t freq1_input_show(struct device *dev, struct device_attribute *attribute, char *text)
{
	long hertz;
	int ret;

	ret = vnpu_hwmon_read_register(dev, VNPU_REG_CLOCK, &hertz);
	return ret ?: sysfs_emit(text, "%ld\n", hertz);
}
static DEVICE_ATTR_RO(freq1_input);

static struct attribute *vnpu_hwmon_attrs[] = {
	&dev_attr_freq1_input.attr,
	NULL
};
ATTRIBUTE_GROUPS(vnpu_hwmon);

int vnpu_hwmon_init(struct vnpu_device *vdev)
{
	struct device *hwmon;

	if (!IS_REACHABLE(CONFIG_HWMON))
		return 0;

	hwmon = hwmon_device_register_with_info(vdev->drm.dev, DRM_VNPU_DRIVER_NAME, vdev,
						&vnpu_hwmon_chip, vnpu_hwmon_groups);
	if (IS_ERR(hwmon))
		return PTR_ERR(hwmon);

	vdev->hwmon = hwmon;
	return 0;
}

void vnpu_hwmon_fini(struct vnpu_device *vdev)
{
	if (IS_REACHABLE(CONFIG_HWMON))
		hwmon_device_unregister(vdev->hwmon);
}
