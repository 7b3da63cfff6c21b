# SPDX-License-Identifier: MIT

find_package(ZLIB REQUIRED)

add_library(vnpu_fuzz_targets OBJECT
    fat_binary.cpp firmware.cpp job_seeds.cpp jobs.cpp machine.cpp model_files.cpp page_tables.cpp
    registers.cpp stepped_device.cpp tensor.cpp ../qemu-device/cpu/instruction_set.cpp)
target_link_libraries(vnpu_fuzz_targets PUBLIC
    vnpu_datapath_cases vnpu_device vnpu_graph vnpu_toolchain ZLIB::ZLIB ${XXHASH_LIBRARY})
# The core and the runtime each have a vnpu_device.
set_target_properties(vnpu_fuzz_targets PROPERTIES UNITY_BUILD OFF)
add_dependencies(vnpu_fuzz_targets vnpu_firmware vnpu_sim)
vnpu_add_kernels(vnpu_fuzz_targets machine_kernels SOURCES ../qemu-device/core/rig_kernels.cpp)
vnpu_add_kernels(vnpu_fuzz_targets plain SOURCES seed_kernels.cpp)
vnpu_add_kernels(vnpu_fuzz_targets with_ir SOURCES seed_kernels.cpp GENERATIONS 1 2 IR)
set(here ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(vnpu_fuzz_targets PRIVATE
    VNPU_FAT_BINARIES="${here}/machine_kernels.vnpubin","${here}/plain.vnpubin","${here}/with_ir.vnpubin"
    VNPU_FIRMWARE_IMAGE="${PROJECT_BINARY_DIR}/firmware/vnpu/vnpu.bin"
    VNPU_ONNX_TEST_DATA="/usr/share/libonnx-testdata/data/node")
if(TARGET vnpu_vfio_user)
    target_sources(vnpu_fuzz_targets PRIVATE vfio_user.cpp)
    target_link_libraries(vnpu_fuzz_targets PUBLIC vnpu_vfio_user vnpu_posix)
    target_compile_definitions(vnpu_fuzz_targets PUBLIC VNPU_HAS_VFIO_USER)
endif()
if(VNPU_SANITIZE MATCHES "fuzzer")
    # The fuzzer has nothing to learn from the paths of its own harness.
    target_compile_options(vnpu_fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

vnpu_add_test(vnpu-fuzz-tests ASAN
    ENVIRONMENT VNPU_BACKEND=sim VNPU_SIM_OPTIONS=threads=1,vram=256M
    SOURCES replay_test.cpp LIBRARIES vnpu_fuzz_targets)

add_executable(vnpu-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(vnpu-fuzzer PRIVATE vnpu_fuzz_targets)
target_link_options(vnpu-fuzzer PRIVATE -fsanitize=fuzzer)
set_target_properties(vnpu-fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
