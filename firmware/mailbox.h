// SPDX-License-Identifier: MIT
// Answers the driver's requests, one at a time.
#pragma once

#include "scheduler.h"

namespace vnpu::firmware {

class Mailbox {
public:
    void note_request() { has_request_ = true; }

    // Call after every event: a request may be waiting for an engine to stop.
    void serve(Scheduler& scheduler, uint64_t now) {
        if (has_request_ || in_progress_) {
            make_progress(scheduler, now);
        }
    }

private:
    void make_progress(Scheduler& scheduler, uint64_t now);

    // Returns false if it must wait.
    bool carry_out(Scheduler& scheduler, uint64_t now, vnpu_fw_status& status);
    bool stop_queue(Scheduler& scheduler, Queue& queue, uint64_t now) const;
    void reply(vnpu_fw_status status) const;

    bool has_request_;
    bool in_progress_;
    union {
        vnpu_fw_message header;
        vnpu_fw_create_queue create_queue;
        vnpu_fw_queue_request queue_request;
        uint64_t words[VNPU_MAILBOX_WORDS];
    } request_;
};

}  // namespace vnpu::firmware
