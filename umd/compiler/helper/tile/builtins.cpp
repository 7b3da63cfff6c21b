// SPDX-License-Identifier: MIT
// The functions that code generation calls by itself.
#include <vnpu/kernel/memory.h>

// They are inline, so something must name them. The linker drops this, and those that go unused.
[[gnu::used]] static const struct {
    decltype(&memcpy) copy = memcpy;
    decltype(&memmove) move = memmove;
    decltype(&memset) set = memset;
    decltype(&memcmp) compare = memcmp;
} builtins;
