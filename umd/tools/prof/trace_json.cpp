// SPDX-License-Identifier: MIT
#include "prof/trace_json.h"

#include <algorithm>

#include <fmt/compile.h>

#include "common/text.h"

namespace vnpu::prof {
namespace {

// The format knows only processes and threads. Other tracks get numbers that Linux never gives.
constexpr uint32_t first_made_up_id = 5'000'000;

class Writer {
public:
    Writer(const Profile& profile, const Timeline& timeline)
        : profile_(profile), timeline_(timeline) {
        std::ranges::transform(profile.strings, std::back_inserter(strings_), tools::json_string);
    }

    std::string write() {
        text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
        name_tracks();
        for (uint32_t index = 0; index < profile_.events.size(); ++index) {
            write_slice(index);
        }
        // After all slices, as an arrow binds to the slice that is open at its time.
        for (uint32_t index = 0; index < profile_.events.size(); ++index) {
            write_arrow_to(index);
        }
        if (text_.back() == ',') {
            text_.pop_back();
        }
        return std::move(text_ += "\n]}\n");
    }

private:
    template <typename Format, typename... Arguments>
    void print(const Format& format, const Arguments&... arguments) {
        fmt::format_to(std::back_inserter(text_), format, arguments...);
    }

    void name(const char* what, const std::string& place, const std::string& text, uint32_t order) {
        print(FMT_COMPILE(R"({3}{{"ph":"M","name":"{0}_name",{1},"args":{{"name":{2}}}}},)"
                          R"({3}{{"ph":"M","name":"{0}_sort_index",{1},)"
                          R"("args":{{"sort_index":{4}}}}},)"),
              what, place, tools::json_string(text), '\n', order);
    }

    void name_tracks() {
        uint32_t made_up_id = first_made_up_id;
        std::vector<uint32_t> processes;
        for (const Timeline::Group& group : timeline_.groups) {
            processes.push_back(group.process_id != 0 ? group.process_id : made_up_id++);
            name("process", fmt::format(R"("pid":{})", processes.back()), group.name,
                 processes.size());
        }
        for (const Timeline::Track& track : timeline_.tracks) {
            std::vector<std::string>& lanes = places_.emplace_back();
            for (uint32_t lane = 0; lane < track.lanes; ++lane) {
                const bool is_thread = track.thread_id != 0;
                lanes.push_back(fmt::format(R"("pid":{},"tid":{})", processes[track.group],
                                            is_thread ? track.thread_id : made_up_id++));
                if (lane == 0 || !is_thread) {
                    name("thread", lanes.back(), track.name, places_.size());
                }
            }
        }
    }

    void open(char phase, const Timeline::Slice& slice) {
        print(FMT_COMPILE("\n{{\"ph\":\"{}\",{},\"ts\":{}.{:03},"), phase,
              places_[slice.track][slice.lane], slice.start_ns / 1000, slice.start_ns % 1000);
    }

    void write_slice(uint32_t index) {
        const Event& event = profile_.events[index];
        const Timeline::Slice& slice = timeline_.slices[index];
        open('X', slice);
        print(FMT_COMPILE(R"("dur":{}.{:03},"cat":"{}","name":{},"args":{{)"),
              slice.duration_ns / 1000, slice.duration_ns % 1000, kind_name(event.record.kind),
              strings_[title_of(event)]);
        write_arguments(event);
        text_ += "}},";
    }

    void write_arguments(const Event& event) {
        const vnpu_trace_record& record = event.record;
        if (record.status != VNPU_SUCCESS) {
            print(FMT_COMPILE(R"("status":"{}")"), vnpu_status_name(record.status));
        } else if (record.kind == VNPU_TRACE_QUEUED) {
            print(FMT_COMPILE(R"("waited_ns":{})"), record.end_ns - record.start_ns);
        } else if (record.kind == VNPU_TRACE_COPY) {
            print(FMT_COMPILE(R"("command":{},"active_ns":{},"bytes":{},"preemptions":{})"),
                  strings_[event.name], record.active_ns, record.bytes, record.preemptions);
        } else if (record.kind == VNPU_TRACE_KERNEL || record.kind == VNPU_TRACE_TILE) {
            print(FMT_COMPILE(R"("active_ns":{},"blocks":{},"instructions":{},"operations":{},)"
                              R"("bytes":{})"),
                  record.active_ns, record.blocks, record.instructions, record.operations,
                  record.bytes);
        }
        if (record.kind == VNPU_TRACE_KERNEL) {
            print(FMT_COMPILE(R"(,"kernel":{},"preemptions":{})"), strings_[event.name],
                  record.preemptions);
        }
    }

    void write_arrow_to(uint32_t index) {
        const Event& event = profile_.events[index];
        if (event.is_on_cpu() || event.parent == none) {
            return;
        }
        open('s', timeline_.slices[event.parent]);
        print(FMT_COMPILE(R"("cat":"flow","name":"causes","id":{}}},)"), index);
        open('f', timeline_.slices[index]);
        print(FMT_COMPILE(R"("cat":"flow","name":"causes","id":{},"bp":"e"}},)"), index);
    }

    const Profile& profile_;
    const Timeline& timeline_;
    std::vector<std::string> strings_;              // as JSON
    std::vector<std::vector<std::string>> places_;  // the pid and tid of each lane of each track
    std::string text_;
};

}  // namespace

std::string to_trace_json(const Profile& profile, const Timeline& timeline) {
    return Writer(profile, timeline).write();
}

}  // namespace vnpu::prof
