/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_LINK_H
#define VNPU_LINK_H

struct pci_dev;

int vnpu_link_revive(struct pci_dev *pdev);

#endif
