# SPDX-License-Identifier: MIT
"""Each recipe makes a model's folder. Exported graphs are left as PyTorch writes them."""
