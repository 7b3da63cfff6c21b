# SPDX-License-Identifier: GPL-2.0-or-later
# This folder becomes hw/vnpu, together with the core's header and library.
# At run time QEMU takes the library from the lib folder beside its own.
vnpu_core = declare_dependency(link_args: [
  '-L' + meson.current_source_dir(),
  '-lvnpu-device',
  '-Wl,-rpath,$ORIGIN/../lib',
])

system_ss.add(when: 'CONFIG_VNPU', if_true: [vnpu_core, files(
  'vnpu.c',
  'vnpu-dma.c',
  'vnpu-gdb.c',
  'vnpu-host.c',
  'vnpu-inject.c',
)])

# Carries vnpu-vm's shared files.
system_ss.add(when: 'CONFIG_VIRTIO_PCI', if_true: files('virtio-fs-mailbox.c'))
