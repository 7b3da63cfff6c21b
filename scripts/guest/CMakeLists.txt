# SPDX-License-Identifier: MIT

# Static, because it is the guest's first program and libraries load slowly there.
add_executable(vnpu-guest-agent agent.cpp)
target_link_options(vnpu-guest-agent PRIVATE -static -s)
set_target_properties(vnpu-guest-agent PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
