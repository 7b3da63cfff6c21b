# SPDX-License-Identifier: MIT

find_package(CLI11 REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_library(VNPU_LIBEXIF exif REQUIRED)
find_library(VNPU_LIBSTB stb REQUIRED)

# Separate libraries, so that a program loads only the system libraries that it uses.
add_library(vnpu_sample_basics STATIC support/command_line.cpp support/files.cpp)
target_include_directories(vnpu_sample_basics PUBLIC .)
target_link_libraries(vnpu_sample_basics
    PUBLIC fmt::fmt nlohmann_json::nlohmann_json vnpu_posix PRIVATE CLI11::CLI11 ZLIB::ZLIB)
set_source_files_properties(support/command_line.cpp PROPERTIES
    COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS VNPU_SAMPLES_VERSION="${PROJECT_VERSION}")

add_library(vnpu_sample_images STATIC support/image_file.cpp support/image_resize.cpp)
target_link_libraries(vnpu_sample_images
    PUBLIC vnpu_sample_basics PRIVATE ${VNPU_LIBEXIF} ${VNPU_LIBSTB})

add_library(vnpu_sample_tokenizers STATIC
    support/byte_pair.cpp support/tokenizer.cpp support/word_piece.cpp)
target_link_libraries(vnpu_sample_tokenizers PUBLIC vnpu_sample_basics PRIVATE ICU::uc ICU::i18n)

add_library(vnpu_sample_language_model STATIC support/language_model.cpp)
target_link_libraries(vnpu_sample_language_model PUBLIC vnpu_sample_basics vnpu_graph)

add_executable(vnpu-fashion-mnist fashion_mnist.cpp)
target_link_libraries(vnpu-fashion-mnist PRIVATE vnpu_sample_basics vnpu_graph)

add_executable(vnpu-classify classify.cpp)
target_link_libraries(vnpu-classify PRIVATE vnpu_sample_images vnpu_graph)

add_executable(vnpu-embed embed.cpp)
target_link_libraries(vnpu-embed PRIVATE vnpu_sample_tokenizers vnpu_graph)

add_executable(vnpu-generate generate.cpp)
target_link_libraries(vnpu-generate PRIVATE vnpu_sample_tokenizers vnpu_sample_language_model)

add_executable(vnpu-transformer-block transformer_block.cpp)
target_include_directories(vnpu-transformer-block PRIVATE ../runtime)
target_link_libraries(vnpu-transformer-block PRIVATE vnpu_graph vnpu_sample_support)
