// SPDX-License-Identifier: MIT
// One tensor instruction, the memory that it runs on, and what it should leave there.
#pragma once

#include <cstring>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include <vnpu/hw/tensor_work.h>

#include "datapath/datapath.h"
#include "qemu-device/datapath/numbers.h"

namespace vnpu::datapath::test {

using Bytes = std::vector<std::byte>;
using Index = std::vector<int64_t>;

// Buffer i starts at address (i + 1) << 32, and nothing is mapped between buffers.
class BufferMemory final : public Memory {
public:
    // Each piece is an allocation of its own. Size 0 keeps buffers whole.
    BufferMemory(const std::vector<Bytes>& buffers, uint64_t piece_size);

    std::span<std::byte> translate(uint64_t address, uint64_t size, bool write) override;
    std::vector<Bytes> buffers() const;

    std::function<bool(size_t buffer, bool write)> allows;  // optional

private:
    uint64_t piece_size_;
    std::vector<std::vector<Bytes>> pieces_;
};

struct Tensor {
    uint64_t address = 0;
    uint32_t format = VNPU_FORMAT_NONE;
    Index strides;

    uint64_t at(const Index& index) const;
    vnpu_tensor_view view() const;
    vnpu_tensor_matrix matrix() const;
    vnpu_tensor_vector vector() const;
};

// Each allows the layouts before it.
enum class Layout : uint8_t {
    dense,
    padded,     // and outer axes in any order and direction
    scattered,  // and the last axis too
    broadcast
};

using Generator = std::function<Number()>;

void for_each_index(const Index& extents, const std::function<void(const Index&)>& visit);
vnpu_tensor_shape shape_of(const Index& extents);
std::vector<SimdPath> available_paths();

class Case {
public:
    explicit Case(uint64_t seed) : buffers(1), random_(seed) {}

    int64_t integer(int64_t low, int64_t high);
    Number real(Number low, Number high);
    bool chance(int percent) { return integer(0, 99) < percent; }
    uint32_t pick(std::initializer_list<uint32_t> choices);
    uint32_t any_format();
    // Mostly small values, with the format's extremes and special values among them.
    Generator any_values(uint32_t format);
    Generator reals(Number low, Number high);
    // Up to `rank` axes and about `elements` elements, sometimes none.
    Index any_extents(int64_t rank, int64_t elements);

    // Random bytes, in a buffer of exactly that size.
    uint64_t allocate(uint64_t size);
    // Without a generator, it keeps the random bytes.
    Tensor tensor(uint32_t format, const Index& extents, Layout layout,
                  const Generator& values = {});

    std::byte* host(uint64_t address);
    Number get(const Tensor& tensor, const Index& index);

    // `value` is before rounding to the format, which an inexact element may do either way.
    void expect(uint64_t address, uint32_t format, Number value, Number tolerance = 0);

    template <typename Descriptor>
    void describe(uint32_t tensor_op, Descriptor fields) {
        operation = tensor_op;
        fields.size = sizeof(fields);
        buffers[0].resize(sizeof(fields));
        std::memcpy(buffers[0].data(), &fields, sizeof(fields));
    }

    template <typename Descriptor>
    Descriptor& descriptor() {
        return *reinterpret_cast<Descriptor*>(buffers[0].data());
    }

    Result run(BufferMemory& memory, SimdPath path, unsigned generation = 2) const;

    // Runs on every path, on whole and on fragmented memory. Says what went wrong, if anything.
    std::string verify() const;

    uint32_t operation = 0;
    std::vector<Bytes> buffers;  // the first holds the descriptor

private:
    struct Expectation {
        uint64_t address;
        uint32_t format;
        Number value;
        Number tolerance;
    };

    std::string compare(std::vector<Bytes> actual) const;

    std::mt19937_64 random_;
    std::vector<Expectation> expectations_;
};

using Maker = Case (*)(uint64_t seed);

// Every instruction has a maker of random cases, named after its mnemonic.
#define VNPU_MAKER(id, number, mnemonic, ...) Case mnemonic##_case(uint64_t seed);
VNPU_TENSOR_OPS(VNPU_MAKER)
#undef VNPU_MAKER
Case byte_sum_case(uint64_t seed);

#define VNPU_MAKER(id, number, mnemonic, ...) mnemonic##_case,
inline constexpr Maker makers[] = {VNPU_TENSOR_OPS(VNPU_MAKER) byte_sum_case};
#undef VNPU_MAKER

// The reference for a function in floating point.
Number apply(uint32_t function, Number a, Number b, Number c, Number alpha, Number beta);

}  // namespace vnpu::datapath::test
