// SPDX-License-Identifier: MIT
#include "shared_context.h"

#include <algorithm>
#include <map>

namespace vnpu::ort {
namespace {

constexpr size_t max_streams = 8;

}  // namespace

std::shared_ptr<SharedContext> SharedContext::of(const Device& device) {
    static std::mutex mutex;
    static std::map<vnpu_device, std::weak_ptr<SharedContext>> known;
    const std::lock_guard lock(mutex);
    std::shared_ptr<SharedContext> shared = known[device].lock();
    if (!shared || shared->has_ended()) {
        known[device] = shared = std::make_shared<SharedContext>(device);
    }
    return shared;
}

std::shared_ptr<const Stream> SharedContext::borrow_stream() {
    const std::lock_guard lock(mutex_);
    const auto least_used =
        std::ranges::min_element(streams_, {}, [](const auto& each) { return each.use_count(); });
    if (streams_.empty() || (least_used->use_count() > 1 && streams_.size() < max_streams)) {
        return streams_.emplace_back(std::make_shared<const Stream>(context_));
    }
    return *least_used;
}

}  // namespace vnpu::ort
