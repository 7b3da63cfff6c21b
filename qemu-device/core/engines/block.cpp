// SPDX-License-Identifier: MIT
#include "core/engines/block.h"

#include <algorithm>

#include <vnpu/hw/instruction_word.hpp>
#include <vnpu/hw/page_table.h>
#include <vnpu/hw/tensor.h>

#include "core/riscv.h"

namespace vnpu::core {
namespace {

// Threads take turns, so that one may spin on a flag that another sets.
constexpr int64_t turn_instructions = 4096;

// What a tensor instruction is charged, in instructions: at the work limit, and for any at all.
constexpr uint64_t full_tensor_cost = 300'000;
constexpr int64_t least_tensor_cost = 100;

// Most blocks end sooner, and so pay nothing for their footprint.
constexpr uint64_t unwatched_slices = 8;

uint64_t source(const cpu::Hart& hart, uint32_t number) {
    return number == 0 ? 0 : hart.x[number];
}

vnpu_fault_cause cause_for(datapath::Status status) {
    switch (status) {
    case datapath::Status::unsupported:
        return VNPU_FAULT_UNSUPPORTED;
    case datapath::Status::too_much_work:
        return VNPU_FAULT_TOO_MUCH_WORK;
    case datapath::Status::bad_index:
        return VNPU_FAULT_BAD_INDEX;
    case datapath::Status::zero_divisor:
        return VNPU_FAULT_DIVISION_BY_ZERO;
    default:
        return VNPU_FAULT_BAD_DESCRIPTOR;
    }
}

}  // namespace

Block::Block(const Fabric& fabric, const Dispatch& dispatch, TileMemory& memory, unsigned tile)
    : fabric_(fabric), dispatch_(dispatch), memory_(memory), tile_(tile) {}

void Block::start(uint64_t index) {
    state_.index = index;
    state_.current = 0;
    state_.slices = 0;
    for (uint64_t thread = 0; thread < dispatch_.threads; ++thread) {
        cpu::Hart& fresh = state_.harts[thread] = {};
        fresh.pc = dispatch_.command.entry;
        fresh.x[register_sp] = VNPU_TILE_STACK_TOP(thread);
        fresh.x[register_tp] = VNPU_TILE_SHARED_BASE;
        fresh.x[register_a0] = VNPU_TILE_ARGUMENTS_BASE;
        state_.threads[thread] = Thread::runnable;
    }
    resume();
}

// Scalar accesses are only sampled: map() sees the first to each window in each slice.
void Block::note_slice() {
    if (++state_.slices == unwatched_slices) {
        state_.footprint.clear();
    }
    if (is_watched()) {
        interpreter_.forget_windows();
    }
}

bool Block::is_watched() const {
    return state_.slices >= unwatched_slices;
}

void Block::note_access(uint64_t address, bool write) {
    if (is_watched() && address >> VNPU_ADDRESS_BITS == 0) {
        progressed_ |= state_.footprint.add(address, write);
    }
}

uint64_t Block::state_size() const {
    return offsetof(State, harts) + dispatch_.threads * sizeof(cpu::Hart);
}

bool Block::resume() {
    if (state_.index >= dispatch_.blocks || state_.current >= dispatch_.threads) {
        return false;
    }
    position_ = unflatten(state_.index, dispatch_.command.grid);
    turn_ = turn_instructions;
    fault_.cause = VNPU_FAULT_NONE;
    return true;
}

Block::Step Block::step(datapath::Datapath& datapath, int64_t& budget, Usage& usage) {
    const int64_t turn_before = turn_;
    const cpu::Stop stop = fabric_.run_control.run(thread_id(), interpreter_, hart(), turn_);
    budget -= turn_before - turn_ + 1;
    usage.instructions += turn_before - turn_;

    if (stop.reason == cpu::StopReason::budget) {
        return switch_thread();
    }
    if (stop.reason != cpu::StopReason::custom) {
        return fail(fault_for_stop(stop, memory_.failure()));
    }
    ++usage.instructions;
    return hw::Word{stop.instruction}.is_tensor() ? execute_tensor(stop, datapath, budget, usage)
                                                  : execute_control(stop);
}

Block::Step Block::execute_control(const cpu::Stop& stop) {
    const hw::Word word{stop.instruction};
    if (!word.is_control()) {
        return fail(illegal(stop));
    }
    if (word.funct7() == VNPU_CONTROL_TRAP) {
        return fail({.cause = VNPU_FAULT_TRAP,
                     .address = source(hart(), word.rs2()),
                     .detail = source(hart(), word.rs1())});
    }
    if (word.funct7() > VNPU_CONTROL_BARRIER || word.rs1() != 0 || word.rs2() != 0) {
        return fail(illegal(stop));
    }
    const bool exits = word.funct7() == VNPU_CONTROL_EXIT;
    state_.threads[state_.current] = exits ? Thread::exited : Thread::at_barrier;
    hart().pc = exits ? 0 : hart().pc + sizeof(uint32_t);
    return switch_thread();
}

Block::Step Block::execute_tensor(const cpu::Stop& stop, datapath::Datapath& datapath,
                                  int64_t& budget, Usage& usage) {
    const hw::Word word{stop.instruction};
    const uint64_t descriptor = source(hart(), word.rs1());
    const datapath::Result result = datapath.execute(word.funct7(), descriptor, *this);
    switch (result.status) {
    case datapath::Status::ok:
        break;
    case datapath::Status::memory_fault:
        return fail(memory_.failure().record());
    case datapath::Status::unknown_operation:
        return fail(illegal(stop));
    default:
        return fail(
            {.cause = cause_for(result.status), .address = descriptor, .detail = result.detail});
    }
    hart().pc += sizeof(uint32_t);
    budget -= least_tensor_cost +
              static_cast<int64_t>(result.work * full_tensor_cost / datapath::work_limit());
    usage.tensor_operations += result.operations;
    usage.tensor_bytes += result.bytes;
    return Step::running;
}

Block::Step Block::switch_thread() {
    turn_ = turn_instructions;
    const auto begin = state_.threads.begin();
    const auto end = begin + dispatch_.threads;
    auto next = std::find(begin + state_.current + 1, end, Thread::runnable);
    if (next == end) {
        next = std::find(begin, end, Thread::runnable);
    }
    if (next != end) {
        state_.current = next - begin;
        return Step::running;
    }

    const auto waiting = std::find(begin, end, Thread::at_barrier);
    if (waiting == end) {
        progressed_ = true;
        return Step::finished;
    }
    state_.current = waiting - begin;
    if (std::count(begin, end, Thread::at_barrier) != dispatch_.threads) {
        hart().pc -= sizeof(uint32_t);
        const auto [x, y, z] =
            unflatten(std::find(begin, end, Thread::exited) - begin, dispatch_.command.block);
        return fail({.cause = VNPU_FAULT_BARRIER, .detail = x | y << 16 | uint64_t{z} << 32});
    }
    std::fill(begin, end, Thread::runnable);
    return Step::running;
}

Block::Step Block::fail(const vnpu_fault& fault) {
    fault_ = fault;
    return fault.cause == VNPU_FAULT_NONE ? Step::interrupted : Step::faulted;
}

vnpu_fault Block::report() const {
    vnpu_fault fault = fault_.cause == VNPU_FAULT_NONE ? vnpu_fault{} : fault_;
    const cpu::Hart& current = state_.harts[state_.current];
    const Index3 thread = unflatten(state_.current, dispatch_.command.block);
    fault.pc = current.pc;
    fault.return_address = current.x[register_ra];
    std::copy(position_.begin(), position_.end(), fault.block);
    std::copy(thread.begin(), thread.end(), fault.thread);
    return fault;
}

cpu::Window Block::map(uint64_t address, Access access) {
    if (access != Access::execute) {
        // By the page, or samples of an endless sweep would keep finding gaps between earlier ones.
        note_access(address - address % VNPU_PAGE_SIZE, access == Access::write);
    }
    return memory_.map(address, 1, access);
}

std::span<std::byte> Block::translate(uint64_t address, uint64_t size, bool write) {
    note_access(address, write);
    return memory_.translate(address, size, write);
}

bool Block::read_csr(uint32_t number, uint64_t& value) {
    const vnpu_command_dispatch& command = dispatch_.command;
    switch (number) {
    case VNPU_CSR_TIME:
        value = fabric_.host.now();
        return true;
    case VNPU_CSR_TILE_INDEX:
        value = tile_;
        return true;
    case VNPU_CSR_GENERATION:
        value = fabric_.generation;
        return true;
    case VNPU_CSR_SHARED_SIZE:
        value = command.shared_size;
        return true;
    case VNPU_CSR_WORK_LIMIT:
        value = datapath::work_limit();
        return true;
    case VNPU_CSR_FORMATS:
        value = vnpu_element_types_in(fabric_.generation);
        return true;
    case VNPU_CSR_TENSOR_OPS:
        value = vnpu_tensor_ops_in(fabric_.generation);
        return true;
    default:
        break;
    }

    const uint32_t axis = number % 4;
    if (axis == 3) {
        return false;
    }
    switch (number - axis) {
    case VNPU_CSR_THREAD_INDEX(0):
        value = unflatten(state_.current, command.block)[axis];
        return true;
    case VNPU_CSR_BLOCK_SIZE(0):
        value = command.block[axis];
        return true;
    case VNPU_CSR_BLOCK_INDEX(0):
        value = position_[axis];
        return true;
    case VNPU_CSR_GRID_SIZE(0):
        value = command.grid[axis];
        return true;
    case VNPU_CSR_GRID_OFFSET(0):
        value = command.offset[axis];
        return true;
    default:
        return false;
    }
}

}  // namespace vnpu::core
