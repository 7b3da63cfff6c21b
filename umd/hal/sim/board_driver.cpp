// SPDX-License-Identifier: MIT
#include "hal/sim/board_driver.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

asm(".pushsection .rodata\n"
    ".balign 8\n"
    ".globl vnpu_sim_firmware\n"
    ".hidden vnpu_sim_firmware\n"
    "vnpu_sim_firmware: .incbin \"" VNPU_FIRMWARE_IMAGE
    "\"\n"
    ".popsection");
extern "C" const vnpu_fw_image_header vnpu_sim_firmware[];

namespace vnpu::sim {
namespace {

constexpr std::chrono::seconds firmware_timeout{30};
constexpr std::chrono::milliseconds firmware_poll{20};

constexpr uint64_t log_offset = 64;
constexpr uint64_t log_capacity = 16384;
constexpr uint64_t payload_offset = 32768;

constexpr uint64_t ring_offset = VNPU_PAGE_SIZE;
constexpr uint64_t save_offset = ring_offset + Queue::ring_entries * sizeof(vnpu_fw_job);

uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

// Counted in polls, so that neither a pause of the process nor a busy host is held against it.
bool wait_for_firmware(Board& board, const std::function<bool()>& condition) {
    for (auto polls = firmware_timeout / firmware_poll; polls > 0;) {
        if (board.wait(condition, Board::Clock::now() + firmware_poll)) {
            return true;
        }
        if (board.read(VNPU_REG_HELD_UP) != 1) {
            --polls;
        }
    }
    return false;
}

// `size_register` is VNPU_REG_CLEAR_SIZE or VNPU_REG_DISCARD_SIZE.
void wipe_vram(Board& board, uint64_t size_register, uint64_t offset, uint64_t size) {
    board.as_owner([&](vnpu_device* device) {
        for (const uint64_t end = offset + size; offset < end;) {
            const uint64_t next = std::min(end, round_up(offset + 1, VNPU_CLEAR_MAX_SIZE));
            vnpu_device_write(device, VNPU_REG_CLEAR_OFFSET, offset, sizeof(uint64_t));
            vnpu_device_write(device, size_register, next - offset, sizeof(uint64_t));
            offset = next;
        }
    });
}

void wait_for_invalidation(Board& board) {
    while (board.read(VNPU_REG_INVALIDATE_BUSY) == 1) {
        std::this_thread::yield();
    }
}

template <typename Message>
uint32_t send(Driver& driver, uint32_t type, Message message) {
    message.header = {.type = type, .size = sizeof(message)};
    return driver.request(std::as_bytes(std::span(&message, 1))).status;
}

}  // namespace

uint64_t RangeAllocator::allocate(uint64_t count, uint64_t alignment) {
    const std::lock_guard lock(mutex_);
    for (const auto& range : free_) {
        const auto [first, available] = range;
        const uint64_t skipped = round_up(first, alignment) - first;
        if (skipped > available || count > available - skipped) {
            continue;
        }
        free_.erase(first);
        if (skipped != 0) {
            free_[first] = skipped;
        }
        if (const uint64_t rest = available - skipped - count; rest != 0) {
            free_[first + skipped + count] = rest;
        }
        return first + skipped;
    }
    throw std::bad_alloc();
}

uint64_t RangeAllocator::allocate_from_top(uint64_t count) {
    const std::lock_guard lock(mutex_);
    for (auto range = free_.rbegin(); range != free_.rend(); ++range) {
        if (range->second >= count) {
            const uint64_t first = range->first + (range->second -= count);
            if (range->second == 0) {
                free_.erase(first);
            }
            return first;
        }
    }
    throw std::bad_alloc();
}

void RangeAllocator::release(uint64_t first, uint64_t count) {
    const std::lock_guard lock(mutex_);
    if (const auto after = free_.extract(first + count)) {
        count += after.mapped();
    }
    const auto next = free_.upper_bound(first);
    if (next != free_.begin() && std::prev(next)->first + std::prev(next)->second == first) {
        std::prev(next)->second += count;
    } else {
        free_[first] = count;
    }
}

VramBuffer::VramBuffer(Driver& driver, uint64_t size)
    : driver_(driver),
      size_(round_up(std::clamp<uint64_t>(size, 1, uint64_t{1} << 62), VNPU_PAGE_SIZE)),
      // A buffer is contiguous here, so small ones, which live long, stay clear of large ones.
      offset_(size_ < 8 << 20 ? driver.vram_.allocate_from_top(size_)
                              : driver.vram_.allocate(size_, VNPU_PAGE_SIZE)) {
    wipe_vram(driver.board_, VNPU_REG_CLEAR_SIZE, offset_, size_);
}

VramBuffer::~VramBuffer() {
    wipe_vram(driver_.board_, VNPU_REG_DISCARD_SIZE, offset_, size_);
    driver_.vram_.release(offset_, size_);
}

std::byte* VramBuffer::data() const {
    return driver_.board_.vram() + offset_;
}

AddressSpace::AddressSpace(Driver& driver) : driver_(driver) {
    tables_.push_back(std::make_unique<VramBuffer>(driver, VNPU_PAGE_SIZE));
    number_ = driver.spaces_.allocate(1);
    install();
}

AddressSpace::~AddressSpace() {
    driver_.board_.write(VNPU_REG_SPACE_ROOT(number_), 0);
    wait_for_invalidation(driver_.board_);
    driver_.spaces_.release(number_, 1);
}

void AddressSpace::install() {
    driver_.board_.write(VNPU_REG_SPACE_ROOT(number_), tables_.front()->offset() | VNPU_PTE_VALID);
}

void AddressSpace::map(uint64_t address, uint64_t target, uint64_t size, uint64_t flags) {
    const std::lock_guard lock(mutex_);
    for (uint64_t done = 0; done < size; done += VNPU_PAGE_SIZE) {
        __atomic_store_n(leaf_entry(address + done), (target + done) | flags | VNPU_PTE_VALID,
                         __ATOMIC_RELEASE);
    }
}

void AddressSpace::unmap(uint64_t address, uint64_t size) {
    const std::lock_guard lock(mutex_);
    for (uint64_t done = 0; done < size; done += VNPU_PAGE_SIZE) {
        __atomic_store_n(leaf_entry(address + done), 0, __ATOMIC_RELEASE);
    }
    driver_.board_.write(VNPU_REG_INVALIDATE, number_);
    wait_for_invalidation(driver_.board_);
}

uint64_t* AddressSpace::leaf_entry(uint64_t address) {
    auto* table = reinterpret_cast<uint64_t*>(tables_.front()->data());
    for (unsigned level = VNPU_TABLE_LEVELS - 1; level > 0; --level) {
        uint64_t* entry = &table[VNPU_TABLE_INDEX(address, level)];
        if (*entry == 0) {
            tables_.push_back(std::make_unique<VramBuffer>(driver_, VNPU_PAGE_SIZE));
            __atomic_store_n(entry, tables_.back()->offset() | VNPU_PTE_VALID, __ATOMIC_RELEASE);
        }
        table = reinterpret_cast<uint64_t*>(driver_.board_.vram() + (*entry & VNPU_PTE_ADDRESS));
    }
    return &table[VNPU_TABLE_INDEX(address, 0)];
}

Queue::Queue(Driver& driver, const AddressSpace& space, uint32_t priority)
    : driver_(driver),
      memory_(driver, save_offset + driver.board_.read(VNPU_REG_SAVE_AREA_SIZE)),
      space_(space.number()),
      priority_(priority),
      number_(driver.queues_.allocate(1)) {
    try {
        create(0);
    } catch (...) {
        driver_.queues_.release(number_, 1);
        throw;
    }
}

Queue::~Queue() {
    if (driver_.board_.read(VNPU_REG_CORE_STATE) == VNPU_CORE_READY) {
        request(VNPU_FW_DESTROY_QUEUE);
    }
    driver_.firmware_space_.unmap(memory_.offset(), memory_.size());
    driver_.queues_.release(number_, 1);
}

void Queue::create(uint32_t flags) {
    const uint64_t base = driver_.share(memory_);
    const uint32_t result = send(driver_, VNPU_FW_CREATE_QUEUE,
                                 vnpu_fw_create_queue{.queue = number_,
                                                      .space = space_,
                                                      .priority = priority_,
                                                      .flags = flags,
                                                      .ring_entries = ring_entries,
                                                      .ring_address = base + ring_offset,
                                                      .status_address = base,
                                                      .save_address = base + save_offset});
    if (result != VNPU_FW_OK) {
        throw std::runtime_error("the firmware refused a queue: status " + std::to_string(result));
    }
}

uint32_t Queue::request(uint32_t type) {
    return send(driver_, type, vnpu_fw_queue_request{.queue = number_});
}

uint64_t Queue::submit(uint64_t commands, uint64_t size, uint64_t time_limit_ns) {
    const std::lock_guard lock(mutex_);
    while (!wait_for_firmware(driver_.board_,
                              [this] { return submitted_ - completed() < ring_entries; })) {
    }
    auto* ring = reinterpret_cast<vnpu_fw_job*>(memory_.data() + ring_offset);
    ring[++submitted_ % ring_entries] = {commands, size, time_limit_ns};
    driver_.board_.write(VNPU_REG_DOORBELL(number_), submitted_);
    return submitted_;
}

const vnpu_queue_status& Queue::status() const {
    return *reinterpret_cast<const vnpu_queue_status*>(memory_.data());
}

uint64_t Queue::completed() const {
    return __atomic_load_n(&status().completed, __ATOMIC_ACQUIRE);
}

Driver::Driver(Board& board)
    : board_(board),
      vram_(0, board.read(VNPU_REG_VRAM_SIZE)),
      firmware_space_(*this),
      boot_memory_(*this, payload_offset + vnpu_sim_firmware->payload_size) {
    boot();
}

Driver::~Driver() {
    board_.as_owner(vnpu_device_reset);
}

void Driver::boot(uint32_t arguments_size) {
    const vnpu_fw_image_header& image = *vnpu_sim_firmware;
    const uint64_t base = share(boot_memory_);
    const vnpu_fw_boot_arguments arguments{
        .size = arguments_size, .log_address = base + log_offset, .log_capacity = log_capacity};
    std::memcpy(boot_memory_.data(), &arguments, sizeof(arguments));
    std::memcpy(boot_memory_.data() + payload_offset,
                reinterpret_cast<const std::byte*>(&image) + image.header_size, image.payload_size);

    firmware_space_.install();
    board_.write(VNPU_REG_BOOT_ADDRESS, base + payload_offset);
    board_.write(VNPU_REG_BOOT_SIZE, image.payload_size);
    board_.write(VNPU_REG_BOOT_ARGUMENT, base);
    board_.write(VNPU_REG_BOOT_START, 1);
    wait_for_firmware(board_,
                      [this] { return board_.read(VNPU_REG_CORE_STATE) != VNPU_CORE_BOOTING; });
    if (board_.read(VNPU_REG_CORE_STATE) != VNPU_CORE_READY) {
        throw std::runtime_error(std::string("the firmware did not boot: ") +
                                 vnpu_fault_cause_text(board_.read(VNPU_REG_HALT_CAUSE)));
    }
}

vnpu_fw_message Driver::request(std::span<const std::byte> message) {
    std::array<uint64_t, VNPU_MAILBOX_WORDS> words{};
    std::memcpy(words.data(), message.data(), std::min(message.size(), sizeof(words)));

    const std::lock_guard lock(mailbox_mutex_);
    for (uint64_t word = 0; word < words.size(); ++word) {
        board_.write(VNPU_REG_MAILBOX_REQUEST(word), words[word]);
    }
    board_.write(VNPU_REG_MAILBOX_SEND, 1);
    if (!wait_for_firmware(board_, [this] { return board_.read(VNPU_REG_MAILBOX_REPLIED) != 0; })) {
        throw std::runtime_error("the firmware does not answer");
    }
    vnpu_fw_message reply{};
    for (uint64_t word = 0; word < sizeof(reply) / sizeof(uint64_t); ++word) {
        words[word] = board_.read(VNPU_REG_MAILBOX_REPLY(word));
    }
    std::memcpy(&reply, words.data(), sizeof(reply));
    return reply;
}

std::string Driver::firmware_log() const {
    const auto* log = reinterpret_cast<const vnpu_fw_log*>(boot_memory_.data() + log_offset);
    const auto* ring = reinterpret_cast<const char*>(log + 1);
    const uint64_t written = __atomic_load_n(&log->written, __ATOMIC_ACQUIRE);
    std::string text;
    for (uint64_t at = written - std::min(written, log_capacity); at < written; ++at) {
        text += ring[at % log_capacity];
    }
    return text;
}

// Space 0 shows VRAM at its own offsets, so it needs no allocator of its own.
uint64_t Driver::share(const VramBuffer& buffer) {
    firmware_space_.map(buffer.offset(), buffer.offset(), buffer.size(),
                        VNPU_PTE_READ | VNPU_PTE_WRITE);
    return buffer.offset();
}

}  // namespace vnpu::sim
