# SPDX-License-Identifier: MIT
"""Does once, on the host, what would cost the emulated CPU seconds at every boot."""

import gzip
import lzma
import struct
from collections.abc import Callable
from pathlib import Path

from devkit import cache
from devkit.process import output
from devkit.setup.kernel import Kernel

_ELF = b"\x7fELF"
# Offsets in a bzImage, from Linux's x86 boot protocol.
_SETUP_SECTORS, _HEADER_MAGIC, _PAYLOAD = 0x1F1, 0x202, 0x248


def _decompress(data: bytes, destination: Path) -> None:
    """Writes data in a format that it does not know unchanged."""
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        packed = destination.with_suffix(".zst")
        packed.write_bytes(data)
        output(["zstd", "-d", "--rm", packed, "-o", destination])
    elif data.startswith(b"\xfd7zXZ"):
        destination.write_bytes(lzma.decompress(data))
    elif data.startswith(b"\x1f\x8b"):
        destination.write_bytes(gzip.decompress(data))
    else:
        destination.write_bytes(data)


def _derived(source: Path, make: Callable[[Path], None]) -> Path:
    name = f"quick-load/{source.name}-{cache.digest(source, source.stat().st_mtime_ns)}"
    return cache.entry(name, lambda folder: make(folder / "plain")) / "plain"


def module(source: Path) -> bytes:
    """Returns a module with nothing to decompress, and no signature or BTF to verify."""

    def make(plain: Path) -> None:
        _decompress(source.read_bytes(), plain)
        output(["objcopy", "--strip-debug", "--remove-section=.BTF", plain])

    return _derived(source, make).read_bytes()


def image(kernel: Kernel) -> Path:
    """Returns the ELF file inside a bzImage if QEMU can boot that, or else the image itself."""
    configuration = kernel.headers / ".config"
    if not configuration.exists() or "CONFIG_PVH=y" not in configuration.read_text():
        return kernel.image

    def make(plain: Path) -> None:
        data = kernel.image.read_bytes()
        if data.startswith(b"HdrS", _HEADER_MAGIC):
            offset, length = struct.unpack_from("<II", data, _PAYLOAD)
            payload = data[(data[_SETUP_SECTORS] + 1) * 512 + offset :][:length]
            # Kbuild appends the size to all formats but gzip, which ends with it anyway.
            _decompress(payload if payload.startswith(b"\x1f\x8b") else payload[:-4], plain)
            if plain.read_bytes().startswith(_ELF):
                return
        plain.write_bytes(data)

    return _derived(kernel.image, make)
