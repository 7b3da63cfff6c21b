// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cstring>
#include <random>

#include "support.h"

namespace vnpu::test {

using Bytes = std::vector<unsigned char>;

static Bytes random_bytes(size_t size, uint32_t seed) {
    Bytes bytes(size);
    std::memcpy(bytes.data(), random_words(size / 4 + 1, seed).data(), size);
    return bytes;
}

TEST_CASE("ordinary memory of any size makes the round trip") {
    const Rig rig;
    const Buffer<unsigned char> device(rig.context, 13 << 20);
    for (const size_t size : {1, 7, 4096, 4097, (1 << 20) - 1, 1 << 20, (12 << 20) + 3}) {
        CAPTURE(size);
        const Bytes expected = random_bytes(size, size);
        Bytes source = expected, result(size);
        rig.stream.copy(device.data() + 1, source.data(), size);
        std::memset(source.data(), 0, size);  // the call has read it
        rig.stream.copy(result.data(), device.data() + 1, size);
        CHECK((result == expected));
    }
}

TEST_CASE("an upload behind a callback neither waits nor loses its data") {
    const Rig rig;
    const Words data = random_words(3 << 20, 1);
    const auto device = rig.words(data.size(), VNPU_MEMORY_DEVICE);
    {
        const Gate gate(rig.stream);
        rig.stream.copy(device.data(), Words(data).data(), device.size_bytes());
    }
    CHECK((rig.read(device) == data));
}

TEST_CASE("a large download leaves the bytes around it alone") {
    const Rig rig;
    const Buffer<unsigned char> zeros(rig.context, 2 << 20);
    Bytes result(zeros.size() + 2, 9), expected(result.size());
    expected.front() = expected.back() = 9;
    rig.stream.copy(&result[1], zeros.data(), zeros.size());
    CHECK((result == expected));
}

TEST_CASE("seeded strided copies between all kinds of memory match the CPU") {
    const Rig rig;
    constexpr size_t capacity = 3 << 20;
    const Buffer<unsigned char> unified(rig.context, 2 * capacity, VNPU_MEMORY_UNIFIED);
    const Buffer<unsigned char> pinned(rig.context, 2 * capacity, VNPU_MEMORY_HOST);
    Bytes ordinary(2 * capacity);
    unsigned char* const kinds[] = {unified.data(), pinned.data(), ordinary.data()};
    const Bytes noise = random_bytes(capacity, 1);

    std::mt19937 random(2);
    for (uint32_t round = 0; round < 36; ++round) {
        // The first rounds are large enough to be staged in pieces.
        vnpu_strided_copy copy{.width = round < 9 ? 150'000 + random() % 999 : 1 + random() % 300,
                               .height = static_cast<uint32_t>(round < 9 ? 8 : 1 + random() % 9),
                               .depth = static_cast<uint32_t>(round < 9 ? 2 : 1 + random() % 5)};
        copy.source_row_stride = random() % 4 ? copy.width + random() % 20 : 0;
        copy.source_plane_stride = copy.source_row_stride * copy.height + random() % 20;
        copy.destination_row_stride = copy.width + random() % 20;
        copy.destination_plane_stride = copy.destination_row_stride * copy.height + random() % 20;
        unsigned char* const source = kinds[round % 3] + random() % 9;
        unsigned char* const destination = kinds[round / 3 % 3] + capacity + random() % 9;
        copy.source = source;
        copy.destination = destination;
        CAPTURE(round, copy.width, copy.height, copy.depth);

        Bytes expected(copy.destination_plane_stride * copy.depth + 9);
        std::memcpy(source, noise.data(), copy.source_plane_stride * copy.depth + copy.width);
        std::memset(destination, 0, expected.size());
        for (size_t z = 0; z < copy.depth; ++z) {
            for (size_t y = 0; y < copy.height; ++y) {
                std::memcpy(
                    &expected[z * copy.destination_plane_stride + y * copy.destination_row_stride],
                    &noise[z * copy.source_plane_stride + y * copy.source_row_stride], copy.width);
            }
        }
        rig.stream.copy(copy);
        rig.stream.synchronize();
        CHECK(std::memcmp(destination, expected.data(), expected.size()) == 0);
    }
}

TEST_CASE("a fill repeats its pattern from any address and touches nothing else") {
    const Rig rig;
    const unsigned char pattern[] = {1, 2, 3, 4, 5, 6, 7, 8};
    for (const size_t width : {1, 2, 4, 8}) {
        const Buffer<unsigned char> memory(rig.context, 9000);
        const size_t size = 1025 * width;
        check(vnpu_memory_fill_async(rig.stream, memory.data() + 3, pattern, width, size));
        rig.stream.synchronize();
        Bytes expected(memory.size());
        for (size_t i = 0; i < size; ++i) {
            expected[3 + i] = pattern[i % width];
        }
        CHECK((memory.download() == expected));
    }
}

TEST_CASE("a bad copy is refused before it can end the context") {
    const Rig rig, other;
    const auto memory = rig.words(100, VNPU_MEMORY_DEVICE);
    uint32_t* const device = memory.data();
    uint32_t* const freed = rig.words(100, VNPU_MEMORY_DEVICE).data();
    const auto copy = [&](void* destination, const void* source, size_t size) {
        return outcome(vnpu_memory_copy_async(rig.stream, destination, source, size));
    };
    uint32_t host[200] = {};
    CHECK(copy(device + 1, host, 400) == invalid("400 bytes at offset 4"));
    CHECK(copy(host, device, 401) == invalid("only 400 bytes"));
    CHECK(copy(host, device, SIZE_MAX) == invalid("address space"));
    CHECK(copy(nullptr, device, 4) == invalid("destination is null"));
    CHECK(copy(device, device + 1, 8) == invalid("overlap"));
    CHECK(copy(host, freed, 4) == invalid("freed"));
    CHECK(copy(device, other.words(1, VNPU_MEMORY_DEVICE).data(), 4) == invalid("another context"));
    CHECK(copy(nullptr, nullptr, 0) == VNPU_SUCCESS);

    vnpu_strided_copy rows{.destination = device, .source = host, .width = 8, .height = 3};
    CHECK(outcome([&] { rig.stream.copy(rows); }) == invalid("rows of 8 bytes overlap"));
    rows.destination_row_stride = UINT64_MAX / 2 + 5;
    CHECK(outcome([&] { rig.stream.copy(rows); }) == invalid("address space"));

    CHECK(outcome(vnpu_memory_fill_async(rig.stream, device, host, 3, 9)) == invalid("pattern"));
    CHECK(outcome(vnpu_memory_fill_async(rig.stream, device, host, 4, 6)) == invalid("divide"));
    CHECK(outcome([&] { rig.stream.fill(host, 0, 1); }) == invalid("ordinary memory"));
    CHECK(rig.works());
}

}  // namespace vnpu::test
