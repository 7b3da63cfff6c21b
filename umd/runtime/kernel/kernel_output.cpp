// SPDX-License-Identifier: MIT
#include "runtime/kernel/kernel_output.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>

#include "runtime/address.h"
#include "runtime/error.h"

namespace vnpu::runtime {
namespace {

using print::Conversion;
using print::RecordState;

constexpr char size_variable[] = "VNPU_PRINTF_BUFFER_SIZE";
constexpr uint64_t default_size = 4 << 20;
constexpr uint64_t min_size = 4 << 10;
constexpr uint64_t max_size = 1 << 30;

uint64_t buffer_size() {
    const char* setting = std::getenv(size_variable);
    if (!setting || *setting == '\0') {
        return default_size;
    }
    const std::string_view text = setting;
    uint64_t size = 0;
    if (std::from_chars(text.begin(), text.end(), size).ptr != text.end() || size < min_size ||
        size > max_size) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{} is \"{}\", not a number of bytes from {} to {}",
             size_variable, text, min_size, max_size);
    }
    return size;
}

// Turns one record, without its header, into text. Past the record's end, arguments are zero.
class Formatter {
public:
    Formatter(std::span<const uint64_t> record, std::string& text) : rest_(record), text_(text) {}

    void run() {
        const std::string format = take_string();
        for (const char* next = format.c_str(); *next != '\0';) {
            if (*next != '%') {
                text_ += *next++;
                continue;
            }
            const Conversion conversion(next + 1);
            if (!convert(conversion)) {
                text_.append(next, conversion.end);
            }
            next = conversion.end;
        }
    }

private:
    uint64_t take_word() {
        if (rest_.empty()) {
            return 0;
        }
        return std::exchange(rest_, rest_.subspan(1)).front();
    }

    std::string take_string() {
        const uint64_t claimed = take_word();
        std::string text(reinterpret_cast<const char*>(rest_.data()),
                         std::min<uint64_t>(claimed, rest_.size_bytes()));
        rest_ = rest_.subspan(round_up(text.size(), sizeof(uint64_t)) / sizeof(uint64_t));
        return text;
    }

    int take_number(int written, int if_absent) {
        if (written != Conversion::from_argument) {
            return written == Conversion::absent ? if_absent : written;
        }
        return std::clamp(static_cast<int>(take_word()), -Conversion::max_number,
                          Conversion::max_number);
    }

    // The C library gets a format that is built here, and never the kernel's own.
    bool convert(const Conversion& conversion) {
        const int width = take_number(conversion.width, 0);
        const int precision = take_number(conversion.precision, -1);
        const auto append = [&](int digits, const char* length, auto value) {
            const std::string format = '%' + std::string(conversion.flags, conversion.flags_end) +
                                       "*.*" + length + conversion.letter;
            char* piece = nullptr;
            const int size = asprintf(&piece, format.c_str(), width, digits, value);
            if (size < 0) {
                throw std::bad_alloc();
            }
            const std::unique_ptr<char, decltype(&std::free)> owner(piece, std::free);
            text_.append(piece, size);
        };
        if (conversion.is_string()) {
            append(-1, "", take_string().c_str());  // the tile has applied the precision
            return true;
        }

        const uint64_t word = conversion.has_value() ? take_word() : 0;
        const unsigned unused_bits = 64 - conversion.bits;
        const auto is_one_of = [&](std::string_view letters) {
            return letters.find(conversion.letter) != std::string_view::npos;
        };
        if (is_one_of("di")) {
            append(precision, "ll", static_cast<long long>(word << unused_bits) >> unused_bits);
        } else if (is_one_of("ouxX")) {
            append(precision, "ll",
                   static_cast<unsigned long long>(word << unused_bits >> unused_bits));
        } else if (is_one_of("aAeEfFgG")) {
            append(precision, "", std::bit_cast<double>(word));
        } else if (is_one_of("c")) {
            append(-1, "", static_cast<int>(word));
        } else if (is_one_of("p")) {
            append(-1, "", pointer_to(word));
        } else if (is_one_of("%")) {
            text_ += '%';
        } else {
            return false;
        }
        return true;
    }

    std::span<const uint64_t> rest_;
    std::string& text_;
};

}  // namespace

uint64_t KernelOutput::buffer_address() {
    const std::lock_guard lock(mutex_);
    if (!header_) {
        const uint64_t size = buffer_size();
        allocation_.emplace(context_, hal::Placement::system, size);
        allocation_->buffer().set_label("printf");
        auto* header = static_cast<print::BufferHeader*>(
            pointer_to(allocation_->bind_for_cpu_and_device(hal::Access::read_write)));
        header->capacity = capacity_ = (size - sizeof *header) / sizeof(uint64_t);
        header_ = header;
    }
    return address_of(header_);
}

void KernelOutput::flush() {
    print::BufferHeader* const header = header_;
    if (!header) {
        return;
    }
    const std::lock_guard lock(mutex_);
    if (const std::string text = take_text(); !text.empty()) {
        std::fwrite(text.data(), 1, text.size(), stdout);
        std::fflush(stdout);
    }
    const uint64_t dropped = std::atomic_ref(header->dropped);
    if (const uint64_t newly = dropped - std::exchange(dropped_, dropped)) {
        const std::string warning = fmt::format(
            "vnpu: {} calls of printf in kernels were lost, as the buffer was full; raise {}\n",
            newly, size_variable);
        std::fputs(warning.c_str(), stderr);
    }
}

std::atomic_ref<uint64_t> KernelOutput::word_at(uint64_t position) const {
    return std::atomic_ref(reinterpret_cast<uint64_t*>(header_.load() + 1)[position % capacity_]);
}

// Skips the words of threads that have claimed them and written nothing yet. Such a thread writes
// its header first, so a word is a header if those before it are still zero after it was read.
uint64_t KernelOutput::find_record(uint64_t position, uint64_t end) const {
    for (;;) {
        uint64_t found = position;
        while (found < end && word_at(found) == 0) {
            ++found;
        }
        if (found == end) {
            return end;
        }
        end = found;
    }
}

std::string KernelOutput::take_text() {
    print::BufferHeader& header = *header_;
    const uint64_t end =
        std::clamp(std::atomic_ref(header.reserved).load(), consumed_, consumed_ + capacity_);
    std::string text;
    std::vector<uint64_t> record;
    for (uint64_t start = find_record(consumed_, end); start < end;) {
        const uint64_t first = word_at(start);
        const uint64_t size = std::clamp<uint64_t>(first >> 8, 1, end - start);
        if (first == record_header(size, RecordState::complete)) {
            record.clear();
            for (uint64_t position = start + 1; position < start + size; ++position) {
                record.push_back(word_at(position));
            }
            Formatter(record, text).run();
            word_at(start) = record_header(size, RecordState::printed);
        }
        if (start == consumed_ && first != record_header(size, RecordState::writing)) {
            while (consumed_ < start + size) {
                word_at(consumed_++).store(0, std::memory_order_relaxed);
            }
        }
        start = find_record(start + size, end);
    }
    std::atomic_ref(header.consumed) = consumed_;
    return text;
}

}  // namespace vnpu::runtime
