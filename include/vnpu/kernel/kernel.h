// SPDX-License-Identifier: MIT
// The one header that a tile kernel includes. See Documentation/kernels.md.
#pragma once

#if !defined(__riscv) || __cplusplus < 202002L
#error "tile kernels are compiled with vnpu-cc"
#endif

#include <stddef.h>
#include <stdint.h>

#include <vnpu/kernel/atomic.h>
#include <vnpu/kernel/entry.h>
#include <vnpu/kernel/math.h>
#include <vnpu/kernel/memory.h>
#include <vnpu/kernel/print.h>
#include <vnpu/kernel/specialization.h>
#include <vnpu/kernel/tensor.h>
#include <vnpu/kernel/thread.h>
#include <vnpu/kernel/tile_operations.h>
#include <vnpu/kernel/tile_view.h>
#include <vnpu/kernel/trap.h>
