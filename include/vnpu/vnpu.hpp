// SPDX-License-Identifier: MIT
// The vnpu runtime for C++20: header-only, with move-only owners. Failures throw vnpu::Error.
// Every object converts to its C handle, and borrow() wraps a handle without owning it.
#pragma once

#include <vnpu/runtime/buffer.hpp>
#include <vnpu/runtime/command_list.hpp>
#include <vnpu/runtime/compiler.hpp>
#include <vnpu/runtime/context.hpp>
#include <vnpu/runtime/device_pool.hpp>
#include <vnpu/runtime/error.hpp>
#include <vnpu/runtime/module.hpp>
#include <vnpu/runtime/registration.hpp>
#include <vnpu/runtime/semaphore.hpp>
#include <vnpu/runtime/stream.hpp>
#include <vnpu/runtime/trace.hpp>
