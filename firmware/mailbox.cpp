// SPDX-License-Identifier: MIT
#include "mailbox.h"

#include "hardware.h"
#include "log.h"

namespace vnpu::firmware {
namespace {

// 0 for an unknown type.
uint32_t request_size(uint32_t type) {
    switch (type) {
    case VNPU_FW_PING:
        return sizeof(vnpu_fw_message);
    case VNPU_FW_CREATE_QUEUE:
        return sizeof(vnpu_fw_create_queue);
    case VNPU_FW_DESTROY_QUEUE:
    case VNPU_FW_KILL_QUEUE:
    case VNPU_FW_SUSPEND_QUEUE:
        return sizeof(vnpu_fw_queue_request);
    default:
        return 0;
    }
}

}  // namespace

void Mailbox::make_progress(Scheduler& scheduler, uint64_t now) {
    while (has_request_ || in_progress_) {
        if (!in_progress_) {
            has_request_ = false;
            for (uint64_t word = 0; word < VNPU_MAILBOX_WORDS; ++word) {
                request_.words[word] = read_register(VNPU_LOCAL_REQUEST(word));
            }
        }
        vnpu_fw_status status = VNPU_FW_OK;
        in_progress_ = !carry_out(scheduler, now, status);
        if (in_progress_) {
            return;
        }
        reply(status);
    }
}

bool Mailbox::carry_out(Scheduler& scheduler, uint64_t now, vnpu_fw_status& status) {
    const vnpu_fw_message& header = request_.header;
    const uint32_t size = request_size(header.type);
    if (size == 0) {
        status = VNPU_FW_UNKNOWN_REQUEST;
    } else if (header.size != size || header.status != 0) {
        status = VNPU_FW_INVALID_ARGUMENT;
    } else if (header.type == VNPU_FW_CREATE_QUEUE) {
        status = scheduler.create(request_.create_queue, now);
    } else if (header.type != VNPU_FW_PING) {
        Queue* queue = scheduler.find(request_.queue_request.queue);
        if (queue != nullptr && request_.queue_request.reserved == 0) {
            return stop_queue(scheduler, *queue, now);
        }
        status = queue == nullptr ? VNPU_FW_NO_SUCH_QUEUE : VNPU_FW_INVALID_ARGUMENT;
    }
    return true;
}

bool Mailbox::stop_queue(Scheduler& scheduler, Queue& queue, uint64_t now) const {
    if (request_.header.type == VNPU_FW_KILL_QUEUE) {
        return scheduler.kill(queue, VNPU_FAULT_KILLED, now);
    }
    const bool suspend = request_.header.type == VNPU_FW_SUSPEND_QUEUE;
    if (!scheduler.evict(queue, suspend ? VNPU_STOP_SAVE : VNPU_STOP_ABORT, now)) {
        return false;
    }
    if (suspend) {
        queue.save();
    }
    log("queue ", queue.id(), suspend ? ": suspended" : ": destroyed");
    return true;
}

void Mailbox::reply(vnpu_fw_status status) const {
    const vnpu_fw_message& header = request_.header;
    if (status != VNPU_FW_OK) {
        log("refused a request of type ", header.type, " with status ", uint64_t{status});
    }
    struct Words {
        uint64_t first, second;
    };
    const auto words = __builtin_bit_cast(
        Words, vnpu_fw_message{header.type, header.id, sizeof(vnpu_fw_message), status});
    write_register(VNPU_LOCAL_REPLY(0), words.first);
    write_register(VNPU_LOCAL_REPLY(1), words.second);
    write_register(VNPU_LOCAL_SEND_REPLY, 1);
}

}  // namespace vnpu::firmware
