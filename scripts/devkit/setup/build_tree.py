# SPDX-License-Identifier: MIT
"""A kernel that the user has built, taken from its build tree."""

import re
from pathlib import Path

from devkit import cache, host
from devkit.process import Error
from devkit.setup import kernel

# For scripts/guest/init and the agent.
_TO_BOOT = (
    *("BINFMT_ELF", "BINFMT_SCRIPT", "BLK_DEV_INITRD", "DEBUG_FS", "DEVTMPFS", "MODULES"),
    *("PROC_FS", "SYSFS", "TMPFS", "UNIX98_PTYS", "VIRTIO_CONSOLE", "VIRTIO_FS", "VIRTIO_PCI"),
)
_FOR_OUR_DRIVER = ("CRC32", "DRM", "DRM_ACCEL", "DRM_GPUVM", "DRM_SCHED", "FW_LOADER", "PCI_MSI")
_WITHOUT_PROMPT = {"DRM_GPUVM", "DRM_SCHED"}


def _require_options(tree: Path, wanted: tuple[str, ...]) -> None:
    chosen = kernel.options_of(tree)
    if missing := [name for name in wanted if name not in chosen]:
        names = ", ".join(f"CONFIG_{name}" for name in missing)
        hint = "; DRM's helpers have no prompt, but CONFIG_DRM_NOUVEAU=m selects both"
        raise Error(
            f"the kernel in {tree} lacks {names}{hint if _WITHOUT_PROMPT & {*missing} else ''}"
        )


def _install_modules(tree: Path) -> Path:
    """Returns the tree's modules as modprobe wants them, without writing to the tree."""
    release = kernel.release_of(tree)
    names = re.sub(r"(?m)\.o$", ".ko", (tree / "modules.order").read_text()).split()
    built = {name: (tree / name).stat().st_mtime_ns for name in names if (tree / name).exists()}

    def fill(folder: Path) -> None:
        modules = folder / "lib/modules" / release
        for name in built:
            (modules / "kernel" / name).parent.mkdir(parents=True, exist_ok=True)
            (modules / "kernel" / name).symlink_to(tree / name)
        cache.update_file(
            modules / "modules.order", "".join(f"kernel/{n}\n" for n in built).encode()
        )
        for listing in tree.glob("modules.builtin*"):
            (modules / listing.name).symlink_to(listing)
        kernel.index_modules(folder, release)

    key = cache.digest(tree, release, built)
    return cache.entry(f"modules/tree-{key}", fill) / "lib/modules" / release


def inspect(tree: Path, *, for_our_driver: bool) -> kernel.Kernel:
    if not (tree / ".config").is_file():
        raise Error(f"{tree} is not a kernel's build tree: it has no .config")
    _require_options(tree, _TO_BOOT + (_FOR_OUR_DRIVER if for_our_driver else ()))
    image = tree / host.architecture().kernel_image
    for needed in (image, tree / "Module.symvers", tree / "modules.order"):
        if not needed.is_file():
            raise Error(f"there is no {needed}; run make in {tree} first")
    return kernel.Kernel(image, tree, _install_modules(tree))
