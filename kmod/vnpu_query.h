/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_QUERY_H
#define VNPU_QUERY_H

struct drm_device;
struct drm_file;

int vnpu_query_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
