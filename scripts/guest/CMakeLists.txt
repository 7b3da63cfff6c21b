# SPDX-License-Identifier: MIT

# Static, because it is the guest's first program and libraries load slowly there.
add_executable(vnpu-guest-agent agent/commands.cpp agent/main.cpp agent/session.cpp)
target_include_directories(vnpu-guest-agent PRIVATE . ${PROJECT_SOURCE_DIR}/umd)
target_link_options(vnpu-guest-agent PRIVATE -static -s)
set_target_properties(vnpu-guest-agent PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)

# Runs on the host. The agent is of no use without it.
add_executable(vnpu-file-server
    share/contents.cpp share/mailbox.cpp share/main.cpp share/names.cpp share/server.cpp
    share/tree.cpp share/version.cpp share/vhost_user.cpp share/virtqueue.cpp)
target_include_directories(vnpu-file-server PRIVATE . ${PROJECT_SOURCE_DIR}/umd)
set_target_properties(vnpu-file-server PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(vnpu-guest-agent vnpu-file-server)
install(TARGETS vnpu-guest-agent vnpu-file-server DESTINATION ${VNPU_INSTALL_PRIVATEDIR}/libexec)

# QEMU and the driver have build systems of their own.
add_custom_target(vnpu_vm COMMAND ${VNPU_DEV} vm-parts USES_TERMINAL VERBATIM
                  COMMENT "Building QEMU and the driver")
add_dependencies(vnpu_vm vnpu_device vnpu_firmware vnpu-guest-agent)
