// SPDX-License-Identifier: MIT
#include "ioctl/exerciser/player.h"

#include <sys/ioctl.h>

#include <cerrno>
#include <cstring>

namespace vnpu::ioctl_test {
namespace {

constexpr uint64_t arena_size = 8 * page;

Mapping guarded_arena() {
    Mapping arena = Mapping::anonymous(arena_size + page);
    auto* guard = static_cast<std::byte*>(arena.data()) + arena_size;
    expect_success(Errno::of(mprotect(guard, page, PROT_NONE)), "mprotect");
    return arena;
}

template <typename Choices>
size_t pick_by_weight(Dice& dice, const Choices& choices) {
    uint64_t total = 0;
    for (const auto& choice : choices) {
        total += choice.weight;
    }
    size_t index = 0;
    for (uint64_t left = dice.below(total); left >= choices[index].weight; ++index) {
        left -= choices[index].weight;
    }
    return index;
}

// Unlike drmIoctl(), this lets EINTR through.
Errno plain_call(const Target& target, unsigned long request, void* arguments) {
    return Errno::of(ioctl(target.file.get(), request, arguments));
}

Errno remember(Errno error, RecentIds& ids, const uint32_t& id) {
    if (error == 0) {
        ids.add(id);
    }
    return error;
}

}  // namespace

const std::array<Player::Move, Player::move_count> Player::moves = {{
    {"QUERY", 6, &Player::query},
    {"SET_PARAM", 2, &Player::set_param},
    {"BO_CREATE", 16, &Player::create_buffer},
    {"BO_USERPTR", 4, &Player::create_userptr},
    {"BO_INFO", 2, &Player::describe_buffer},
    {"BO_LABEL", 2, &Player::label_buffer},
    {"mmap", 8, &Player::map_buffer},
    {"GEM_CLOSE", 10, &Player::close_buffer},
    {"PRIME_HANDLE_TO_FD", 4, &Player::export_buffer},
    {"PRIME_FD_TO_HANDLE", 4, &Player::import_buffer},
    {"VM_CREATE", 4, &Player::create_space},
    {"VM_DESTROY", 4, &Player::destroy_space},
    {"VM_STATE", 2, &Player::describe_space},
    {"VM_BIND", 30, &Player::bind},
    {"QUEUE_CREATE", 6, &Player::create_queue},
    {"QUEUE_DESTROY", 4, &Player::destroy_queue},
    {"QUEUE_STATE", 2, &Player::describe_queue},
    {"QUEUE_WAIT", 8, &Player::wait},
    {"SUBMIT", 40, &Player::submit},
    {"SYNCOBJ_CREATE", 3, &Player::create_syncobj},
    {"SYNCOBJ_HANDLE_TO_FD", 3, &Player::export_fence},
    {"SYNCOBJ_FD_TO_HANDLE", 3, &Player::import_fence},
    {"fdinfo", 2, &Player::read_fdinfo},
    {"close and open", 2, &Player::reopen},
}};

Player::Player(Table& table, uint64_t seed)
    : table_(table), dice_(seed), scratch_(guarded_arena()), pinnable_(guarded_arena()) {}

std::pair<size_t, Errno> Player::play() {
    const size_t move = pick_by_weight(dice_, moves);
    Target& target = table_.targets[dice_.below(table_.targets.size())];
    return {move, (this->*moves[move].make)(target)};
}

// Now and then as an older or newer program would, with a structure of another size. It lies at the
// end of the scratch memory, and may run off it.
template <typename Arguments>
Errno Player::call(const Target& target, Arguments& arguments) {
    constexpr uint64_t room = sizeof(arguments) + 64;
    auto* copy = static_cast<std::byte*>(scratch_.data()) + arena_size - room;
    std::memset(copy, dice_.chance(50) ? 0 : 1, room);
    std::memcpy(copy, &arguments, sizeof(arguments));
    const unsigned long usual = request_for(arguments).number;
    const uint64_t size = dice_.chance(3) ? dice_.below(room / 8 + 4) * 8 : sizeof(arguments);
    const Errno error =
        plain_call(target, _IOC(_IOC_DIR(usual), _IOC_TYPE(usual), _IOC_NR(usual), size), copy);
    std::memcpy(&arguments, copy, sizeof(arguments));
    return error;
}

template <typename Element>
drm_vnpu_array Player::array(std::span<const Element> elements, uint64_t offset) {
    const uint32_t stride = sizeof(Element) + (dice_.chance(10) ? 8 : 0);
    auto* first = static_cast<std::byte*>(scratch_.data()) + offset;
    std::memset(first, 0, page);
    for (size_t i = 0; i < elements.size(); ++i) {
        std::memcpy(first + i * stride, &elements[i], sizeof(Element));
    }
    return {dice_.chance(2) ? output_pointer() : pointer_to(first),
            dice_.mostly<uint32_t>(elements.size()), dice_.mostly(stride)};
}

uint64_t Player::output_pointer() {
    const uint64_t start = pointer_to(scratch_.data());
    return dice_.chance(90) ? start + 2 * page + dice_.below(16)
                            : dice_.one_of<uint64_t>(
                                  {0, bad_pointer, start + arena_size - 4, ~uint64_t{0} << 20});
}

Errno Player::keep_mapping(int descriptor, uint64_t offset, size_t size, int protection) {
    // What is mapped before is touched now, when its buffer or file may be long gone.
    Mapping& mapping = mappings_[dice_.below(mappings_.size())];
    if (mapping.size() != 0) {
        const uint8_t byte = mapping.at<uint8_t>(dice_.below(mapping.size()));
        scratch_.at<uint8_t>() = byte;
    }
    try {
        mapping = Mapping(descriptor, offset, size, protection);
    } catch (const std::runtime_error&) {
        return {EINVAL};
    }
    if ((protection & PROT_WRITE) != 0) {
        mapping.at<uint8_t>(dice_.below(size)) = dice_.below(256);
    }
    return {};
}

Errno Player::query(Target& target) {
    drm_vnpu_query arguments = {dice_.mostly<uint32_t>(dice_.below(DRM_VNPU_QUERY_STATUS + 1)),
                                dice_.mostly<uint32_t>(dice_.below(256)), output_pointer()};
    return call(target, arguments);
}

Errno Player::set_param(Target& target) {
    const bool limits = dice_.chance(30);
    drm_vnpu_set_param arguments = {
        dice_.mostly<uint32_t>(limits ? DRM_VNPU_PARAM_MEMORY_LIMIT : DRM_VNPU_PARAM_KEEP_AWAKE),
        dice_.zero(), dice_.mostly(limits ? dice_.below(256) * mib : dice_.below(2))};
    return call(target, arguments);
}

Errno Player::create_buffer(Target& target) {
    drm_vnpu_bo_create arguments = {
        dice_.mostly(dice_.chance(90) ? 4 * page + dice_.below(4 * page) : 4 * mib),
        dice_.mostly(dice_.one_of({in_vram, in_system})),
        dice_.mostly<uint32_t>(dice_.chance(10) ? DRM_VNPU_BO_NO_MMAP : 0),
        dice_.chance(25) ? target.spaces.pick(dice_) : 0};
    return remember(call(target, arguments), target.buffers, arguments.handle);
}

Errno Player::create_userptr(Target& target) {
    // DMA-API debugging objects to one page being mapped many times over.
    pinnable_ = guarded_arena();
    const uint64_t start = pointer_to(pinnable_.data()) + dice_.below(4) * page;
    drm_vnpu_bo_userptr arguments = {
        dice_.chance(90) ? start : dice_.one_of<uint64_t>({0, start + 1, ~uint64_t{0} << 12}),
        dice_.mostly((4 + dice_.below(3)) * page),
        dice_.mostly<uint32_t>(dice_.chance(20) ? DRM_VNPU_BO_READ_ONLY : 0)};
    return remember(call(target, arguments), target.buffers, arguments.handle);
}

Errno Player::describe_buffer(Target& target) {
    drm_vnpu_bo_info arguments = {target.buffers.pick(dice_), dice_.zero()};
    return call(target, arguments);
}

Errno Player::label_buffer(Target& target) {
    drm_vnpu_bo_label arguments = {target.buffers.pick(dice_), dice_.zero()};
    std::memset(arguments.label, dice_.one_of<char>({'a', '%', '\n', '\x80'}),
                dice_.below(sizeof(arguments.label) + 1));
    return call(target, arguments);
}

Errno Player::map_buffer(Target& target) {
    const size_t size = (1 + dice_.below(5)) * page;
    const int protection = dice_.one_of({PROT_READ, PROT_READ | PROT_WRITE});
    if (dice_.chance(20)) {
        return keep_mapping(table_.dma_bufs[dice_.below(2)].get(), 0, size, protection);
    }
    drm_vnpu_bo_mmap_offset arguments = {target.buffers.pick(dice_), dice_.zero()};
    const Errno error = call(target, arguments);
    return error != 0
               ? error
               : keep_mapping(target.file.get(), dice_.mostly(arguments.offset), size, protection);
}

Errno Player::close_buffer(Target& target) {
    drm_gem_close arguments = {target.buffers.pick(dice_)};
    return plain_call(target, DRM_IOCTL_GEM_CLOSE, &arguments);
}

Errno Player::export_buffer(Target& target) {
    drm_prime_handle arguments = {target.buffers.pick(dice_), dice_.mostly<uint32_t>(DRM_RDWR)};
    const Errno error = plain_call(target, DRM_IOCTL_PRIME_HANDLE_TO_FD, &arguments);
    if (error == 0) {
        table_.dma_bufs[dice_.below(2)].replace(Fd(arguments.fd).get());
    }
    return error;
}

Errno Player::import_buffer(Target& target) {
    drm_prime_handle arguments = {.fd = table_.dma_bufs[dice_.below(2)].get()};
    return remember(plain_call(target, DRM_IOCTL_PRIME_FD_TO_HANDLE, &arguments), target.buffers,
                    arguments.handle);
}

// Without the kernels, but with the programs.
Errno Player::create_space(Target& target) {
    drm_vnpu_vm_create arguments = {dice_.zero()};
    const Errno error = remember(call(target, arguments), target.spaces, arguments.vm_id);
    if (error == 0) {
        const drm_vnpu_bind_op op =
            map_op(target.programs_buffer, programs_address, programs().size() * page);
        drm_vnpu_vm_bind bind = {.vm_id = arguments.vm_id, .ops = array_of(&op)};
        plain_call(target, DRM_IOCTL_VNPU_VM_BIND, &bind);
    }
    return error;
}

Errno Player::destroy_space(Target& target) {
    drm_vnpu_vm_destroy arguments = {target.spaces.pick(dice_), dice_.zero()};
    return call(target, arguments);
}

Errno Player::describe_space(Target& target) {
    drm_vnpu_vm_state arguments = {.vm_id = target.spaces.pick(dice_),
                                   .fault_size = dice_.mostly<uint32_t>(sizeof(vnpu_fault)),
                                   .fault = output_pointer()};
    return call(target, arguments);
}

// Around the bounds of large pages, so that mappings overlap, split and cross page tables.
drm_vnpu_bind_op Player::bind_op(const Target& target) {
    const bool is_large = dice_.chance(15);
    const uint64_t unit = is_large ? 2 * mib : page;
    const uint64_t address = playground_address +
                             dice_.below(playground_size / (2 * mib)) * 2 * mib +
                             (is_large ? 0 : (dice_.below(6) - 2) * page);
    const uint64_t size = dice_.mostly((1 + dice_.below(2)) * unit);
    if (dice_.chance(30)) {
        return {dice_.mostly<uint32_t>(DRM_VNPU_BIND_UNMAP),
                dice_.zero(),
                dice_.zero(),
                0,
                0,
                dice_.mostly(address),
                size};
    }
    return {DRM_VNPU_BIND_MAP,
            dice_.mostly<uint32_t>(dice_.chance(70) ? 0 : dice_.below(4)),
            target.buffers.pick(dice_),
            dice_.zero(),
            dice_.mostly(dice_.below(2) * unit),
            dice_.mostly(address),
            size};
}

Errno Player::bind(Target& target) {
    std::vector<drm_vnpu_bind_op> ops(dice_.chance(70) ? 1 : dice_.below(6));
    for (drm_vnpu_bind_op& op : ops) {
        op = bind_op(target);
    }
    drm_vnpu_vm_bind arguments = {target.spaces.pick(dice_), dice_.zero(),
                                  array<drm_vnpu_bind_op>(ops, 0), 0, dice_.zero()};
    return call(target, arguments);
}

Errno Player::create_queue(Target& target) {
    drm_vnpu_queue_create arguments = {target.spaces.pick(dice_), dice_.zero(),
                                       dice_.mostly<uint32_t>(dice_.below(2)), dice_.zero()};
    const Errno error = remember(call(target, arguments), target.queues, arguments.queue_id);
    if (error == 0 && dice_.chance(50)) {
        keep_mapping(target.file.get(), arguments.status_offset, page, PROT_READ);
    }
    return error;
}

Errno Player::destroy_queue(Target& target) {
    drm_vnpu_queue_destroy arguments = {target.queues.pick(dice_), dice_.zero()};
    return call(target, arguments);
}

Errno Player::describe_queue(Target& target) {
    drm_vnpu_queue_state arguments = {target.queues.pick(dice_), dice_.zero()};
    return call(target, arguments);
}

Errno Player::wait(Target& target) {
    drm_vnpu_queue_wait arguments = {
        .queue_id = target.queues.pick(dice_),
        .flags = dice_.zero(),
        .job = dice_.mostly(dice_.below(4)),
        .deadline_ns = dice_.mostly(deadline_after(dice_.one_of({0ms, 20ms}))),
        .pad = dice_.zero()};
    return call(target, arguments);
}

Errno Player::submit(Target& target) {
    const auto some_syncobjs = [&](uint64_t offset) {
        std::vector<drm_vnpu_sync> syncs(dice_.chance(60) ? 0 : 1 + dice_.below(2));
        for (drm_vnpu_sync& sync : syncs) {
            sync = {target.syncobjs.pick(dice_), dice_.zero(),
                    dice_.mostly(dice_.chance(70) ? 0 : dice_.below(4))};
        }
        return array<drm_vnpu_sync>(syncs, offset);
    };
    const size_t program = pick_by_weight(dice_, programs());
    drm_vnpu_submit arguments = {
        target.queues.pick(dice_), dice_.mostly<uint32_t>(dice_.below(2)),
        dice_.mostly(programs_address + program * page),
        dice_.mostly<uint64_t>(programs()[program].commands.bytes.size()),
        // Never long: a program may be endless, and one that was overwritten may be anything.
        1 + dice_.below(Duration(20ms).count()), some_syncobjs(0), some_syncobjs(page)};
    return call(target, arguments);
}

Errno Player::create_syncobj(Target& target) {
    if (dice_.chance(30)) {
        drm_syncobj_destroy old = {target.syncobjs.pick(dice_)};
        plain_call(target, DRM_IOCTL_SYNCOBJ_DESTROY, &old);
    }
    drm_syncobj_create arguments = {.flags = dice_.mostly<uint32_t>(dice_.below(2))};
    return remember(plain_call(target, DRM_IOCTL_SYNCOBJ_CREATE, &arguments), target.syncobjs,
                    arguments.handle);
}

Errno Player::export_fence(Target& target) {
    drm_syncobj_handle arguments = {target.syncobjs.pick(dice_),
                                    DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE};
    const Errno error = plain_call(target, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &arguments);
    if (error == 0) {
        table_.sync_files[dice_.below(2)].replace(Fd(arguments.fd).get());
    }
    return error;
}

Errno Player::import_fence(Target& target) {
    drm_syncobj_handle arguments = {target.syncobjs.pick(dice_),
                                    DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE,
                                    table_.sync_files[dice_.below(2)].get()};
    return plain_call(target, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, &arguments);
}

Errno Player::read_fdinfo(Target& target) {
    const std::string text = read_file("/proc/self/fdinfo/" + std::to_string(target.file.get()));
    expect(contains(text, "drm-driver:\tvnpu"), "the driver's name in fdinfo");
    return {};
}

Errno Player::reopen(Target& target) {
    target.reopen(Device::all()[dice_.below(Device::all().size())]);
    return {};
}

}  // namespace vnpu::ioctl_test
