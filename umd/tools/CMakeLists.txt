# SPDX-License-Identifier: MIT

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(vnpu_tools_common STATIC common/elements.cpp common/inputs.cpp common/model_options.cpp)
target_include_directories(vnpu_tools_common PUBLIC .)
target_compile_definitions(vnpu_tools_common PRIVATE VNPU_VERSION="${PROJECT_VERSION}")
target_link_libraries(vnpu_tools_common PUBLIC vnpu_graph CLI11::CLI11 fmt::fmt)

add_executable(vnpu-run
    run/check_cases.cpp  run/main.cpp run/options.cpp run/run_model.cpp)
target_link_libraries(vnpu-run PRIVATE vnpu_tools_common nlohmann_json::nlohmann_json)

add_executable(vnpu-compile compile/main.cpp)
target_link_libraries(vnpu-compile PRIVATE vnpu_tools_common)

# Optimising CLI11 and the JSON library takes far longer than they ever run.
set_source_files_properties(
    common/model_options.cpp compile/main.cpp run/options.cpp run/run_model.cpp
    PROPERTIES COMPILE_OPTIONS -O0)
