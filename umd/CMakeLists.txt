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
