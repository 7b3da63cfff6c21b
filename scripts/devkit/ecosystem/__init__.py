# SPDX-License-Identifier: MIT
"""`make test-ecosystem`: other projects' programs and test suites, on vnpu."""
