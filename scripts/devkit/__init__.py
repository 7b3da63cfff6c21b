# SPDX-License-Identifier: MIT
"""Sets up, builds, checks and boots vnpu. Uses the standard library only."""
