# SPDX-License-Identifier: MIT

if(TARGET vnpu-vfio-user)
    vnpu_add_pytest()
endif()
