# SPDX-License-Identifier: MIT

add_custom_target(vnpu_kernel_samples)

# vnpu-<name> runs the kernels of <kernels>.cpp.
function(add_kernel_sample name kernels)
    add_executable(vnpu-${name} ${name}.cpp)
    vnpu_add_kernels(vnpu-${name} ${kernels}_fatbin SOURCES ${kernels}.cpp OPTIONS -g)
    target_include_directories(vnpu-${name} PRIVATE ../runtime)
    target_link_libraries(vnpu-${name} PRIVATE vnpu vnpu_sample_support ${ARGN})
    add_dependencies(vnpu_kernel_samples vnpu-${name})
endfunction()

add_kernel_sample(tiled-matmul dense)
add_kernel_sample(reduction sum)
add_kernel_sample(custom-operator snake vnpu_graph)
add_kernel_sample(fault-demo scale)
