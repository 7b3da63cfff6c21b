# SPDX-License-Identifier: MIT

foreach(name IN LISTS VNPU_CHOSEN_FRONTENDS)
    add_subdirectory(${name})
endforeach()
