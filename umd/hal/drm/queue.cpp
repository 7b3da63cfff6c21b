// SPDX-License-Identifier: MIT
#include "hal/drm/queue.h"

#include <sys/mman.h>

#include <list>
#include <vector>

#include <vnpu/hw/firmware.h>

#include "hal/drm/sync.h"

namespace vnpu::hal::drm {
namespace {

uint32_t driver_priority(Priority priority) {
    if (priority == Priority::normal) {
        return DRM_VNPU_PRIORITY_NORMAL;
    }
    return priority == Priority::low ? DRM_VNPU_PRIORITY_LOW : DRM_VNPU_PRIORITY_HIGH;
}

drm_vnpu_array array_of(std::span<const drm_vnpu_sync> syncs) {
    return {reinterpret_cast<uint64_t>(syncs.data()), static_cast<uint32_t>(syncs.size()),
            sizeof(drm_vnpu_sync)};
}

// Job n signals point n of the queue's own timeline syncobj.
class DrmQueue final : public Queue {
public:
    DrmQueue(std::shared_ptr<DrmContext> context, Priority priority, uint64_t time_limit_ns)
        : context_(std::move(context)),
          file_(context_->file()),
          timeline_(file_),
          time_limit_ns_(time_limit_ns) {
        drm_vnpu_queue_create request{.vm_id = context_->vm(),
                                      .priority = driver_priority(priority)};
        const int code = file_.try_ioctl(DRM_IOCTL_VNPU_QUEUE_CREATE, &request);
        if (code == EACCES) {
            throw Error(ErrorKind::permission_denied, "a high-priority stream needs CAP_SYS_NICE");
        }
        if (code == ENOMEM) {
            throw Error(ErrorKind::out_of_device_memory, "no memory is left for another stream");
        }
        if (code != 0) {
            fail(code, "create a stream");
        }
        id_ = request.queue_id;

        void* page = mmap(nullptr, VNPU_PAGE_SIZE, PROT_READ, MAP_SHARED, file_.fd(),
                          static_cast<off_t>(request.status_offset));
        if (page == MAP_FAILED) {
            const int cause = errno;
            destroy();
            fail(cause, "map a stream's status");
        }
        status_ = static_cast<vnpu_queue_status*>(page);
    }

    ~DrmQueue() override {
        munmap(status_, VNPU_PAGE_SIZE);
        destroy();
    }

    void submit(uint64_t address, uint64_t size, std::span<const Fence> waits,
                bool timed) override {
        std::vector<drm_vnpu_sync> syncs;
        std::list<Syncobj> imported;
        for (const Fence& wait : waits) {
            const auto* queue = dynamic_cast<DrmQueue*>(wait.timeline.get());
            if (queue && queue->context_ == context_) {
                syncs.push_back({.handle = queue->timeline_.handle(), .point = wait.point});
            } else {
                imported.emplace_back(file_).import_sync_file(
                    wait.timeline->export_fence(wait.point));
                syncs.push_back({.handle = imported.back().handle()});
            }
        }
        const drm_vnpu_sync signal{.handle = timeline_.handle(), .point = submitted_ + 1};
        drm_vnpu_submit request{.queue_id = id_,
                                .flags = timed ? DRM_VNPU_SUBMIT_TIMED : 0u,
                                .commands = address,
                                .size = size,
                                .time_limit_ns = time_limit_ns_,
                                .waits = array_of(syncs),
                                .signals = array_of({&signal, 1})};
        const int code = file_.try_ioctl(DRM_IOCTL_VNPU_SUBMIT, &request);
        if (code == ERANGE) {
            context_->check_time_limit(time_limit_ns_);
        }
        if (code != 0) {
            fail(code, "submit a job");
        }
        submitted_ = request.job;
    }

    uint64_t completed() override {
        return first_lost_ ? UINT64_MAX : __atomic_load_n(&status_->completed, __ATOMIC_ACQUIRE);
    }

    bool wait(uint64_t point, Clock::time_point deadline) override {
        drm_vnpu_queue_wait request{
            .queue_id = id_,
            .job = point,
            .deadline_ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count()};
        const int code = file_.try_ioctl(DRM_IOCTL_VNPU_QUEUE_WAIT, &request);
        if (code == ETIME) {
            return false;
        }
        if (const uint64_t done = completed(); done < point) {
            context_->note_fault({.cause = VNPU_FAULT_DEVICE_LOST});
            uint64_t none = 0;
            first_lost_.compare_exchange_strong(none, done + 1);
        }
        return true;
    }

    uint64_t first_failed() override {
        const uint64_t job = __atomic_load_n(&status_->first_failed, __ATOMIC_ACQUIRE);
        if (job == 0) {
            return first_lost_;
        }
        context_->note_fault(status_->fault);
        return job;
    }

    posix::UniqueFd export_fence(uint64_t point) override { return timeline_.export_point(point); }

private:
    void destroy() {
        drm_vnpu_queue_destroy request{.queue_id = id_};
        file_.try_ioctl(DRM_IOCTL_VNPU_QUEUE_DESTROY, &request);
    }

    const std::shared_ptr<DrmContext> context_;
    File& file_;
    const Syncobj timeline_;
    const uint64_t time_limit_ns_;
    uint32_t id_ = 0;
    vnpu_queue_status* status_ = nullptr;
    uint64_t submitted_ = 0;
    // Set if a wait ended before the status page showed the job: the device is gone.
    std::atomic<uint64_t> first_lost_ = 0;
};

}  // namespace

std::shared_ptr<Queue> create_queue(std::shared_ptr<DrmContext> context, Priority priority,
                                    uint64_t time_limit_ns) {
    return std::make_shared<DrmQueue>(std::move(context), priority, time_limit_ns);
}

}  // namespace vnpu::hal::drm
