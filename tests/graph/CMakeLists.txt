# SPDX-License-Identifier: MIT

vnpu_add_test(vnpu-graph-tests HOST ENVIRONMENT VNPU_BACKEND=sim
    SOURCES builder_test.cpp custom_operator_test.cpp executable_test.cpp model_test.cpp
            operations_test.cpp partition_test.cpp passes_test.cpp state_test.cpp
            tensor_file_test.cpp
    LIBRARIES vnpu_graph)
vnpu_add_kernels(vnpu-graph-tests custom_kernels SOURCES custom_kernels.cpp)
add_dependencies(vnpu-graph-tests vnpu_sim vnpu-transformer-block)
target_compile_definitions(vnpu-graph-tests PRIVATE
    STORED_FILES="${PROJECT_SOURCE_DIR}/tests/stored" MANUAL="${PROJECT_SOURCE_DIR}/Documentation"
    PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
vnpu_add_test_run(vnpu-graph-tests GUEST ARGUMENTS ~[large])
# In boots of the runtime's suite.
vnpu_add_test_run(vnpu-graph-tests GUEST LABEL gen1 ARGUMENTS [generations]
                  VM_OPTIONS --devices 2 --device-opts gen=1,vram=256M)
vnpu_add_test_run(vnpu-graph-tests GUEST LABEL unbind ARGUMENTS [unbind]
                  VM_OPTIONS --devices 2 --device-opts gen=2,vram=256M)
