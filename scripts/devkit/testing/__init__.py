# SPDX-License-Identifier: MIT
"""What surrounds ctest: making one run, sharing boots, and adding the reports up."""
