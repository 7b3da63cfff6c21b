// SPDX-License-Identifier: MIT
#include "vfio-user/vram.h"

#include <fcntl.h>

#include <cstring>
#include <stdexcept>

#include <vnpu/hw/page_table.h>

namespace vnpu::vfio_user {
namespace {

constexpr uint64_t largest_vram = uint64_t{256} << 30;

posix::UniqueFd make_vram_file(uint64_t size) {
    if (size == 0 || size > largest_vram || size % VNPU_LARGE_PAGE_SIZE != 0) {
        throw std::invalid_argument("vram must be a multiple of 2M, from 2M to 256G");
    }
    const char* what = "cannot make the VRAM";
    posix::UniqueFd file(check(memfd_create("vnpu-vram", MFD_CLOEXEC | MFD_ALLOW_SEALING), what));
    check(ftruncate(file.get(), static_cast<off_t>(size)), what);
    // The client gets the descriptor.
    check(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), what);
    return file;
}

}  // namespace

Vram::Vram(uint64_t size) : file_(make_vram_file(size)), mapping_(file_.get(), size, true) {}

void Vram::clear(uint64_t offset, uint64_t size) const {
    if (size < VNPU_LARGE_PAGE_SIZE || !discard(offset, size)) {
        std::memset(bytes().data() + offset, 0, size);
    }
}

bool Vram::discard(uint64_t offset, uint64_t size) const {
    return fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                     static_cast<off_t>(size)) == 0;
}

}  // namespace vnpu::vfio_user
