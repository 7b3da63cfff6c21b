# SPDX-License-Identifier: MIT
"""The public models that the samples, tests and benchmarks use."""
