# SPDX-License-Identifier: MIT

# The system's Python, from which the tests' environments are made, not the first on PATH.
set(Python3_ROOT_DIR /usr CACHE PATH "The prefix of the Python that the package is built for")
set(Python3_FIND_VIRTUALENV STANDARD)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_path(PYBIND11_INCLUDE_DIR pybind11/pybind11.h REQUIRED)

set(package lib/python3/dist-packages/vnpu)

vnpu_add_frontend(vnpu_python MODULE
    SOURCES native.cpp LIBRARIES vnpu_graph Python3::Module ${CMAKE_DL_LIBS})
target_include_directories(vnpu_python SYSTEM PRIVATE ${PYBIND11_INCLUDE_DIR})
target_compile_definitions(vnpu_python PRIVATE VNPU_VERSION_TEXT="${PROJECT_VERSION}")
# The module only forwards calls, and optimising pybind11's templates for speed takes long.
target_compile_options(vnpu_python PRIVATE -O1)
set_target_properties(vnpu_python PROPERTIES
    PREFIX "" OUTPUT_NAME _native.${Python3_SOABI}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${package})
vnpu_find_libraries_in($ORIGIN/../../.. vnpu_python)
vnpu_install_binary(vnpu_python ${package} COMPONENT python)

foreach(name __init__.py _arrays.py _buffer.py _context.py _errors.py _kernel.py _model.py
             _native.pyi _stream.py _stream_pool.py ort.py py.typed)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/vnpu/${name})
    set(copy ${PROJECT_BINARY_DIR}/${package}/${name})
    add_custom_command(OUTPUT ${copy} COMMAND ${CMAKE_COMMAND} -E copy ${source} ${copy}
                       DEPENDS ${source} VERBATIM)
    target_sources(vnpu_python PRIVATE ${copy})
    install(FILES ${source} DESTINATION ${package} COMPONENT python)
endforeach()
