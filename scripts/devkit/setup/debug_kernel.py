# SPDX-License-Identifier: MIT
"""Builds a small guest kernel with KASAN, lockdep, kmemleak and fault injection."""

import re
from pathlib import Path

from devkit import cache, host
from devkit.process import Error, run_logged
from devkit.setup import apt, kernel, packages

# These passes take a quarter of the build, and gain little in a kernel that spends its time on
# checks. -O1 would drop more, but Linux does not promise to link with it.
_COSTLY_PASSES = (
    "expensive-optimizations",
    "gcse",
    "inline-functions",
    "partial-inlining",
    "rerun-cse-after-loop",
    "schedule-insns2",
    "tree-pre",
    "tree-vectorize",
    "var-tracking-assignments",
)
_COVERED = ("drivers/accel", "drivers/dma-buf", "drivers/gpu/drm", "drivers/gpu/drm/scheduler")


def _options() -> list[str]:
    names = ("debug.config", f"debug-{host.architecture().debian}.config")
    text = "".join((host.ROOT / "scripts/guest" / name).read_text() for name in names)
    return re.findall(r"^CONFIG_.*", text, re.MULTILINE)


def _helpers() -> str:
    """DRM's helpers have no prompt, so an option has to select them for a module built later."""
    selections = re.findall(
        r"^\tselect .*\n", (host.ROOT / "kmod/Kconfig").read_text(), re.MULTILINE
    )
    return "\nconfig VNPU_HELPERS\n\tdef_bool y\n" + "".join(sorted(selections))


def _configure(tree: Path) -> None:
    kernel.unpack_source(tree)
    with (tree / "drivers/accel/Kconfig").open("a") as kconfig:
        kconfig.write(_helpers())
    # Some releases of 6.12 build this part of TCP without TCP, and then do not link.
    with (tree / "net/core/Makefile").open("a") as makefile:
        makefile.write("obj-y := $(filter-out $(if $(CONFIG_INET),,request_sock.o),$(obj-y))\n")
    for folder in _COVERED:
        with (tree / folder / "Makefile").open("a") as makefile:
            makefile.write("KCOV_INSTRUMENT := y\n")
    (tree / "vnpu.config").write_text("\n".join(_options()) + "\n")
    configure = ["make", "allnoconfig", "KCONFIG_ALLCONFIG=vnpu.config"]
    run_logged("configuring the debug kernel", configure, tree)
    chosen = (tree / ".config").read_text().splitlines()
    if lost := [option for option in _options() if option not in chosen]:
        raise Error(f"the debug kernel cannot have {', '.join(lost)}")


def build(*, for_gdb: bool = False) -> kernel.Kernel:
    """A report needs only the lines of the source. Types and variables are for gdb."""
    skipped = [f"-fno-{name}" for name in _COSTLY_PASSES]
    flags = " ".join(["-g" if for_gdb else "-g1", "-ftrack-macro-expansion=0", *skipped])
    key = cache.digest(_options(), _helpers(), _COVERED, flags, host.debian_release())
    name = f"linux-{kernel.SERIES}-debug-{key}"

    def compile_tree(_folder: Path) -> None:
        apt.install(packages.to_build_kernel())
        tree = cache.entry(f"{name}/src", _configure)
        make = ["make", f"-j{host.jobs()}", f"KCFLAGS={flags}"]
        run_logged("building the debug kernel, once (about 6 minutes on 2 cores)", make, tree)

    tree = cache.entry(name, compile_tree, resume=True) / "src"
    return kernel.Kernel(tree / host.architecture().kernel_image, headers=tree, modules=tree)
