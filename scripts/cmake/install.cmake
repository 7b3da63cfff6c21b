# SPDX-License-Identifier: MIT
# Installs all that CMake builds or that is copied from the tree, but for the libraries, which have
# their rules beside them. scripts/devkit/install.py adds QEMU and the guest's kernel.

# Lists the programs that a folder and those below it build into bin/.
function(vnpu_programs_in folder result)
    set(programs)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        get_target_property(type ${target} TYPE)
        get_target_property(is_optional ${target} EXCLUDE_FROM_ALL)
        get_target_property(output ${target} RUNTIME_OUTPUT_DIRECTORY)
        if(type STREQUAL EXECUTABLE AND NOT is_optional
           AND output STREQUAL CMAKE_RUNTIME_OUTPUT_DIRECTORY)
            list(APPEND programs ${target})
        endif()
    endforeach()
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(child IN LISTS children)
        vnpu_programs_in(${child} below)
        list(APPEND programs ${below})
    endforeach()
    set(${result} ${programs} PARENT_SCOPE)
endfunction()

function(vnpu_install_link link target)
    set(draft ${PROJECT_BINARY_DIR}/links/${link})
    cmake_path(GET draft PARENT_PATH draft_folder)
    file(MAKE_DIRECTORY ${draft_folder})
    file(CREATE_LINK ${target} ${draft} SYMBOLIC)
    cmake_path(GET link PARENT_PATH folder)
    install(FILES ${draft} DESTINATION ${folder})
endfunction()

# Programs. The CMake package names the compiler, so that goes with the libraries.
vnpu_programs_in(${PROJECT_SOURCE_DIR} programs)
vnpu_find_libraries_in($ORIGIN/../lib ${programs})
add_custom_target(vnpu_programs DEPENDS ${programs})
list(REMOVE_ITEM programs vnpu-cc)
install(TARGETS ${programs})
set_target_properties(vnpu-cc PROPERTIES EXPORT_NAME cc)
install(TARGETS vnpu-cc EXPORT vnpu COMPONENT libraries)

set(completions share/bash-completion/completions)
install(FILES scripts/packaging/completion.sh DESTINATION share/vnpu)
foreach(program IN LISTS programs ITEMS vnpu-cc vnpu-coredump vnpu-vm)
    vnpu_install_link(${completions}/${program} ../../vnpu/completion.sh)
endforeach()

# The virtual machine. lib/vnpu stands in for both the checkout and its build folder, which also
# keeps our QEMU's ROMs apart from those of the system's.
install(TARGETS vnpu_device DESTINATION lib/vnpu/lib)
install(TARGETS vnpu-guest-agent DESTINATION lib/vnpu/libexec)
install(PROGRAMS scripts/vnpu-coredump scripts/vnpu-vm DESTINATION lib/vnpu/scripts)
install(FILES scripts/guest/init DESTINATION lib/vnpu/scripts/guest)
install(FILES scripts/devkit/__init__.py scripts/devkit/cache.py scripts/devkit/host.py
              scripts/devkit/process.py
        DESTINATION lib/vnpu/scripts/devkit)
install(DIRECTORY scripts/devkit/vm DESTINATION lib/vnpu/scripts/devkit PATTERN __pycache__ EXCLUDE)
install(FILES include/vnpu/hw/fault.h DESTINATION lib/vnpu/include/vnpu/hw)
install(FILES ${PROJECT_BINARY_DIR}/firmware/firmware.elf DESTINATION lib/vnpu/firmware)
file(CONFIGURE OUTPUT VERSION CONTENT "${PROJECT_VERSION}\n")
install(FILES ${PROJECT_BINARY_DIR}/VERSION DESTINATION lib/vnpu)
vnpu_install_link(bin/qemu-system-vnpu ../lib/vnpu/libexec/qemu-system-vnpu)
vnpu_install_link(bin/vnpu-coredump ../lib/vnpu/scripts/vnpu-coredump)
vnpu_install_link(bin/vnpu-vm ../lib/vnpu/scripts/vnpu-vm)

# What a guest with a kernel of its own needs.
install(FILES ${PROJECT_BINARY_DIR}/firmware/vnpu/vnpu.bin DESTINATION lib/firmware/vnpu)
install(FILES scripts/packaging/70-vnpu.rules DESTINATION lib/udev/rules.d)
set(driver_source src/vnpu-${PROJECT_VERSION})
configure_file(scripts/packaging/dkms.conf.in dkms.conf @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dkms.conf DESTINATION ${driver_source})
install(DIRECTORY kmod DESTINATION ${driver_source}
        FILES_MATCHING REGEX "/(Kbuild|Kconfig|[^./]+\\.[ch])$")
install(DIRECTORY include/uapi DESTINATION ${driver_source}/include)
install(DIRECTORY include/vnpu/hw DESTINATION ${driver_source}/include/vnpu)
install(FILES include/uapi/drm/vnpu_accel.h DESTINATION include/drm)

install(FILES samples/models/fashion-mnist.onnx DESTINATION share/vnpu/models)
install(DIRECTORY samples/standalone DESTINATION share/vnpu/samples)
install(FILES LICENSE README.md DESTINATION share/doc/vnpu)
install(DIRECTORY Documentation DESTINATION share/doc/vnpu)
install(FILES samples/models/README.md DESTINATION share/doc/vnpu/samples/models)
