# SPDX-License-Identifier: MIT

find_package(ZLIB REQUIRED)
find_library(VNPU_LIBDW dw REQUIRED)
find_library(VNPU_LIBELF elf REQUIRED)

add_library(vnpu_fatbin STATIC container.cpp elf_reader.cpp image.cpp line_table.cpp)
target_include_directories(vnpu_fatbin PUBLIC ${PROJECT_SOURCE_DIR}/umd)
target_link_libraries(vnpu_fatbin PUBLIC vnpu_headers PRIVATE fmt::fmt ZLIB::ZLIB ${VNPU_LIBDW} ${VNPU_LIBELF})
