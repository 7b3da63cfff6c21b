// SPDX-License-Identifier: MIT
#include "graph/support/blob.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include <vnpu/runtime/copy.h>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr size_t blob_buffer_size = size_t{1} << 20;

}  // namespace

uint64_t checksum(const void* data, size_t size) {
    return XXH64(data, size, 0);
}

RunningChecksum::RunningChecksum() : state_(XXH64_createState(), XXH64_freeState) {
    if (!state_) {
        throw std::bad_alloc();
    }
    XXH64_reset(state_.get(), 0);
}

void RunningChecksum::add(std::span<const std::byte> bytes) {
    XXH64_update(state_.get(), bytes.data(), bytes.size());
}

uint64_t RunningChecksum::value() const {
    return XXH64_digest(state_.get());
}

Blob::Blob(std::string bytes) : size_(bytes.size()) {
    const auto owner = std::make_shared<const std::string>(std::move(bytes));
    memory_ = {owner, owner->data()};
}

Blob Blob::on_device(vnpu_context context, const void* data, uint64_t size) {
    Blob blob;
    blob.memory_ = {std::shared_ptr<void>(), static_cast<const char*>(data)};
    blob.context_ = context;
    blob.size_ = size;
    return blob;
}

Blob::Blob(std::shared_ptr<const InputFile> file, uint64_t offset, uint64_t size,
           std::optional<uint64_t> expected_checksum)
    : file_(std::move(file)), offset_(offset), size_(size), checksum_(expected_checksum) {
    if (offset > file_->size() || size > file_->size() - offset) {
        invalid("{} is truncated: it has {} bytes, but {} are needed at offset {}", file_->path(),
                file_->size(), size, offset);
    }
}

void Blob::read(void* destination) const {
    stream([&](uint64_t size) { return std::span(static_cast<std::byte*>(destination), size); },
           [](uint64_t, std::span<const std::byte>) {});
}

std::string Blob::bytes() const {
    std::string result(size_, '\0');
    read(result.data());
    return result;
}

void Blob::stream(const Lender& lend, const Consumer& consume) const {
    RunningChecksum actual;
    for (uint64_t done = 0; done < size_;) {
        const std::span<std::byte> piece = lend(size_ - done);
        if (file_) {
            file_->read(offset_ + done, piece.data(), piece.size());
        } else if (context_) {
            check(vnpu_memory_copy(context_, piece.data(), memory_.get() + done, piece.size()));
        } else {
            std::memcpy(piece.data(), memory_.get() + done, piece.size());
        }
        if (checksum_) {
            actual.add(piece);
        }
        consume(done, piece);
        done += piece.size();
    }
    if (checksum_ && actual.value() != *checksum_) {
        fail(VNPU_ERROR_INVALID_FORMAT,
             "{} is damaged: the weights at offset {} fail their checksum", file_->path(), offset_);
    }
}

void Blob::read_in_pieces(const std::function<void(std::span<const std::byte>)>& consume) const {
    std::vector<std::byte> buffer(std::min<uint64_t>(size_, blob_buffer_size));
    stream([&](uint64_t size) { return std::span(buffer.data(), std::min(size, buffer.size())); },
           [&](uint64_t, std::span<const std::byte> piece) { consume(piece); });
}

}  // namespace vnpu::graph
