// SPDX-License-Identifier: GPL-2.0-only
/* MODULE_IMPORT_NS() takes a string, and does not quote it again. */

#include <linux/module.h>

#undef MODULE_INFO
#define MODULE_INFO(tag, info) static_assert(sizeof(info) == sizeof(#tag))

MODULE_IMPORT_NS("import_ns");
