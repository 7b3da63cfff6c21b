// SPDX-License-Identifier: MIT
// The pipeline, which every kernel language takes:
//
//     compile   source -> IR, optimised, with each kernel's parameters described
//     link      lld picks and merges the IR -> passes -> code -> lld makes the ELF file
//
// A step prints its diagnostics, and throws Failed if any is an error.
#pragma once

#include "compiler/toolchain/protocol.h"
#include "compiler/toolchain/target.h"

namespace vnpu::helper {

using toolchain::Named;
using toolchain::Reply;
using toolchain::Strings;
using toolchain::Target;

struct Failed {};

void initialise_llvm();

void compile(const toolchain::CompileRequest& request, Reply& reply);
void link(const toolchain::LinkRequest& request, Reply& reply);
void archive(const toolchain::ArchiveRequest& request, Reply& reply);

}  // namespace vnpu::helper
