// SPDX-License-Identifier: MIT
#include "runtime/trace/file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/device.h"
#include "runtime/handles.h"
#include "runtime/trace/tracer.h"

namespace vnpu::runtime::trace {
namespace {

// A subscriber like any other.
class FileWriter {
public:
    explicit FileWriter(const char* folder) : path_(fmt::format("{}/{}-XXXXXX", folder, getpid())) {
        file_ = posix::UniqueFd(mkostemp(path_.data(), O_CLOEXEC));
        if (!file_) {
            fail(VNPU_ERROR_IO, "cannot create a file in {}: {}", folder, std::strerror(errno));
        }
        FileHeader header{.entry_size = sizeof(FileEntry),
                          .process = static_cast<uint32_t>(getpid())};
        std::snprintf(header.command, sizeof header.command, "%s", program_invocation_short_name);
        append(header);
        write_out();
        Tracer::get().subscribe(subscription_);
    }

    void finish() {
        Tracer::get().unsubscribe(subscription_);
        append(FileEntry{});
        write_out();
    }

private:
    static void consume(const vnpu_trace_record* const* records, size_t count, void* self) {
        auto& writer = *static_cast<FileWriter*>(self);
        writer.bytes_.clear();
        for (const vnpu_trace_record* record : std::span(records, count)) {
            writer.append_entry(*record);
        }
        writer.write_out();
    }

    template <typename T>
    void append(const T& value) {
        bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }

    void append_entry(const vnpu_trace_record& record) {
        if (record.device && (!device_ || device_->handle() != record.device)) {
            device_ = handles::get<Device>(record.device);
        }
        const std::string_view name = record.name, label = record.label;
        const std::string_view device =
            record.device ? device_->info().pci_address : std::string_view();
        append(FileEntry{record, static_cast<uint32_t>(name.size()),
                         static_cast<uint32_t>(label.size()), static_cast<uint32_t>(device.size()),
                         record.device ? device_->info().tiles : 0});
        bytes_.append(name).append(label).append(device);
    }

    void write_out() {
        for (std::string_view rest = bytes_; file_ && !rest.empty();) {
            if (const ssize_t count = ::write(file_.get(), rest.data(), rest.size()); count >= 0) {
                rest.remove_prefix(count);
            } else if (errno != EINTR) {
                std::fprintf(stderr, "vnpu: the trace ends here: cannot write %s: %s\n",
                             path_.c_str(), std::strerror(errno));
                file_ = {};
            }
        }
        bytes_.clear();
    }

    std::string path_;
    posix::UniqueFd file_;
    std::string bytes_;
    std::shared_ptr<Device> device_;  // of the latest record that had one
    const std::shared_ptr<Subscription> subscription_ = std::make_shared<Subscription>(
        Subscription{{sizeof(vnpu_trace_desc), all_kinds, consume, this}});
};

FileWriter* writer = nullptr;

// Fails, rightly, in a forked child: the file is its parent's.
void finish_file() {
    guard([] { writer->finish(); });
}

}  // namespace

void start_file_if_asked() noexcept {
    const char* folder = secure_getenv(folder_variable);
    if (!folder || !*folder) {
        return;
    }
    try {
        writer = new FileWriter(folder);
        std::atexit(finish_file);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vnpu: this process is not traced: %s\n", error.what());
    }
}

}  // namespace vnpu::runtime::trace
