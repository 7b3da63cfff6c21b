// SPDX-License-Identifier: MIT
#include "cpu/code_cache.h"

namespace vnpu::cpu {

CodePage* CodeCache::find_or_add(uint64_t pc) {
    const uint64_t base = pc - pc % CodePage::size;
    uint32_t slot = home_slot(pc);
    for (; table_[slot] != nullptr; slot = (slot + 1) % table_.size()) {
        if (table_[slot]->base == base) {
            return table_[slot];
        }
    }
    if (used_ == capacity) {
        clear();
        slot = home_slot(pc);
    }

    CodePage& page = pages_[used_++];
    page.base = base;
    page.slot = slot;
    page.ops.fill({.handler = undecoded_});
    page.ops.back().handler = page_end_;
    table_[slot] = &page;
    return &page;
}

void CodeCache::clear() {
    for (size_t i = 0; i < used_; ++i) {
        table_[pages_[i].slot] = nullptr;
    }
    used_ = 0;
}

}  // namespace vnpu::cpu
