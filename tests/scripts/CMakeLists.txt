# SPDX-License-Identifier: MIT

vnpu_add_pytest()
