// SPDX-License-Identifier: MIT
#include "runtime/memory/transfer.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "runtime/context.h"
#include "runtime/threads.h"

namespace vnpu::runtime {
namespace {

constexpr uint64_t max_write_size = 1 << 20;
constexpr uint64_t max_inline_upload = 4 << 10;
// Large enough that a job's cost is small beside the CPU's copy of the piece.
constexpr uint64_t piece_size = 1 << 20;
constexpr size_t downloads_in_flight = 3;

// From this size on, pinning the caller's pages costs less than copying them.
constexpr uint64_t min_pinned_copy = 1 << 20;
// How much to pin at a time. Two of the smaller fit the usual RLIMIT_MEMLOCK.
constexpr uint64_t pin_windows[] = {8 << 20, 2 << 20};

// The bytes from one side's first to its last.
uint64_t extent(const vnpu_command_copy& copy, const uint64_t (&pitch)[2], const char* what) {
    using Wide = unsigned __int128;
    const Wide plane = Wide{pitch[0]} * (copy.rows - 1) + copy.width;
    const Wide all = Wide{pitch[1]} * (copy.slices - 1) + plane;
    if (all >> VNPU_ADDRESS_BITS) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "the {} leaves the address space", what);
    }
    return static_cast<uint64_t>(all);
}

// Strides that make destination rows overlap have no defined result.
void check_rows_apart(const vnpu_command_copy& copy) {
    struct Axis {
        uint64_t pitch;
        uint32_t count;
    } inner{copy.destination_pitch[0], copy.rows}, outer{copy.destination_pitch[1], copy.slices};
    if (inner.pitch > outer.pitch) {
        std::swap(inner, outer);
    }
    if ((inner.count > 1 && inner.pitch < copy.width) ||
        (outer.count > 1 && outer.pitch < inner.pitch * (inner.count - 1) + copy.width)) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "the destination's strides ({} and {}) make its rows of {} bytes overlap",
             copy.destination_pitch[0], copy.destination_pitch[1], copy.width);
    }
}

void copy_on_cpu(const vnpu_command_copy& copy) {
    for (uint64_t slice = 0; slice < copy.slices; ++slice) {
        for (uint64_t row = 0; row < copy.rows; ++row) {
            std::memmove(
                pointer_to(copy.destination + slice * copy.destination_pitch[1] +
                           row * copy.destination_pitch[0]),
                pointer_to(copy.source + slice * copy.source_pitch[1] + row * copy.source_pitch[0]),
                copy.width);
        }
    }
}

// Calls `visit` with parts of the copy of piece_size bytes at most.
template <typename Visit>
void for_each_piece(const vnpu_command_copy& whole, const Visit& visit) {
    const uint64_t width = std::min(whole.width, piece_size);
    const uint64_t rows = std::min<uint64_t>(whole.rows, piece_size / width);
    const uint64_t slices = std::min<uint64_t>(whole.slices, piece_size / (width * rows));
    for (uint64_t z = 0; z < whole.slices; z += slices) {
        for (uint64_t y = 0; y < whole.rows; y += rows) {
            for (uint64_t x = 0; x < whole.width; x += width) {
                vnpu_command_copy piece = whole;
                piece.destination +=
                    z * whole.destination_pitch[1] + y * whole.destination_pitch[0] + x;
                piece.source += z * whole.source_pitch[1] + y * whole.source_pitch[0] + x;
                piece.width = std::min(width, whole.width - x);
                piece.rows = static_cast<uint32_t>(std::min(rows, whole.rows - y));
                piece.slices = static_cast<uint32_t>(std::min(slices, whole.slices - z));
                visit(piece);
            }
        }
    }
}

// One piece as two copies, with a densely packed block between them.
struct StagedPiece {
    StagedPiece(Context& context, const vnpu_command_copy& piece)
        : block(context.host_blocks().acquire(piece.width * piece.rows * piece.slices)),
          into_block(piece),
          out_of_block(piece) {
        into_block.destination = out_of_block.source = block->address();
        into_block.destination_pitch[0] = out_of_block.source_pitch[0] = piece.width;
        into_block.destination_pitch[1] = out_of_block.source_pitch[1] = piece.width * piece.rows;
    }

    std::shared_ptr<Block> block;
    vnpu_command_copy into_block;
    vnpu_command_copy out_of_block;
};

void upload(QueueStream& stream, const vnpu_command_copy& copy) {
    for_each_piece(copy, [&](const vnpu_command_copy& piece) {
        stream.jobs().collect();
        const StagedPiece staged(stream.context(), piece);
        copy_on_cpu(staged.into_block);
        stream.append({bytes_of(staged.out_of_block)}, {staged.block, staged.block->size});
    });
}

void download(QueueStream& stream, const vnpu_command_copy& copy) {
    refuse_wait_in_callback();
    std::deque<std::pair<StagedPiece, Marker>> pending;
    const auto finish_oldest = [&] {
        pending.front().second.finish();
        copy_on_cpu(pending.front().first.out_of_block);
        pending.pop_front();
    };
    for_each_piece(copy, [&](const vnpu_command_copy& piece) {
        if (pending.size() == downloads_in_flight) {
            finish_oldest();
        }
        const StagedPiece staged(stream.context(), piece);
        pending.emplace_back(staged, stream.append({bytes_of(staged.into_block)}, {staged.block}));
    });
    while (!pending.empty()) {
        finish_oldest();
    }
}

// Lets the copy engine reach the ordinary side of a flat copy directly, and waits for it. Leaves in
// `copy` what could not be pinned.
void copy_in_place(QueueStream& stream, vnpu_command_copy& copy, bool is_upload) {
    const std::shared_ptr<hal::Context>& hal = stream.context().hal();
    const hal::Access access = is_upload ? hal::Access::read : hal::Access::read_write;
    Marker in_flight;
    const auto unpin_when_done = [&](const Marker& marker) {
        marker.finish();
        stream.jobs().collect();
    };
    for (const uint64_t window : pin_windows) {
        while (copy.width != 0) {
            vnpu_command_copy piece = copy;
            piece.width = std::min(copy.width, window);
            uint64_t& ordinary = is_upload ? piece.source : piece.destination;
            const uint64_t start = round_down(ordinary, VNPU_PAGE_SIZE);
            const uint64_t size = round_up(ordinary + piece.width, VNPU_PAGE_SIZE) - start;
            std::shared_ptr<Allocation> pinned;
            try {
                pinned = std::make_shared<Allocation>(hal, hal->pin_memory(start, size, access));
                ordinary += pinned->bind_for_device(access) - start;
            } catch (const hal::Error&) {
                break;
            }
            // The next window is pinned while the device copies this one.
            unpin_when_done(
                std::exchange(in_flight, stream.append({bytes_of(piece)}, {std::move(pinned)})));
            copy.destination += piece.width;
            copy.source += piece.width;
            copy.width -= piece.width;
        }
        unpin_when_done(in_flight);
    }
}

}  // namespace

void copy(Stream& stream, const vnpu_strided_copy& request) {
    if (request.width == 0) {
        stream.append({});
        return;
    }
    vnpu_command_copy command{
        .header = header_of<vnpu_command_copy>(VNPU_COMMAND_COPY),
        .width = request.width,
        .rows = std::max(request.height, 1u),
        .slices = std::max(request.depth, 1u),
        .destination_pitch = {request.destination_row_stride, request.destination_plane_stride},
        .source_pitch = {request.source_row_stride, request.source_plane_stride},
    };
    Memory& memory = stream.context().memory();
    const std::optional<uint64_t> destination = memory.translate(
        request.destination, extent(command, command.destination_pitch, "destination"), true,
        "destination");
    const std::optional<uint64_t> source = memory.translate(
        request.source, extent(command, command.source_pitch, "source"), false, "source");
    check_rows_apart(command);
    command.destination = destination.value_or(address_of(request.destination));
    command.source = address_of(request.source);

    const bool flat = command.rows == 1 && command.slices == 1;
    if (destination && source) {
        const uint64_t to = address_of(request.destination);
        if (flat && std::max(to, *source) - std::min(to, *source) < command.width) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "the source and the destination overlap");
        }
        stream.append({bytes_of(command)});
        return;
    }
    if (stream.is_recording()) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "a command list cannot copy {} ordinary memory; allocate or register it",
             source ? "to" : "from");
    }

    auto& queue = static_cast<QueueStream&>(stream);
    if (destination && flat && command.width <= max_inline_upload) {
        write(queue, request.destination,
              {static_cast<const std::byte*>(request.source), command.width});
        return;
    }
    const Marker earlier_work = queue.last_job();
    // An upload must not wait for a callback, which may be waiting for the caller.
    if ((destination || source) && flat && command.width >= min_pinned_copy && !in_callback() &&
        (source || queue.mark().issued())) {
        copy_in_place(queue, command, destination.has_value());
    }
    if (!destination && !source) {
        queue.mark().synchronize();
        copy_on_cpu(command);
    } else if (command.width != 0) {
        (destination ? upload : download)(queue, command);
    }
    // Only now may a check fail the call: the device has done with the caller's memory.
    if (!destination) {
        earlier_work.synchronize();
    }
}

void write(Stream& stream, void* destination, std::span<const std::byte> data) {
    if (data.empty()) {
        stream.append({});
        return;
    }
    if (data.size() > max_write_size) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED, "a write holds {} bytes at most, not {}; use a copy",
             max_write_size, data.size());
    }
    const InlineCopy command = encode_inline_copy(
        stream.context().memory().device_address(destination, data.size(), true, "destination"),
        data.size());
    stream.append({bytes_of(command), data});
}

}  // namespace vnpu::runtime
