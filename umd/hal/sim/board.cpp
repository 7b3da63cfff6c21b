// SPDX-License-Identifier: MIT
#include "hal/sim/board.h"

#include <sys/mman.h>

#include <cstring>
#include <stdexcept>

#include <vnpu/hw/injection.h>
#include <vnpu/hw/page_table.h>

namespace vnpu::sim {
namespace {

constexpr size_t most_guest_errors = 1000;

std::byte* reserve_vram(uint64_t size) {
    void* vram = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (vram == MAP_FAILED) {
        throw std::runtime_error("cannot reserve " + std::to_string(size) + " bytes of VRAM");
    }
    madvise(vram, size, MADV_HUGEPAGE);
    return static_cast<std::byte*>(vram);
}

Board& board_of(void* opaque) {
    return *static_cast<Board*>(opaque);
}

}  // namespace

Board::Board(const BoardConfig& config) : config_(config), vram_(reserve_vram(config.vram_size)) {
    const vnpu_device_config device_config{
        .generation = config.generation,
        .tiles = config.tiles,
        .workers = config.threads,
        .simd = config.simd.empty() ? nullptr : config.simd.c_str(),
        .vram = vram_,
        .vram_size = config.vram_size};
    const vnpu_device_host host = callbacks();
    std::array<char, 256> error{};
    device_ = vnpu_device_create(&device_config, &host, error.data(), error.size());
    if (device_ == nullptr) {
        munmap(vram_, config.vram_size);
        throw std::runtime_error(error.data());
    }
    for (unsigned index = 0; index < config.threads; ++index) {
        threads_.emplace_back(vnpu_device_run_worker, device_, index);
    }
    if (config.defer_dma || config.send_to_debugger) {
        threads_.emplace_back(&Board::serve_requests, this);
    }
}

Board::~Board() {
    as_owner(vnpu_device_shut_down);
    {
        const std::lock_guard lock(events_mutex_);
        closing_ = true;
    }
    events_changed_.notify_all();
    for (std::thread& thread : threads_) {
        thread.join();
    }
    vnpu_device_destroy(device_);
    munmap(vram_, config_.vram_size);
}

uint64_t Board::read(uint64_t offset) {
    const std::lock_guard lock(owner_mutex_);
    return vnpu_device_read(device_, offset, sizeof(uint64_t));
}

void Board::write(uint64_t offset, uint64_t value) {
    const std::lock_guard lock(owner_mutex_);
    vnpu_device_write(device_, offset, value, sizeof(uint64_t));
}

void Board::as_owner(const std::function<void(vnpu_device*)>& function) {
    const std::lock_guard lock(owner_mutex_);
    function(device_);
}

bool Board::wait(const std::function<bool()>& condition, Clock::time_point deadline) {
    std::unique_lock lock(events_mutex_);
    for (;;) {
        const uint64_t seen = wake_ups_;
        lock.unlock();
        if (condition()) {
            return true;
        }
        lock.lock();
        if (!events_changed_.wait_until(lock, deadline, [&] { return wake_ups_ != seen; })) {
            return false;
        }
    }
}

uint64_t Board::interrupt_count(unsigned vector) {
    const std::lock_guard lock(events_mutex_);
    return interrupts_.at(vector);
}

std::vector<std::string> Board::guest_errors() {
    const std::lock_guard lock(events_mutex_);
    return guest_errors_;
}

vnpu_device_host Board::callbacks() {
    vnpu_device_host host{.opaque = this};
    host.now = [](void*) -> uint64_t {
        return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
    };
    host.interrupt = [](void* opaque, unsigned vector) {
        Board& board = board_of(opaque);
        {
            const std::lock_guard lock(board.events_mutex_);
            ++board.interrupts_.at(vector);
            ++board.wake_ups_;
        }
        board.events_changed_.notify_all();
    };
    host.map_dma = [](void* opaque, uint64_t address, uint64_t* size, bool, bool is_owner,
                      void** data) {
        if (board_of(opaque).config_.defer_dma) {
            if (!is_owner) {
                return VNPU_DMA_DEFERRED;
            }
            *size = std::min<uint64_t>(*size, VNPU_PAGE_SIZE);
        }
        *data = reinterpret_cast<void*>(address);
        return address != 0 ? VNPU_DMA_MAPPED : VNPU_DMA_REFUSED;
    };
    host.request_service = [](void* opaque) {
        Board& board = board_of(opaque);
        const std::lock_guard lock(board.events_mutex_);
        board.service_requested_ = true;
        board.events_changed_.notify_all();
    };
    host.clear_vram = [](void* opaque, uint64_t offset, uint64_t size) {
        std::byte* first = board_of(opaque).vram_ + offset;
        if (size < VNPU_LARGE_PAGE_SIZE || size % VNPU_PAGE_SIZE != 0 ||
            madvise(first, size, MADV_DONTNEED) != 0) {
            std::memset(first, 0, size);
        }
    };
    host.discard_vram = [](void* opaque, uint64_t offset, uint64_t size) {
        madvise(board_of(opaque).vram_ + offset, size, MADV_DONTNEED);
    };
    host.inject_bus_fault = [](void* opaque, uint32_t kind) {
        // With no bus, there is nobody to tell of an AER error.
        if (kind == VNPU_INJECT_LINK_LOSS) {
            vnpu_device_set_link(board_of(opaque).device_, false);
        }
    };
    host.guest_error = [](void* opaque, const char* message) {
        Board& board = board_of(opaque);
        const std::lock_guard lock(board.events_mutex_);
        if (board.guest_errors_.size() < most_guest_errors) {
            board.guest_errors_.emplace_back(message);
        }
    };
    host.send_to_debugger = [](void* opaque, const void* data, size_t size) {
        board_of(opaque).config_.send_to_debugger({static_cast<const char*>(data), size});
    };
    host.trace = [](void*, vnpu_trace_event, uint64_t, uint64_t) {};
    return host;
}

void Board::serve_requests() {
    for (;;) {
        {
            std::unique_lock lock(events_mutex_);
            events_changed_.wait(lock, [this] { return service_requested_ || closing_; });
            if (closing_) {
                return;
            }
            service_requested_ = false;
        }
        as_owner(vnpu_device_service);
    }
}

}  // namespace vnpu::sim
