# SPDX-License-Identifier: MIT

add_executable(vnpu-cc dependencies.cpp driver.cpp main.cpp options.cpp sources.cpp)
add_executable(vnpu::cc ALIAS vnpu-cc)
target_include_directories(vnpu-cc PRIVATE ..)
target_link_libraries(vnpu-cc PRIVATE vnpu_toolchain)
add_dependencies(vnpu-cc vnpu-compiler)

# vnpu-cc looks for the kernel headers in ../include, as it does once installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/vnpu ${PROJECT_BINARY_DIR}/include/vnpu SYMBOLIC)
