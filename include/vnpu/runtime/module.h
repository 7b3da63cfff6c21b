/* SPDX-License-Identifier: MIT */
/* A module is a fat binary (.vnpubin, made by vnpu-cc) loaded into a context. */
#ifndef VNPU_RUNTIME_MODULE_H
#define VNPU_RUNTIME_MODULE_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_kernel_properties {
    uint32_t struct_size;
    uint32_t argument_count;
    const char* name; /* valid while the module is loaded */
    uint32_t static_shared_size;
    uint32_t default_stack_size; /* less if a block's threads would not fit the scratchpad */
} vnpu_kernel_properties;

/* The image is not needed after the call. */
VNPU_API vnpu_status vnpu_module_load(vnpu_context context, const void* image, size_t size,
                                      vnpu_module* module);
VNPU_API vnpu_status vnpu_module_load_file(vnpu_context context, const char* path,
                                           vnpu_module* module);

/*
 * For an image embedded in the program or a library: loads it once for each context, and is cheap
 * afterwards. The image's address identifies it. The context owns the module; do not unload it.
 */
VNPU_API vnpu_status vnpu_module_load_static(vnpu_context context, const void* image, size_t size,
                                             vnpu_module* module);

/* Waits for the context's queued work first. Its kernels' handles become invalid. */
VNPU_API vnpu_status vnpu_module_unload(vnpu_module module);

VNPU_API vnpu_status vnpu_module_get_kernel(vnpu_module module, const char* name,
                                            vnpu_kernel* kernel);
VNPU_API vnpu_status vnpu_module_get_kernel_count(vnpu_module module, uint32_t* count);
VNPU_API vnpu_status vnpu_module_get_kernel_at(vnpu_module module, uint32_t index,
                                               vnpu_kernel* kernel);

/* The address of a variable, for copies and as an argument. `size` may be null. */
VNPU_API vnpu_status vnpu_module_get_global(vnpu_module module, const char* name, void** pointer,
                                            size_t* size);

VNPU_API vnpu_status vnpu_kernel_get_properties(vnpu_kernel kernel,
                                                vnpu_kernel_properties* properties);
VNPU_API vnpu_status vnpu_kernel_get_argument_size(vnpu_kernel kernel, uint32_t index,
                                                   size_t* size);

VNPU_END_DECLS

#endif
