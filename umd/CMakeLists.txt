# SPDX-License-Identifier: MIT

# Bottom layer first.
add_subdirectory(support)
add_subdirectory(compiler)
add_subdirectory(tools/cc)
add_subdirectory(tools/objdump)
add_subdirectory(hal)
add_subdirectory(runtime)
add_subdirectory(ops)
add_subdirectory(graph)
add_subdirectory(frontends)
add_subdirectory(tools)

vnpu_needs_frontend(onnx vnpu-compile vnpu-run)

# Without a fuzzer, a sanitizer's tree runs this code for seconds, and optimising it takes minutes.
if(VNPU_SANITIZE AND NOT VNPU_SANITIZE MATCHES fuzzer)
    foreach(target vnpu-cc vnpu_graph vnpu_onnx vnpu_onnx_schema)
        if(TARGET ${target})
            target_compile_options(${target} PRIVATE -O0)
        endif()
    endforeach()
endif()
