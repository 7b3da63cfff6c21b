// SPDX-License-Identifier: MIT
// Any page tables. A copy through them must do what a plain reading of page_table.h says.
#include <vnpu/hw/page_table.h>

#include "fuzz/machine.h"
#include "fuzz/target.h"
#include "support/commands.h"

namespace vnpu::fuzz {
namespace {

// The fuzzer's tables hang from this entry of the subject's root. The commands stay reachable.
constexpr unsigned root_index = 1;
constexpr uint64_t window = uint64_t{root_index} << VNPU_LEVEL_SHIFT(3);
constexpr uint64_t tables = 0x300000;
constexpr uint64_t tables_size = Machine::system_size;

// Stores follow.
struct Header {
    uint64_t root_entry;
    uint32_t source;  // in the window
    uint32_t size;
};

// Fills `count` entries that count up a page at a time, in VRAM and in system memory alike.
struct Store {
    uint64_t entry;
    uint32_t index;
    uint32_t count;
};

struct Translation {
    vnpu_fault_cause cause = VNPU_FAULT_NONE;
    const std::byte* page = nullptr;  // null without a cause if the answer is unknown
};

// The job itself changes the firmware's memory and the copy's destination.
bool is_changing(uint64_t offset) {
    return (offset >= place::log && offset < place::payload) ||
           (offset >= place::data && offset < place::data + place::region_size);
}

Translation locate(const Machine& machine, uint64_t entry, uint64_t offset) {
    const uint64_t target = (entry & VNPU_PTE_ADDRESS) + offset;
    if ((entry & VNPU_PTE_SYSTEM) == 0) {
        if (is_changing(target)) {
            return {};
        }
        return target < Machine::vram_size ? Translation{.page = machine.vram() + target}
                                           : Translation{VNPU_FAULT_BAD_PAGE_TABLE};
    }
    const uint64_t in_system = target - Machine::system_base;
    return in_system < Machine::system_size
               ? Translation{.page = machine.system_memory() + in_system}
               : Translation{VNPU_FAULT_DMA};
}

Translation translate_for_reading(const Machine& machine, uint64_t entry, uint64_t page_address) {
    constexpr uint64_t rights = VNPU_PTE_READ | VNPU_PTE_WRITE | VNPU_PTE_EXECUTE;
    for (unsigned level = VNPU_TABLE_LEVELS - 1;; --level) {
        if ((entry & VNPU_PTE_VALID) == 0) {
            return {VNPU_FAULT_UNMAPPED};
        }
        const bool large = (entry & VNPU_PTE_LARGE) != 0;
        const bool leaf = level == 0 || large;
        const bool misplaced = large && (level != 1 || entry % VNPU_LARGE_PAGE_SIZE >= 4096);
        const bool wrong_rights = leaf
                                      ? (entry & (VNPU_PTE_READ | VNPU_PTE_WRITE)) == VNPU_PTE_WRITE
                                      : (entry & rights) != 0;
        if ((entry & VNPU_PTE_RESERVED) != 0 || misplaced || wrong_rights) {
            return {VNPU_FAULT_BAD_PAGE_TABLE};
        }
        const Translation next =
            locate(machine, entry, large ? page_address % VNPU_LARGE_PAGE_SIZE : 0);
        if (next.page == nullptr) {
            return next;
        }
        if (leaf) {
            return (entry & VNPU_PTE_READ) != 0 ? next : Translation{VNPU_FAULT_PERMISSION};
        }
        std::memcpy(&entry, next.page + 8 * VNPU_TABLE_INDEX(page_address, level - 1), 8);
    }
}

void fill_tables(const Machine& machine, std::string_view stores) {
    auto* in_vram = reinterpret_cast<uint64_t*>(machine.vram() + tables);
    while (!stores.empty()) {
        const auto store = take<Store>(stores);
        for (uint32_t done = 0; done <= store.count % 16; ++done) {
            in_vram[(store.index + done) % (tables_size / 8)] = store.entry + done * VNPU_PAGE_SIZE;
        }
    }
    std::memcpy(machine.system_memory(), in_vram, tables_size);
}

bool run_tables(std::string_view input) {
    const auto header = take<Header>(input);
    Machine machine;
    machine.boot();
    fill_tables(machine, input);
    const uint64_t root = machine.read(VNPU_REG_SPACE_ROOT(Machine::subject + 1));
    machine.store((root & VNPU_PTE_ADDRESS) + sizeof(uint64_t) * root_index,
                  bytes_of(header.root_entry));

    const uint64_t source = window + header.source;
    const uint64_t size = header.size % place::region_size;
    const std::string list = bytes_of(test::Commands().copy(place::data, source, size).bytes);
    machine.store(place::commands, list);
    machine.submit(Machine::subject, place::commands, list.size(), 0);
    const vnpu_fault fault = machine.finish(Machine::subject);

    bool copied_right = true;
    for (uint64_t done = 0; done < size;) {
        const uint64_t offset = (source + done) % VNPU_PAGE_SIZE;
        const uint64_t length = std::min<uint64_t>(size - done, VNPU_PAGE_SIZE - offset);
        const Translation expected =
            translate_for_reading(machine, header.root_entry, source + done - offset);
        if (expected.page == nullptr && expected.cause == VNPU_FAULT_NONE) {
            return false;
        }
        if (expected.page == nullptr) {
            require(fault.cause == expected.cause, "a fault has the cause that the tables give");
            require(fault.address == source + done, "a fault names the first byte out of reach");
            return false;
        }
        copied_right &=
            std::memcmp(machine.vram() + place::data + done, expected.page + offset, length) == 0;
        done += length;
    }
    require(fault.cause == VNPU_FAULT_NONE, "a copy from mapped memory succeeds");
    require(copied_right, "a copy reads the pages that the tables name");
    return true;
}

std::vector<std::string> mappings(size_t wanted) {
    constexpr uint64_t in_system = Machine::system_base | VNPU_PTE_SYSTEM | VNPU_PTE_VALID;
    constexpr uint64_t in_vram = tables | VNPU_PTE_VALID;
    constexpr uint64_t large = VNPU_PTE_VALID | VNPU_PTE_READ | VNPU_PTE_LARGE;
    std::vector<std::string> all;
    for (const uint64_t table : {in_vram, in_system}) {
        const std::string upper = bytes_of(Store{table + 0x1000, 0, 0});
        for (const uint64_t page : {in_vram, in_system}) {
            all.push_back(bytes_of(Header{table, 0x123, 20000}) + upper +
                          bytes_of(Store{table + 0x2000, 512, 0}) +
                          bytes_of(Store{page | VNPU_PTE_READ, 1024, 2}) +
                          bytes_of(Store{page | VNPU_PTE_READ | VNPU_PTE_WRITE, 1027, 4}));
        }
        all.push_back(bytes_of(Header{table, 0x1ff800, 9000}) + upper +
                      bytes_of(Store{large, 512, 0}) +
                      bytes_of(Store{large + VNPU_LARGE_PAGE_SIZE, 513, 0}));
    }
    return spread(all, wanted);
}

}  // namespace

const Target page_tables{"page-tables", 512, mappings, run_tables};

}  // namespace vnpu::fuzz
