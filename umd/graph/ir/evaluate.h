// SPDX-License-Identifier: MIT
// Shape arithmetic: the only operations that the CPU runs, on values of a few elements.
#pragma once

#include "graph/ir/shape_rules.h"

namespace vnpu::graph {

enum class Knowledge : uint8_t { partial, complete };

// Gives `result`, whose type and shape are inferred, its literal if the CPU can compute it. An
// operation that only moves elements also carries unknown ones along.
void evaluate(Op op, const Attributes& attributes, const Operands& operands, Facts& result,
              Knowledge wanted);

// Whether some values of the operands, which are not ruled out, make the operation fail.
bool may_meet_bad_data(Op op, const Attributes& attributes, const Operands& operands);

}  // namespace vnpu::graph
