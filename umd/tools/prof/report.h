// SPDX-License-Identifier: MIT
// The HTML report: one file, in which the data is JSON that the page's script only ever shows as
// text.
#pragma once

#include "prof/timeline.h"

namespace vnpu::prof {

std::string to_html(const std::string& summary_json, const Profile& profile,
                    const Timeline& timeline);

}  // namespace vnpu::prof
