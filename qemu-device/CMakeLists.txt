# SPDX-License-Identifier: MIT

add_subdirectory(cpu)
add_subdirectory(datapath)
add_subdirectory(core)
add_subdirectory(vfio-user)
