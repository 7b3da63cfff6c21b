# SPDX-License-Identifier: MIT
"""The virtual machine behind scripts/vnpu-vm."""
