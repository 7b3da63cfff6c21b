// SPDX-License-Identifier: MIT
#include "qemu-device/datapath/case.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

namespace vnpu::datapath::test {
namespace {

constexpr uint64_t buffer_spacing = uint64_t{1} << 32;

size_t buffer_of(uint64_t address) {
    return address / buffer_spacing - 1;
}

}  // namespace

BufferMemory::BufferMemory(const std::vector<Bytes>& buffers, uint64_t piece_size)
    : piece_size_(piece_size != 0 ? piece_size : buffer_spacing) {
    for (const Bytes& buffer : buffers) {
        std::vector<Bytes>& pieces = pieces_.emplace_back();
        for (size_t start = 0; start < buffer.size(); start += piece_size_) {
            const std::byte* first = buffer.data() + start;
            pieces.emplace_back(first, first + std::min(piece_size_, buffer.size() - start));
        }
    }
}

std::span<std::byte> BufferMemory::translate(uint64_t address, uint64_t size, bool write) {
    const size_t buffer = buffer_of(address);
    const uint64_t number = address % buffer_spacing / piece_size_;
    const uint64_t offset = address % buffer_spacing % piece_size_;
    if (buffer >= pieces_.size() || number >= pieces_[buffer].size() ||
        offset >= pieces_[buffer][number].size() || (allows && !allows(buffer, write))) {
        return {};
    }
    Bytes& piece = pieces_[buffer][number];
    return {piece.data() + offset, std::min(size, piece.size() - offset)};
}

std::vector<Bytes> BufferMemory::buffers() const {
    std::vector<Bytes> buffers;
    for (const std::vector<Bytes>& pieces : pieces_) {
        Bytes& buffer = buffers.emplace_back();
        for (const Bytes& piece : pieces) {
            buffer.insert(buffer.end(), piece.begin(), piece.end());
        }
    }
    return buffers;
}

uint64_t Tensor::at(const Index& index) const {
    const int64_t offset = std::inner_product(strides.begin(), strides.end(), index.begin(), 0L);
    return address + offset * vnpu_format_size(format);
}

vnpu_tensor_view Tensor::view() const {
    vnpu_tensor_view result = {address, format};
    std::copy(strides.begin(), strides.end(), result.stride);
    return result;
}

vnpu_tensor_matrix Tensor::matrix() const {
    if (format == VNPU_FORMAT_NONE) {
        return {};
    }
    return {address, format, 0, strides[0], strides[1], strides[2]};
}

vnpu_tensor_vector Tensor::vector() const {
    return {address, format, strides.empty() ? 0 : static_cast<int32_t>(strides[0])};
}

void for_each_index(const Index& extents, const std::function<void(const Index&)>& visit) {
    if (std::count(extents.begin(), extents.end(), 0) > 0) {
        return;
    }
    Index index(extents.size());
    for (bool more = true; more;) {
        visit(index);
        more = false;
        for (size_t axis = extents.size(); !more && axis-- > 0;) {
            index[axis] = (index[axis] + 1) % extents[axis];
            more = index[axis] != 0;
        }
    }
}

vnpu_tensor_shape shape_of(const Index& extents) {
    vnpu_tensor_shape shape = {static_cast<uint32_t>(extents.size())};
    std::copy(extents.begin(), extents.end(), shape.extent);
    return shape;
}

std::vector<SimdPath> available_paths() {
    std::vector<SimdPath> paths;
    for (const char* name : {"portable", "avx2", "avx512"}) {
        if (const auto path = find_simd_path(name)) {
            paths.push_back(*path);
        }
    }
    return paths;
}

int64_t Case::integer(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
}

Number Case::real(Number low, Number high) {
    return low + (high - low) * static_cast<Number>(random_()) * 0x1p-64L;
}

uint32_t Case::pick(std::initializer_list<uint32_t> choices) {
    return choices.begin()[random_() % choices.size()];
}

uint32_t Case::any_format() {
    return chance(40) ? VNPU_FORMAT_F32 : integer(VNPU_FORMAT_F32, VNPU_FORMAT_BOOL);
}

Generator Case::reals(Number low, Number high) {
    return [=, this] { return real(low, high); };
}

Generator Case::any_values(uint32_t format) {
    return [=, this]() -> Number {
        if (chance(70)) {
            return chance(30) ? static_cast<Number>(integer(-8, 8)) / 2 : real(-9, 9);
        }
        if (chance(40)) {
            constexpr Number edges[] = {NAN,   infinity, 0,       1,           127.5,  65504,
                                        65520, 0x1p31L,  0x1p63L, 0x1p63L - 1, 0x1p64L};
            return edges[random_() % std::size(edges)] * (chance(50) ? 1 : -1);
        }
        if (is_float(format) && chance(20)) {
            // A denormal F32, or what has one as its exponential.
            return chance(50) ? std::ldexp(real(-1, 1), static_cast<int>(integer(-149, -126)))
                              : real(-105, -87);
        }
        return std::ldexp(real(-1, 1), static_cast<int>(integer(is_float(format) ? -30 : 0, 66)));
    };
}

Index Case::any_extents(int64_t rank, int64_t elements) {
    Index extents(integer(0, rank));
    for (int64_t& extent : extents) {
        extent =
            integer(chance(3) ? 0 : 1, std::min(elements, chance(50) ? 4 : elements / 20 + 40));
        elements = std::max<int64_t>(elements / std::max<int64_t>(extent, 1), 1);
    }
    if (!extents.empty() && chance(10)) {
        extents[0] *= elements;
    }
    std::shuffle(extents.begin(), extents.end(), random_);
    return extents;
}

uint64_t Case::allocate(uint64_t size) {
    Bytes& buffer = buffers.emplace_back(size);
    for (uint64_t i = 0; i < size; i += 8) {
        const uint64_t bits = random_();
        std::memcpy(&buffer[i], &bits, std::min<uint64_t>(8, size - i));
    }
    return buffers.size() * buffer_spacing;
}

Tensor Case::tensor(uint32_t format, const Index& extents, Layout layout, const Generator& values) {
    const Layout chosen = chance(35) ? Layout::dense : layout;
    const auto rank = static_cast<int64_t>(extents.size());
    Index order(rank);  // innermost first
    std::iota(order.rbegin(), order.rend(), 0);
    const int64_t fixed =
        chosen >= Layout::scattered && chance(50) ? 0 : std::min<int64_t>(rank, 1);
    if (chosen != Layout::dense && chance(50)) {
        std::shuffle(order.begin() + fixed, order.end(), random_);
    }

    Tensor result = {0, format, Index(rank)};
    int64_t span = 1;
    int64_t origin = 0;
    for (int64_t i = 0; i < rank; ++i) {
        const int64_t last = std::max<int64_t>(extents[order[i]] - 1, 0);
        const bool is_free = chosen != Layout::dense && i >= fixed;
        if (chosen == Layout::broadcast && chance(25)) {
            continue;
        }
        int64_t stride = span + (is_free && chance(30) ? integer(1, 3) : 0);
        // Gaps of more than a page are translated differently.
        stride += is_free && last < 8 && i + 1 == rank && chance(10) ? 5000 : 0;
        const bool backwards = is_free && chance(15);
        result.strides[order[i]] = backwards ? -stride : stride;
        origin += backwards ? last * stride : 0;
        span += last * stride;
    }
    const uint32_t size = vnpu_format_size(format);
    const int64_t slack = integer(0, 20);
    result.address = allocate((slack + span) * size) + (slack + origin) * size;
    if (values) {
        for_each_index(
            extents, [&](const Index& index) { encode(host(result.at(index)), format, values()); });
    }
    return result;
}

std::byte* Case::host(uint64_t address) {
    return &buffers.at(buffer_of(address)).at(address % buffer_spacing);
}

Number Case::get(const Tensor& tensor, const Index& index) {
    return decode(host(tensor.at(index)), tensor.format);
}

void Case::expect(uint64_t address, uint32_t format, Number value, Number tolerance) {
    expectations_.push_back({address, format, value, tolerance});
}

Result Case::run(BufferMemory& memory, SimdPath path, unsigned generation) const {
    // These outlive a case, so that whatever one leaves in staging memory meets the next.
    static Datapath* datapaths[2][3];
    Datapath*& datapath = datapaths[generation - 1][static_cast<size_t>(path)];
    if (!datapath) {
        datapath = new Datapath(generation, path);
    }
    return datapath->execute(operation, buffer_spacing, memory);
}

std::string Case::compare(std::vector<Bytes> actual) const {
    const auto element = [](auto& all, uint64_t address) {
        return &all[buffer_of(address)][address % buffer_spacing];
    };
    for (const auto& [address, format, value, tolerance] : expectations_) {
        const Number got = decode(element(actual, address), format);
        const bool in_range = got >= convert(value - tolerance, true, format) &&
                              got <= convert(value + tolerance, true, format);
        if (!(in_range || got == value || (std::isnan(got) && std::isnan(value)))) {
            return fmt::format("{:#x} (format {}) holds {}, not {} +- {}", address, format, got,
                               value, tolerance);
        }
    }
    for (const Expectation& expectation : expectations_) {
        std::copy_n(element(buffers, expectation.address), vnpu_format_size(expectation.format),
                    element(actual, expectation.address));
    }
    return actual == buffers ? "" : "it wrote outside its output";
}

std::string Case::verify() const {
    for (const SimdPath path : available_paths()) {
        BufferMemory whole(buffers, 0);
        const Result result = run(whole, path);
        std::string problem = result.status == Status::ok
                                  ? compare(whole.buffers())
                                  : fmt::format("status {}, detail {}",
                                                static_cast<int>(result.status), result.detail);
        for (const uint64_t piece_size : {64, 4096}) {
            BufferMemory pieces(buffers, piece_size);
            if (problem.empty() &&
                (run(pieces, path).status != Status::ok || pieces.buffers() != whole.buffers())) {
                problem = fmt::format("memory in pieces of {} changes the result", piece_size);
            }
        }
        if (!problem.empty()) {
            return fmt::format("path {}: {}", static_cast<int>(path), problem);
        }
    }
    return "";
}

}  // namespace vnpu::datapath::test
