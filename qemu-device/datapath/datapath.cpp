// SPDX-License-Identifier: MIT
#include "datapath/datapath.h"

#include "datapath/float_environment.h"
#include "datapath/instruction.h"

namespace vnpu::datapath {
namespace {

// Null if this host cannot run the path.
const Kernels* kernels_for(SimdPath path) {
#ifdef __x86_64__
    // Every processor with AVX2 and FMA also has F16C.
    if (path == SimdPath::avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return &avx2::kernel_table;
    }
#endif
#if defined(__x86_64__) && !defined(VNPU_WITHOUT_AVX512)
    if (path == SimdPath::avx512 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        return &avx512::kernel_table;
    }
#endif
    return path == SimdPath::portable ? &portable::kernel_table : nullptr;
}

struct NamedPath {
    std::string_view name;
    SimdPath path;
};

constexpr NamedPath paths_best_first[] = {
    {"avx512", SimdPath::avx512}, {"avx2", SimdPath::avx2}, {"portable", SimdPath::portable}};

template <auto work, typename Descriptor>
void run(void (*routine)(Instruction&, const Descriptor&), Instruction& instruction,
         uint64_t address) {
    const FloatEnvironment environment;
    routine(instruction, instruction.fetch<Descriptor, work>(address));
}

void dispatch(uint32_t operation, unsigned generation, Instruction& instruction, uint64_t address) {
#define VNPU_DISPATCH(id, number, mnemonic, descriptor, first_generation, ...)   \
    if (operation == (number) && generation >= (first_generation)) {             \
        return run<vnpu_tensor_work_##mnemonic>(mnemonic, instruction, address); \
    }
    VNPU_TENSOR_OPS(VNPU_DISPATCH)
#undef VNPU_DISPATCH
    throw Fault{Status::unknown_operation, operation};
}

}  // namespace

SimdPath best_simd_path() {
    for (const NamedPath& candidate : paths_best_first) {
        if (kernels_for(candidate.path)) {
            return candidate.path;
        }
    }
    return SimdPath::portable;
}

std::optional<SimdPath> find_simd_path(std::string_view name) {
    for (const NamedPath& candidate : paths_best_first) {
        if (candidate.name == name && kernels_for(candidate.path)) {
            return candidate.path;
        }
    }
    return std::nullopt;
}

uint64_t work_limit() {
    return VNPU_TENSOR_WORK_LIMIT;
}

struct Datapath::State {
    unsigned generation;
    const Kernels* kernels;
    Scratch scratch;
};

Datapath::Datapath(unsigned generation, SimdPath path)
    : state_(std::make_unique<State>(State{generation, kernels_for(path), {}})) {}

Datapath::~Datapath() = default;

Result Datapath::execute(uint32_t operation, uint64_t descriptor_address, Memory& memory) {
    state_->scratch.reset();
    Instruction instruction(state_->generation, *state_->kernels, state_->scratch, memory);
    try {
        if ((operation & VNPU_TENSOR_TRY) != 0) {
            instruction.tolerate_bad_data();
        }
        dispatch(operation & ~VNPU_TENSOR_TRY, state_->generation, instruction, descriptor_address);
        instruction.report_bad_data();
    } catch (const Fault& fault) {
        return {.status = fault.status, .detail = fault.detail};
    }
    return instruction.result;
}

}  // namespace vnpu::datapath
