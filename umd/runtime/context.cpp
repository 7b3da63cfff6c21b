// SPDX-License-Identifier: MIT
#include "runtime/context.h"

#include <algorithm>

#include "runtime/handles.h"
#include "runtime/kernel/fault_report.h"
#include "runtime/kernel/module.h"
#include "runtime/stream/stream.h"
#include "runtime/threads.h"

namespace vnpu::runtime {

void StalledWork::retain(const std::shared_ptr<const void>& object) const {
    for (const std::shared_ptr<QueueStream>& stream : streams) {
        stream->jobs().retain_until_idle({object});
    }
}

std::shared_ptr<Context> Context::create(Device& device, const vnpu_context_desc& desc) {
    auto context = std::make_shared<Context>(device, desc);
    context->handle_ = handles::add(context, nullptr);
    return context;
}

Context::Context(Device& device, const vnpu_context_desc& desc)
    : device_(device),
      desc_(desc),
      hal_(device.hal().create_context()),
      memory_(hal_, desc.memory_limit),
      pool_(memory_),
      command_blocks_(
          std::make_shared<BlockCache>(hal_, hal::Placement::vram, hal::Access::read, "commands")),
      host_blocks_(std::make_shared<BlockCache>(hal_, hal::Placement::system,
                                                hal::Access::read_write, "staging")) {
    if (desc.time_limit_ns != 0) {
        hal_->check_time_limit(desc.time_limit_ns);
    }
}

void Context::destroy() {
    std::vector<std::shared_ptr<QueueStream>> closing;
    {
        const std::lock_guard lock(mutex_);
        destroyed_ = true;
        closing.swap(streams_);
    }
    for (const std::shared_ptr<QueueStream>& stream : closing) {
        stream->close();
    }
    HandleTable::instance().remove_owned_by(this);
}

std::shared_ptr<QueueStream> Context::create_stream(vnpu_stream_priority priority) {
    std::shared_ptr<QueueStream> stream;
    try {
        stream = std::make_shared<QueueStream>(shared_from_this(), priority);
    } catch (const hal::Error&) {
        if (fault()) {
            throw failure();
        }
        throw;
    }
    const std::lock_guard lock(mutex_);
    if (destroyed_) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the context was destroyed");
    }
    if (ending_) {
        throw Error(ending_->error);
    }
    streams_.reserve(streams_.size() + 1);
    stream->set_handle(handles::add<Stream>(stream, this));
    streams_.push_back(stream);
    return stream;
}

void Context::destroy_stream(const std::shared_ptr<QueueStream>& stream) {
    {
        const std::lock_guard lock(defaults_mutex_);
        if (stream == default_stream_.lock()) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "the default stream lives as long as its context");
        }
    }
    stream->jobs().finish_or_cancel();
    handles::take<Stream>(stream->handle());
    // It stays in the list until it is idle, so that drain() covers its work.
    stream->close();
    const std::lock_guard lock(mutex_);
    std::erase(streams_, stream);
}

std::shared_ptr<QueueStream> Context::default_stream() {
    const std::lock_guard lock(defaults_mutex_);
    std::shared_ptr<QueueStream> stream = default_stream_.lock();
    if (!stream) {
        default_stream_ = stream = create_stream(VNPU_STREAM_PRIORITY_NORMAL);
    }
    return stream;
}

std::vector<std::shared_ptr<QueueStream>> Context::streams() {
    const std::lock_guard lock(mutex_);
    return streams_;
}

void Context::note_module(const std::shared_ptr<Module>& module) {
    const std::lock_guard lock(mutex_);
    std::erase_if(modules_, [](const std::weak_ptr<Module>& old) { return old.expired(); });
    modules_.push_back(module);
}

vnpu_module Context::static_module(const void* image, size_t size) {
    const std::lock_guard lock(defaults_mutex_);
    vnpu_module& module = static_modules_[image];
    if (!module) {
        module = Module::load(shared_from_this(), {static_cast<const std::byte*>(image), size},
                              Module::Lifetime::context);
    }
    return module;
}

void Context::synchronize() {
    refuse_wait_in_callback();
    std::vector<Marker> markers;
    for (const std::shared_ptr<QueueStream>& stream : streams()) {
        markers.push_back(stream->mark());
    }
    for (const Marker& marker : markers) {
        marker.wait();
    }
    for (const Marker& marker : markers) {
        marker.synchronize();
    }
    if (!usable() && fault()) {
        throw failure();
    }
}

StalledWork Context::drain() {
    refuse_wait_in_callback();
    const auto finish = [&](const std::shared_ptr<QueueStream>& stream) {
        const bool finished = stream->jobs().finish_unless_stalled();
        stream->jobs().collect();
        if (stream->jobs().faulted()) {
            ending();  // the caller is about to free something that the report may name
        }
        return finished;
    };
    // One stream's callback may give the signal that another is stalled on.
    StalledWork stalled{streams()};
    for (bool moved = true; moved && !stalled.streams.empty();) {
        moved = false;
        std::erase_if(stalled.streams, [&](const std::shared_ptr<QueueStream>& stream) {
            const uint64_t issued = stream->jobs().last_issued();
            const bool finished = finish(stream);
            moved |= finished || stream->jobs().last_issued() != issued;
            return finished;
        });
    }
    kernel_output_.flush();
    return stalled;
}

void Context::finish_or_cancel() {
    for (const std::shared_ptr<QueueStream>& stream : drain().streams) {
        stream->jobs().finish_or_cancel();
    }
}

void Context::trim() {
    for (const std::shared_ptr<QueueStream>& stream : streams()) {
        stream->jobs().collect();
    }
    pool_.trim();
    command_blocks_->trim();
    host_blocks_->trim();
}

bool Context::reclaim_after(const Error& error) {
    if (pool_.size() == 0 || (error.status() != VNPU_ERROR_OUT_OF_DEVICE_MEMORY &&
                              error.status() != VNPU_ERROR_LIMIT_EXCEEDED)) {
        return false;
    }
    // Not drain(): a held job may be waiting for this thread.
    for (const std::shared_ptr<QueueStream>& stream : streams()) {
        stream->jobs().wait(stream->jobs().last_issued(), forever);
    }
    trim();
    return true;
}

bool Context::usable() {
    const std::vector<std::shared_ptr<QueueStream>> all = streams();
    if (std::any_of(all.begin(), all.end(), [](const auto& s) { return s->jobs().faulted(); })) {
        return false;
    }
    const std::lock_guard lock(mutex_);
    return !destroyed_ && !ending_;
}

// Described once, while the buffers and modules that the report names still exist.
std::optional<Context::Ending> Context::ending() {
    std::vector<std::shared_ptr<Module>> modules;
    {
        const std::lock_guard lock(mutex_);
        if (ending_) {
            return ending_;
        }
        for (const std::weak_ptr<Module>& loaded : modules_) {
            if (std::shared_ptr<Module> module = loaded.lock()) {
                modules.push_back(std::move(module));
            }
        }
    }
    const std::optional<vnpu_fault> record = hal_->fault();
    if (!record) {
        return std::nullopt;
    }
    kernel_output_.flush();
    const FaultReport report(*record, modules, memory_);
    const std::lock_guard lock(mutex_);
    if (!ending_) {
        ending_ = {report.info(), report.error()};
    }
    return ending_;
}

std::optional<vnpu_fault_info> Context::fault() {
    for (const std::shared_ptr<QueueStream>& stream : streams()) {
        stream->jobs().faulted();  // lets the back end see the queue's fault record
    }
    const std::optional<Ending> end = ending();
    return end ? std::optional(end->info) : std::nullopt;
}

Error Context::failure() {
    const std::optional<Ending> end = ending();
    return end ? end->error : Error(VNPU_ERROR_DEVICE_LOST, "a job failed, and no cause was given");
}

}  // namespace vnpu::runtime
