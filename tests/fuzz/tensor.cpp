// SPDX-License-Identifier: MIT
// Any descriptor, on buffers that are allocations of their own, so that ASan sees one byte too
// many.
#include <array>

#include "fuzz/target.h"
#include "qemu-device/datapath/case.h"

namespace vnpu::fuzz {
namespace {

namespace cases = datapath::test;
using datapath::Status;

constexpr size_t largest_input = 2048;
constexpr uint32_t largest_buffer = 128 << 10;

// The buffers' bytes follow, the descriptor first, and are used over again if they run out.
struct Header {
    uint8_t operation;
    uint8_t path;
    uint8_t generation;
    uint8_t piece_size;  // in units of 64 bytes
    std::array<uint32_t, 15> sizes;
};

cases::Case decode(const Header& header, std::string_view contents) {
    cases::Case decoded(0);
    decoded.operation = header.operation;
    decoded.buffers.clear();
    size_t next = 0;
    for (const uint32_t size : header.sizes) {
        cases::Bytes& buffer = decoded.buffers.emplace_back(size % (largest_buffer + 1));
        for (size_t done = 0; done < buffer.size() && !contents.empty();) {
            const size_t count =
                contents.copy(reinterpret_cast<char*>(&buffer[done]), buffer.size() - done, next);
            next = (next + count) % contents.size();
            done += count;
        }
    }
    return decoded;
}

bool are_equal(const std::vector<cases::Bytes>& left, const std::vector<cases::Bytes>& right) {
    return std::ranges::equal(left, right, [](const cases::Bytes& a, const cases::Bytes& b) {
        return a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0;
    });
}

bool run_instruction(std::string_view input) {
    static const std::vector<datapath::SimdPath> paths = cases::available_paths();
    const auto header = take<Header>(input);
    const cases::Case instruction = decode(header, input);
    const auto execute = [&] {
        cases::BufferMemory memory(instruction.buffers, uint64_t{header.piece_size} * 64);
        const Status status =
            instruction.run(memory, paths[header.path % paths.size()], header.generation % 2 + 1)
                .status;
        return std::pair(status, memory.buffers());
    };

    const auto [status, buffers] = execute();
    if (status != Status::ok && status != Status::bad_index) {
        require(are_equal(buffers, instruction.buffers), "a refused instruction writes nothing");
        return false;
    }
    // The staging memory now holds other leftovers, which could be another process's.
    require(are_equal(execute().second, buffers), "a result depends on its operands alone");
    return status == Status::ok;
}

std::vector<std::string> instructions(size_t wanted) {
    using namespace cases;
    std::vector<std::string> all;
    for (uint64_t seed = 0; all.size() < wanted; ++seed) {
        const Case made = makers[seed % std::size(makers)](seed);
        Header header{static_cast<uint8_t>(made.operation), static_cast<uint8_t>(seed % 3), 1,
                      static_cast<uint8_t>(seed % 4 == 0 ? 16 : 0)};
        const auto is_large = [](const Bytes& buffer) { return buffer.size() > largest_buffer; };
        if (made.buffers.size() > header.sizes.size() ||
            std::ranges::any_of(made.buffers, is_large)) {
            continue;
        }
        std::string contents;
        for (size_t index = 0; index < made.buffers.size(); ++index) {
            header.sizes[index] = made.buffers[index].size();
            contents += bytes_of(made.buffers[index]);
        }
        all.push_back((bytes_of(header) + contents).substr(0, largest_input));
    }
    return all;
}

}  // namespace

const Target tensor{"tensor", largest_input, instructions, run_instruction};

}  // namespace vnpu::fuzz
