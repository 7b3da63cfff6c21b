// SPDX-License-Identifier: MIT
#include "prof/report.h"

#include <algorithm>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "common/text.h"
#include "prof/page.h"

namespace vnpu::prof {
namespace {

// More would make the page slow. The tables and the trace file have everything.
constexpr size_t max_slices = 200'000;

// page/timeline.js names the columns.
std::string slices_json(const Profile& profile, const Timeline& timeline) {
    std::string text;
    const size_t count = std::min(profile.events.size(), max_slices);
    for (size_t index = 0; index < count; ++index) {
        const Event& event = profile.events[index];
        const vnpu_trace_record& record = event.record;
        const Timeline::Slice& slice = timeline.slices[index];
        fmt::format_to(std::back_inserter(text),
                       FMT_COMPILE("{}[{},{},{},{},\"{}\",{},{},{},{},{},{},{},\"{}\"]"),
                       index == 0 ? "" : ",\n", slice.track, slice.lane,
                       slice.start_ns - profile.events[0].record.start_ns, slice.duration_ns,
                       kind_name(record.kind), title_of(event), event.name,
                       event.parent < count ? int64_t{event.parent} : -1, record.blocks,
                       record.operations, record.bytes, record.preemptions,
                       record.status == VNPU_SUCCESS ? "" : vnpu_status_name(record.status));
    }
    return text;
}

std::string timeline_json(const Profile& profile, const Timeline& timeline) {
    std::vector<std::string> strings, tracks;
    std::ranges::transform(profile.strings, std::back_inserter(strings), tools::json_string);
    tracks.reserve(timeline.tracks.size());
    for (const Timeline::Track& track : timeline.tracks) {
        const Timeline::Group& group = timeline.groups[track.group];
        const std::string heading =
            group.name + (group.process_id != 0 ? fmt::format(" ({})", group.process_id) : "");
        tracks.push_back(fmt::format(R"({{"group":{},"name":{},"lanes":{}}})",
                                     tools::json_string(heading), tools::json_string(track.name),
                                     track.lanes));
    }
    return fmt::format(R"({{"total":{},"strings":[{}],"tracks":[{}],"slices":[{}]}})",
                       profile.events.size(), fmt::join(strings, ","), fmt::join(tracks, ","),
                       slices_json(profile, timeline));
}

}  // namespace

std::string to_html(const std::string& summary_json, const Profile& profile,
                    const Timeline& timeline) {
    return fmt::format(
        "{}<script type=\"application/json\" id=\"summary-data\">{}</script>\n"
        "<script type=\"application/json\" id=\"timeline-data\">{}</script>\n"
        "<script>\n{}</script>\n</body>\n</html>\n",
        page_markup, summary_json, timeline_json(profile, timeline), page_script);
}

}  // namespace vnpu::prof
