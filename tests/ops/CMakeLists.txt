# SPDX-License-Identifier: MIT

vnpu_add_test(vnpu-ops-tests HOST ENVIRONMENT VNPU_BACKEND=sim
    SOURCES attention_test.cpp call_test.cpp convolution_test.cpp data_error_test.cpp
            data_type_test.cpp determinism_test.cpp elementwise_test.cpp fixture.cpp
            indexing_test.cpp instruction_test.cpp integer_test.cpp matmul_test.cpp product.cpp
            reduction_test.cpp resample_test.cpp winograd_test.cpp
    LIBRARIES vnpu_ops fmt::fmt)
vnpu_add_kernels(vnpu-ops-tests instruction_kernels SOURCES instruction_kernels.cpp)
add_dependencies(vnpu-ops-tests vnpu_sim)
# The references run in these, on the guest's slow CPU too.
set_source_files_properties(fixture.cpp product.cpp PROPERTIES COMPILE_OPTIONS -O2)

vnpu_add_test_run(vnpu-ops-tests HOST LABEL gen1 ARGUMENTS ~[large]~[sim]
    ENVIRONMENT VNPU_BACKEND=sim VNPU_SIM_OPTIONS=gen=1)
vnpu_add_test_run(vnpu-ops-tests GUEST ARGUMENTS ~[large]~[sim])
