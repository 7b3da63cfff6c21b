# SPDX-License-Identifier: MIT
# Installs all but the libraries and the front ends, which have their rules beside them.

# Lists the programs that a folder and those below it build into bin/.
function(vnpu_programs_in folder result)
    set(programs)
    vnpu_targets_below(${folder} targets)
    foreach(target IN LISTS targets)
        get_target_property(type ${target} TYPE)
        get_target_property(is_optional ${target} EXCLUDE_FROM_ALL)
        get_target_property(output ${target} RUNTIME_OUTPUT_DIRECTORY)
        if(type STREQUAL EXECUTABLE AND NOT is_optional
           AND output STREQUAL CMAKE_RUNTIME_OUTPUT_DIRECTORY)
            list(APPEND programs ${target})
        endif()
    endforeach()
    set(${result} ${programs} PARENT_SCOPE)
endfunction()

function(vnpu_install_link folder name target)
    vnpu_installed_path(path ${folder} ${target})
    set(draft ${PROJECT_BINARY_DIR}/links/${folder}/${name})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links/${folder})
    file(CREATE_LINK ${path} ${draft} SYMBOLIC)
    install(FILES ${draft} DESTINATION ${folder})
endfunction()

set(bin ${CMAKE_INSTALL_BINDIR})
set(data ${CMAKE_INSTALL_DATADIR}/vnpu)
set(private ${VNPU_INSTALL_PRIVATEDIR})

# Programs. The CMake package names the compiler, so that goes with the libraries.
vnpu_programs_in(${PROJECT_SOURCE_DIR} programs)
vnpu_find_libraries_in($ORIGIN/../lib ${programs})
add_custom_target(vnpu_programs DEPENDS ${programs})
list(REMOVE_ITEM programs vnpu-cc)
foreach(program IN LISTS programs)
    vnpu_install_binary(${program} ${bin})
endforeach()
set_target_properties(vnpu-cc PROPERTIES EXPORT_NAME cc)
vnpu_install_binary(vnpu-cc ${bin} EXPORT vnpu COMPONENT libraries)
# It looks for the kernels' headers in ../include.
vnpu_installed_path(to_headers ${bin} ${CMAKE_INSTALL_INCLUDEDIR})
if(NOT to_headers STREQUAL ../include)
    cmake_path(SET beside NORMALIZE ${bin}/../include)
    vnpu_install_link(${beside} vnpu ${CMAKE_INSTALL_INCLUDEDIR}/vnpu)
endif()

install(FILES scripts/packaging/completion.sh DESTINATION ${data})
foreach(program IN LISTS programs ITEMS vnpu-cc vnpu-coredump vnpu-vm)
    vnpu_install_link(${CMAKE_INSTALL_DATADIR}/bash-completion/completions ${program}
                      ${data}/completion.sh)
endforeach()

# The virtual machine. The private folder stands in for both the checkout and its build folder.
install(TARGETS vnpu_device DESTINATION ${private}/lib)
if(TARGET vnpu-vfio-user)
    install(TARGETS vnpu-vfio-user DESTINATION ${private}/libexec)
    vnpu_install_link(${bin} vnpu-vfio-user ${private}/libexec/vnpu-vfio-user)
    install(FILES ${LIBVFIO_USER_SOURCE}/LICENSE TYPE DOC RENAME LICENSE.libvfio-user)
endif()
# QEMU, the guest's kernel and the driver, if the target vnpu_vm has been built.
install(DIRECTORY ${PROJECT_BINARY_DIR}/machine/ DESTINATION ${private} OPTIONAL
        PATTERN qemu-system-vnpu PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                             GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(PROGRAMS scripts/vnpu-coredump scripts/vnpu-vm DESTINATION ${private}/scripts)
install(FILES scripts/guest/init DESTINATION ${private}/scripts/guest)
install(FILES scripts/devkit/__init__.py scripts/devkit/cache.py scripts/devkit/host.py
              scripts/devkit/process.py
        DESTINATION ${private}/scripts/devkit)
install(DIRECTORY scripts/devkit/vm DESTINATION ${private}/scripts/devkit
        PATTERN __pycache__ EXCLUDE)
install(FILES include/vnpu/hw/fault.h DESTINATION ${private}/include/vnpu/hw)
install(FILES ${PROJECT_BINARY_DIR}/firmware/firmware.elf DESTINATION ${private}/firmware)
vnpu_installed_path(to_prefix ${private} .)
vnpu_installed_path(to_programs ${private} ${bin})
file(CONFIGURE OUTPUT installation.json CONTENT [[
{"version": "@PROJECT_VERSION@", "prefix": "@to_prefix@", "programs": "@to_programs@"}
]] @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/installation.json DESTINATION ${private})
vnpu_install_link(${bin} qemu-system-vnpu ${private}/libexec/qemu-system-vnpu)
vnpu_install_link(${bin} vnpu-coredump ${private}/scripts/vnpu-coredump)
vnpu_install_link(${bin} vnpu-vm ${private}/scripts/vnpu-vm)

# What a guest with a kernel of its own needs. Linux, udev and DKMS look in these places only.
install(FILES ${PROJECT_BINARY_DIR}/firmware/vnpu/vnpu.bin DESTINATION lib/firmware/vnpu)
install(FILES scripts/packaging/70-vnpu.rules DESTINATION lib/udev/rules.d)
set(driver_source src/vnpu-${PROJECT_VERSION})
configure_file(scripts/packaging/dkms.conf.in dkms.conf @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dkms.conf DESTINATION ${driver_source})
install(DIRECTORY kmod DESTINATION ${driver_source}
        FILES_MATCHING REGEX "/(Kbuild|Kconfig|[^./]+\\.[ch])$")
install(DIRECTORY include/uapi DESTINATION ${driver_source}/include)
install(DIRECTORY include/vnpu/hw DESTINATION ${driver_source}/include/vnpu)
install(FILES include/uapi/drm/vnpu_accel.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/drm)

install(FILES samples/models/fashion-mnist.onnx DESTINATION ${data}/models)
install(DIRECTORY samples/standalone DESTINATION ${data}/samples)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY Documentation TYPE DOC)
install(FILES samples/models/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/samples/models)
