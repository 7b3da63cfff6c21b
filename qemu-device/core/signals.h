// SPDX-License-Identifier: MIT
// The wires between the host, the control core and the engines. Each may be driven from any thread.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

#include <vnpu/hw/control_core.h>
#include <vnpu/hw/registers.h>

#include "core/atomics.h"
#include "core/host.h"

namespace vnpu::core {

// To the host.
class Interrupts {
public:
    explicit Interrupts(const Host& host) : host_(host) {}

    void raise(unsigned vector) {
        if (drops.take()) {
            return;
        }
        host_.interrupt(vector);
        if (duplicates.take()) {
            host_.interrupt(vector);
        }
    }

    Countdown drops;
    Countdown duplicates;

private:
    const Host& host_;
};

// To the control core. Whoever raises one also wakes its task.
class Events {
public:
    void raise(vnpu_event event) { pending_ |= event; }
    bool any() const { return pending_ != 0; }
    uint64_t take() { return pending_.exchange(0); }

private:
    std::atomic<uint64_t> pending_{0};
};

class Doorbells {
public:
    void ring(unsigned queue, uint32_t value) {
        values_[queue] = value;
        rung_[queue / 64] |= uint64_t{1} << queue % 64;
    }

    // As VNPU_LOCAL_NEXT_DOORBELL. Goes round in turn, so that no queue can drown out another.
    uint64_t take() {
        for (size_t step = 0; step <= rung_.size(); ++step) {
            const size_t word = (next_ / 64 + step) % rung_.size();
            const uint64_t rung = rung_[word] & (step == 0 ? ~uint64_t{0} << next_ % 64 : ~0ull);
            if (rung != 0) {
                const uint64_t queue = word * 64 + std::countr_zero(rung);
                rung_[word] &= ~(uint64_t{1} << queue % 64);
                next_ = (queue + 1) % VNPU_QUEUE_COUNT;
                return queue << 32 | values_[queue];
            }
        }
        return VNPU_NO_DOORBELL;
    }

private:
    std::array<std::atomic<uint32_t>, VNPU_QUEUE_COUNT> values_{};
    std::array<std::atomic<uint64_t>, VNPU_QUEUE_COUNT / 64> rung_{};
    uint64_t next_ = 0;  // the control core's alone
};

class Mailbox {
public:
    using Words = std::array<std::atomic<uint64_t>, VNPU_MAILBOX_WORDS>;

    // As VNPU_INJECT_CORRUPT_REPLY.
    bool corrupt_next_reply(uint64_t argument) {
        if (argument >> 33 >= VNPU_MAILBOX_WORDS) {
            return false;
        }
        corruption_ = argument;
        return true;
    }

    void complete_reply() {
        if (const uint64_t corruption = corruption_.exchange(intact); corruption != intact) {
            const uint64_t half = corruption >> 32;
            const uint64_t shift = half % 2 * 32;
            std::atomic<uint64_t>& word = reply[half / 2];
            word = (word & ~(uint64_t{UINT32_MAX} << shift)) | (corruption & UINT32_MAX) << shift;
        }
        replied = true;
    }

    Words request{};
    Words reply{};
    std::atomic<bool> replied{false};

private:
    static constexpr uint64_t intact = ~uint64_t{0};
    std::atomic<uint64_t> corruption_{intact};
};

// Which register of an array is at `offset`, if any.
inline std::optional<unsigned> register_index(uint64_t offset, uint64_t base, uint64_t count,
                                              uint64_t stride = sizeof(uint64_t)) {
    const uint64_t distance = offset - base;
    if (distance >= count * stride || distance % stride != 0) {
        return std::nullopt;
    }
    return distance / stride;
}

}  // namespace vnpu::core
