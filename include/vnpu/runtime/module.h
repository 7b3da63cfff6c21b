/* SPDX-License-Identifier: MIT */
/*
 * A module is tile code loaded into a context: a fat binary (.vnpubin, made by vnpu-cc) or a
 * source.
 *
 * Loading runs LLVM, in a helper process, for a source, for specialisation constants, and for a fat
 * binary that has IR but no code for the device. The results are kept in a cache on disk.
 */
#ifndef VNPU_RUNTIME_MODULE_H
#define VNPU_RUNTIME_MODULE_H

#include <vnpu/kernel/type_kind.h>
#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

/* The value of one VNPU_SPECIALIZATION_CONSTANT. Its size must be that of the constant's type. */
typedef struct vnpu_specialization {
    const char* name;
    const void* data;
    size_t size;
} vnpu_specialization;

/* Set one of `image`, `path` and `source`. Nothing here is needed after the call. */
typedef struct vnpu_module_desc {
    uint32_t struct_size;
    uint32_t specialization_count;
    const vnpu_specialization* specializations; /* other constants keep their defaults */
    const void* image;                          /* a fat binary in memory */
    size_t image_size;
    const char* path;           /* a fat binary in a file */
    const char* source;         /* C++ in the kernel language */
    const char* source_name;    /* for diagnostics and fault reports; "source.cpp" if null */
    const char* const* options; /* for a source: -D, -U, -I, -O, -W, -w, -f, -g and -std= */
    uint32_t option_count;
    uint32_t reserved;
    /* One for each specialisation, which must be that of the constant's type. With null or
     * VNPU_KIND_UNKNOWN, the value is plain bytes. */
    const vnpu_type_kind* specialization_types;
} vnpu_module_desc;

typedef enum vnpu_module_origin {
    VNPU_MODULE_ORIGIN_PREBUILT = 0, /* the fat binary had code for the device */
    VNPU_MODULE_ORIGIN_COMPILED = 1, /* as it was loaded */
    VNPU_MODULE_ORIGIN_CACHED = 2,   /* compiled earlier, by this process or another */
    VNPU_MODULE_ORIGIN_MAX_ENUM = 0x7fffffff
} vnpu_module_origin;

typedef struct vnpu_module_properties {
    uint32_t struct_size;
    vnpu_module_origin origin;
    const char* log; /* the compiler's warnings, or ""; valid while the module is loaded */
} vnpu_module_properties;

typedef struct vnpu_kernel_properties {
    uint32_t struct_size;
    uint32_t argument_count;
    const char* name;            /* valid while the module is loaded */
    uint32_t static_shared_size; /* of the shared variables that this kernel can reach */
    uint32_t default_stack_size; /* less if a block's threads would not fit the scratchpad */
} vnpu_kernel_properties;

/* The strings are valid while the module is loaded, and empty if the binary does not have them. */
typedef struct vnpu_argument_properties {
    uint32_t struct_size;
    uint32_t size;
    const char* name;
    const char* type_name; /* as the source spells it; T for a `const T&` */
    vnpu_type_kind type;
    vnpu_address_space address_space;
} vnpu_argument_properties;

VNPU_API vnpu_status vnpu_module_create(vnpu_context context, const vnpu_module_desc* desc,
                                        vnpu_module* module);

/* Short for vnpu_module_create with only an image, or only a path. */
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

VNPU_API vnpu_status vnpu_module_get_properties(vnpu_module module,
                                                vnpu_module_properties* properties);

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
VNPU_API vnpu_status vnpu_kernel_get_argument_properties(vnpu_kernel kernel, uint32_t index,
                                                         vnpu_argument_properties* properties);

VNPU_END_DECLS

#endif
