// SPDX-License-Identifier: MIT
// Seeded random programs, spread over streams and threads with only the dependencies that their
// data needs, and checked against running them one step after another on the CPU.
#include <algorithm>
#include <future>
#include <random>
#include <set>

#include "support.h"

namespace vnpu::test {

namespace {

constexpr uint32_t slot_count = 10, slot_words = 16, slot_bytes = slot_words * 4;
constexpr uint32_t graph_streams = 6, graph_threads = 3, graph_steps = 150;

enum class Action { mix, copy, fill, upload, through_pool, list, callback, count };

struct Step {
    Action action;
    uint32_t stream, destination, source, salt;
    bool slow;
    std::set<uint32_t> after;
};

std::vector<Step> make_program(uint32_t seed) {
    std::mt19937 random(seed);
    const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    std::vector<std::set<uint32_t>> last_write(slot_count), reads_since(slot_count);
    std::vector<Step> steps;
    for (uint32_t i = 0; i < graph_steps; ++i) {
        Step step{static_cast<Action>(below(static_cast<uint32_t>(Action::count))),
                  below(graph_streams),
                  below(slot_count),
                  0,
                  below(~0u),
                  below(10) == 0};
        step.source = (step.destination + 1 + below(slot_count - 1)) % slot_count;
        step.after = std::exchange(reads_since[step.destination], {});
        step.after.insert(last_write[step.source].begin(), last_write[step.source].end());
        step.after.merge(std::exchange(last_write[step.destination], {i}));
        reads_since[step.source].insert(i);
        steps.push_back(step);
    }
    return steps;
}

// Slots, followed by a record of each step's result so that no later step can hide an error.
constexpr uint32_t memory_words = slot_count * slot_words + graph_steps;

void run_on_cpu(const Step& step, uint32_t* memory) {
    uint32_t* destination = memory + size_t{step.destination} * slot_words;
    const uint32_t* source = memory + size_t{step.source} * slot_words;
    for (uint32_t i = 0; i < slot_words; ++i) {
        if (step.action == Action::copy) {
            destination[i] = source[i];
        } else if (step.action == Action::fill || step.action == Action::upload) {
            destination[i] = step.salt;
        } else {
            destination[i] = mixed(destination[i], source[i], step.salt);
        }
    }
}

void queue(const Step& step, const Rig& rig, const Stream& stream, uint32_t* memory) {
    uint32_t* destination = memory + size_t{step.destination} * slot_words;
    const uint32_t* source = memory + size_t{step.source} * slot_words;
    if (step.slow) {
        rig.run(stream, "spin", millisecond / 2);
    }
    switch (step.action) {
    case Action::copy:
        return stream.copy(destination, source, slot_bytes);
    case Action::fill:
        return stream.fill(destination, step.salt, slot_words);
    case Action::upload:
        return stream.copy(destination, Words(slot_words, step.salt).data(), slot_bytes);
    case Action::through_pool: {
        void* temporary = stream.alloc(slot_bytes + step.salt % 2000);
        stream.copy(temporary, source, slot_bytes);
        rig.run(stream, "mix", destination, temporary, slot_words, step.salt);
        return stream.free(temporary);
    }
    case Action::list: {
        const CommandList list(rig.context);
        rig.run(list.begin(), "mix", destination, source, slot_words, step.salt);
        list.end();
        return stream.submit(list);
    }
    case Action::callback:
        return stream.add_callback([=](vnpu_status) { run_on_cpu(step, memory); });
    default:
        return rig.run(stream, "mix", destination, source, slot_words, step.salt);
    }
}

// Stream n is of rig n % rigs.size(), and step n is queued by thread n % graph_threads.
void run_on_devices(const std::vector<Step>& steps, const std::vector<Rig>& rigs,
                    uint32_t* memory) {
    std::vector<Stream> streams;
    streams.reserve(graph_streams);
    for (uint32_t i = 0; i < graph_streams; ++i) {
        streams.emplace_back(rigs[i % rigs.size()].context,
                             i < 2 ? VNPU_STREAM_PRIORITY_LOW : VNPU_STREAM_PRIORITY_NORMAL);
    }
    std::vector<std::promise<vnpu_event>> promises(steps.size());
    std::vector<std::shared_future<vnpu_event>> recorded;
    recorded.reserve(steps.size());
    for (auto& promise : promises) {
        recorded.emplace_back(promise.get_future());
    }

    const auto queue_share = [&](uint32_t first) {
        for (uint32_t i = first; i < steps.size(); i += graph_threads) {
            const Step& step = steps[i];
            const Rig& rig = rigs[step.stream % rigs.size()];
            const Stream& stream = streams[step.stream];
            try {
                for (const uint32_t earlier : step.after) {
                    stream.wait(recorded[earlier].get());
                }
                queue(step, rig, stream, memory);
                stream.copy(&memory[slot_count * slot_words + i],
                            &memory[size_t{step.destination} * slot_words], 4);
                Event event(rig.context, i % 8 ? 0 : VNPU_EVENT_TIMING);
                event.record(stream);
                promises[i].set_value(event.release());
            } catch (const Error&) {
                promises[i].set_exception(std::current_exception());
            }
        }
    };
    std::vector<std::thread> threads;
    threads.reserve(graph_threads);
    for (uint32_t i = 0; i < graph_threads; ++i) {
        threads.emplace_back(queue_share, i);
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    for (const auto& event : recorded) {
        Event::adopt(event.get()).synchronize();
    }
}

}  // namespace

TEST_CASE("seeded dependency graphs over streams, threads and devices match serial execution") {
    alignas(4096) static uint32_t memory[1024];
    static_assert(memory_words <= std::size(memory));
    std::vector<Rig> rigs;
    // One context, then two on a device, then a third on another device.
    for (const uint32_t device : {0, 0, 1}) {
        rigs.emplace_back(vnpu_context_desc{}, device);
        check(vnpu_memory_register(rigs.back().context, memory, sizeof memory, 0));
        for (uint32_t round = 0; round < 3; ++round) {
            const auto seed = static_cast<uint32_t>(rigs.size() * 100 + round);
            CAPTURE(seed);
            std::vector<Step> steps = make_program(seed);
            // Callbacks make the runtime hold work back; without them the driver orders it all.
            for (Step& step : steps) {
                if (round == 0 && step.action == Action::callback) {
                    step.action = Action::mix;
                }
            }

            Words expected = random_words(memory_words, seed);
            std::copy(expected.begin(), expected.end(), memory);
            for (uint32_t i = 0; i < graph_steps; ++i) {
                run_on_cpu(steps[i], expected.data());
                expected[slot_count * slot_words + i] =
                    expected[size_t{steps[i].destination} * slot_words];
            }
            run_on_devices(steps, rigs, memory);
            CHECK(Words(memory, memory + memory_words) == expected);
        }
    }
}

}  // namespace vnpu::test
