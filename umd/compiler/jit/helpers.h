// SPDX-License-Identifier: MIT
// The process's helpers. One is started when a thread needs one and none is idle, up to a few.
// A forked child has its own, and leaves its parent's alone.
#pragma once

#include <memory>

#include "compiler/toolchain/helper.h"

namespace vnpu::jit {

struct Installation {
    std::string program;
    std::string identity;  // a helper that was started before an update is not used again

    bool operator==(const Installation&) const = default;
};

// The use of one helper. It waits while all are busy.
class HelperLease {
public:
    explicit HelperLease(const Installation& installation);
    ~HelperLease();
    HelperLease(const HelperLease&) = delete;
    HelperLease& operator=(const HelperLease&) = delete;

    toolchain::Helper* operator->() const;

private:
    struct Member;
    struct Pool;

    Pool& pool_;
    std::unique_ptr<Member> member_;
};

}  // namespace vnpu::jit
