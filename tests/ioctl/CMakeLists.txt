# SPDX-License-Identifier: MIT

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBDRM REQUIRED IMPORTED_TARGET libdrm)

vnpu_add_test(vnpu-ioctl-tests GUEST LABEL full VM_OPTIONS --devices 2
    SOURCES support/client.cpp support/context.cpp support/device.cpp support/kernel_log.cpp
            support/launch.cpp support/posix.cpp support/process.cpp support/test.cpp
            query_test.cpp buffer_test.cpp userptr_test.cpp sharing_test.cpp address_space_test.cpp
            queue_test.cpp submit_test.cpp compatibility_test.cpp fault_test.cpp scheduling_test.cpp
            isolation_test.cpp observability_test.cpp power_test.cpp recovery_test.cpp
            firmware_file_test.cpp lifetime_test.cpp allocation_failure_test.cpp leak_test.cpp
            tooling_test.cpp exerciser/exerciser_test.cpp exerciser/player.cpp
            exerciser/target.cpp
    LIBRARIES vnpu_fatbin PkgConfig::LIBDRM Threads::Threads)
vnpu_add_kernels(vnpu-ioctl-tests ioctl_test_kernels SOURCES support/kernels.cpp)
vnpu_add_test_run(vnpu-ioctl-tests GUEST LABEL iommu ARGUMENTS "~[slow]"
    VM_OPTIONS --devices 2 --iommu)
