// SPDX-License-Identifier: MIT
// Decoded instructions, in a fixed number of pages found by address.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/op.h"

namespace vnpu::cpu {

struct CodePage {
    static constexpr uint64_t size = 1024;  // bytes of code
    static constexpr size_t length = size / instruction_size;

    uint64_t base;
    uint32_t slot;  // in CodeCache's table
    // The extra one leads to the next page, so that no handler has to check for the end.
    std::array<Op, length + 1> ops;
    std::array<uint32_t, length> words;

    Op* op_at(uint64_t pc) { return &ops[pc % size / instruction_size]; }
    size_t index_of(const Op* op) const { return op - ops.data(); }
    uint64_t pc_of(const Op* op) const { return base + index_of(op) * instruction_size; }
};

class CodeCache {
public:
    // A new page's instructions all start as `undecoded`, and `page_end` follows them.
    CodeCache(Handler undecoded, Handler page_end) : undecoded_(undecoded), page_end_(page_end) {}

    // Null if finding the page takes more than one probe.
    CodePage* find_quickly(uint64_t pc) const {
        CodePage* page = table_[home_slot(pc)];
        return page != nullptr && pc - page->base < CodePage::size ? page : nullptr;
    }

    // May recycle every other page.
    CodePage* find_or_add(uint64_t pc);

    // Costs a store for each page in use. Pages keep their contents until find_or_add().
    void clear();

private:
    static constexpr size_t capacity = 512;
    static constexpr unsigned table_bits = 11;

    static uint32_t home_slot(uint64_t pc) {
        constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        return pc / CodePage::size * golden_ratio >> (64 - table_bits);
    }

    Handler undecoded_;
    Handler page_end_;
    size_t used_ = 0;
    std::array<CodePage*, size_t{1} << table_bits> table_{};
    // Left uninitialised, so that the host only backs the pages that are used.
    std::array<CodePage, capacity> pages_;
};

}  // namespace vnpu::cpu
