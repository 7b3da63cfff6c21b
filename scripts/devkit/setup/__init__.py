# SPDX-License-Identifier: MIT
"""Fetches and builds what vnpu needs from outside its own tree."""
