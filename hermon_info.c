// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: What card this is
 *
 * One line in the log, and "devlink dev info". Neither issues a command.
 */

#include <linux/bitfield.h>

#include "hermon.h"
#include "hermon_function.h"

static const char *hermon_card_name(const struct pci_dev *pdev)
{
	switch (pdev->device) {
	case PCI_DEVICE_ID_MELLANOX_CONNECTX3_PRO:
		return "ConnectX-3 Pro";
	case PCI_DEVICE_ID_MELLANOX_CONNECTX3:
		return "ConnectX-3";
	default:
		/* These two share their device numbers. */
		return pdev->revision >= 0xb0 ? "ConnectX-2" : "ConnectX";
	}
}

/* A slot that is narrower or slower than the card is a common cause of low bandwidth. */
static void hermon_show_link(struct pci_dev *pdev, char *text, size_t bytes)
{
	static const char *const speeds[PCI_EXP_LNKSTA_CLS + 1] = { NULL, "2.5", "5", "8" };
	u32 width, speed, best_width, best_speed, capability;
	u16 status;
	int at;

	pcie_capability_read_word(pdev, PCI_EXP_LNKSTA, &status);
	pcie_capability_read_dword(pdev, PCI_EXP_LNKCAP, &capability);
	speed = FIELD_GET(PCI_EXP_LNKSTA_CLS, status);
	width = FIELD_GET(PCI_EXP_LNKSTA_NLW, status);
	best_speed = FIELD_GET(PCI_EXP_LNKCAP_SLS, capability);
	best_width = FIELD_GET(PCI_EXP_LNKCAP_MLW, capability);

	at = scnprintf(text, bytes, "%s GT/s x%u", speeds[speed] ?: "?", width);
	if (speed < best_speed || width < best_width)
		scnprintf(text + at, bytes - at, " (the card can do %s GT/s x%u)",
			  speeds[best_speed] ?: "?", best_width);
}

void hermon_info_announce(struct hermon_dev *dev)
{
	char version[IB_FW_VERSION_NAME_MAX], link[64];

	hermon_caps_show_version(dev, version, sizeof(version));
	hermon_show_link(dev->pdev, link, sizeof(link));
	hermon_info(dev, "%s: %s, board %s, firmware %s, PCIe %s\n", dev_name(&dev->ibdev.dev),
		    hermon_card_name(dev->pdev), dev->caps.board_id, version, link);
}

int hermon_info_get(struct devlink *devlink, struct devlink_info_req *request,
		    struct netlink_ext_ack *extack)
{
	struct hermon_function *function = devlink_priv(devlink);
	char version[IB_FW_VERSION_NAME_MAX], revision[3];
	struct hermon_dev *dev = function->dev;
	int err;

	snprintf(revision, sizeof(revision), "%02x", function->pdev->revision);
	err = hermon_devlink_put_name(request) ?:
	      devlink_info_version_fixed_put(request, DEVLINK_INFO_VERSION_GENERIC_ASIC_ID,
					     hermon_card_name(function->pdev)) ?:
	      devlink_info_version_fixed_put(request, DEVLINK_INFO_VERSION_GENERIC_ASIC_REV,
					     revision);
	if (err || !dev)
		return err;

	hermon_caps_show_version(dev, version, sizeof(version));
	return devlink_info_version_fixed_put(request, DEVLINK_INFO_VERSION_GENERIC_FW_PSID,
					      dev->caps.board_id) ?:
	       devlink_info_version_running_put(request, DEVLINK_INFO_VERSION_GENERIC_FW, version);
}
