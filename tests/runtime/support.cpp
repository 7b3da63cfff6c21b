// SPDX-License-Identifier: MIT
#include "support.h"

#include <poll.h>
#include <sys/wait.h>

#include <condition_variable>
#include <cstdio>
#include <ostream>
#include <random>

#include "runtime_test_kernels.vnpubin.h"

namespace vnpu::test {

Rig::Rig(vnpu_context_desc desc, uint32_t device)
    : context(Device::at(device), desc),
      module(context, runtime_test_kernels, runtime_test_kernels_size),
      stream(context) {}

Buffer<uint32_t> Rig::words(size_t count, vnpu_memory_kind kind, uint32_t flags) const {
    return {context, count, kind, flags};
}

Words Rig::read(const Buffer<uint32_t>& buffer) const {
    context.synchronize();
    return buffer.download();
}

bool Rig::works() const {
    const Buffer<uint32_t> word = words(1);
    run(stream, "store", word.data(), 77u);
    stream.synchronize();
    return word[0] == 77;
}

struct Gate::State {
    std::mutex mutex;
    std::condition_variable changed;
    bool open = false;
};

Gate::Gate(const Stream& stream) : state_(std::make_shared<State>()) {
    stream.add_callback([state = state_](vnpu_status) {
        std::unique_lock lock(state->mutex);
        state->changed.wait(lock, [&] { return state->open; });
    });
}

void Gate::open() {
    const std::lock_guard lock(state_->mutex);
    state_->open = true;
    state_->changed.notify_all();
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
    return out << vnpu_status_name(outcome.status) << " \"" << outcome.message << '"';
}

Outcome outcome(vnpu_status status) {
    return {status, status == VNPU_SUCCESS ? "" : vnpu_get_last_error()};
}

Outcome outcome(const std::function<void()>& call) {
    return outcome(guard(call));
}

Words random_words(size_t count, uint32_t seed) {
    // Written to be quick without optimisation on an emulated CPU.
    Words words(count);
    uint32_t state = std::mt19937(seed)();
    for (uint32_t *word = words.data(), *end = word + count; word != end; ++word) {
        *word = state = state * 1664525 + 1013904223;
    }
    return words;
}

bool contains(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

bool readable(int fd, int timeout_ms) {
    pollfd request{.fd = fd, .events = POLLIN};
    return poll(&request, 1, timeout_ms) == 1 && (request.revents & POLLIN);
}

Finished run_command(const std::string& command) {
    FILE* pipe = popen(("exec 2>&1; PATH='" PROGRAMS "':$PATH; " + command).c_str(), "r");
    REQUIRE(pipe);
    Finished finished;
    for (char line[256]; std::fgets(line, sizeof line, pipe);) {
        finished.output += line;
    }
    const int status = pclose(pipe);
    finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    UNSCOPED_INFO(command << ":\n" << finished.output);
    return finished;
}

}  // namespace vnpu::test
