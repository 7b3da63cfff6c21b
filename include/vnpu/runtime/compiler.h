/* SPDX-License-Identifier: MIT */
/*
 * Compiling and linking as separate steps, with no device or context.
 *
 *     source -> vnpu_compiler_compile -> object -> vnpu_compiler_link -> fat binary or library
 *
 * These are vnpu-cc's steps, and its objects and libraries mix with theirs. Results are kept in the
 * JIT's cache. A failure is VNPU_ERROR_COMPILATION, with the diagnostics as its message.
 */
#ifndef VNPU_RUNTIME_COMPILER_H
#define VNPU_RUNTIME_COMPILER_H

#include <vnpu/runtime/module.h>

VNPU_BEGIN_DECLS

/* An object, a device library or a fat binary, which never changes. */
typedef struct vnpu_binary_handle* vnpu_binary;

typedef enum vnpu_language {
    VNPU_LANGUAGE_CPP = 0,
    VNPU_LANGUAGE_C = 1,
    VNPU_LANGUAGE_ASSEMBLY = 2,
    VNPU_LANGUAGE_LLVM_IR = 3, /* text or bitcode, for riscv64 or for no target */
    VNPU_LANGUAGE_MAX_ENUM = 0x7fffffff
} vnpu_language;

typedef struct vnpu_compile_desc {
    uint32_t struct_size;
    vnpu_language language;
    const void* source;
    size_t source_size;         /* 0 for text that ends at a null byte */
    const char* source_name;    /* as in vnpu_module_desc */
    const char* const* options; /* likewise */
    uint32_t option_count;
    uint32_t header_count;
    const char* const* header_names; /* relative paths, which #include finds before any -I */
    const char* const* header_texts;
    uint32_t generation; /* defines VNPU_GENERATION; 0 for an object that suits any */
    uint32_t reserved;
} vnpu_compile_desc;

typedef enum vnpu_link_product {
    VNPU_LINK_FAT_BINARY = 0, /* for vnpu_module_create; with the IR too, if it has constants */
    VNPU_LINK_LIBRARY = 1,
    VNPU_LINK_MAX_ENUM = 0x7fffffff
} vnpu_link_product;

typedef struct vnpu_link_desc {
    uint32_t struct_size;
    uint32_t input_count;
    const vnpu_binary* inputs; /* objects and libraries */
    vnpu_link_product product;
    uint32_t generation; /* of a fat binary; 0 for any */
} vnpu_link_desc;

/* The pointers are valid until the binary is destroyed. */
typedef struct vnpu_binary_properties {
    uint32_t struct_size;
    vnpu_module_origin origin; /* prebuilt if it is from vnpu_binary_create */
    const void* data;
    size_t size;
    const char* log; /* the compiler's warnings, or "" */
} vnpu_binary_properties;

VNPU_API vnpu_status vnpu_compiler_compile(const vnpu_compile_desc* desc, vnpu_binary* object);
VNPU_API vnpu_status vnpu_compiler_link(const vnpu_link_desc* desc, vnpu_binary* product);

/* Copies an object or a library that was stored, so that it can be linked. */
VNPU_API vnpu_status vnpu_binary_create(const void* data, size_t size, vnpu_binary* binary);
VNPU_API vnpu_status vnpu_binary_get_properties(vnpu_binary binary,
                                                vnpu_binary_properties* properties);
VNPU_API vnpu_status vnpu_binary_destroy(vnpu_binary binary);

VNPU_END_DECLS

#endif
