# SPDX-License-Identifier: MIT
# Follows the device's own meson.build in hw/vnpu.
system_ss.add(when: 'CONFIG_VIRTIO_PCI', if_true: files('virtio-fs-mailbox.c'))
