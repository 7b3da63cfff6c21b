# SPDX-License-Identifier: MIT
"""A QEMU that lacks the device, and gets it from vnpu-vfio-user."""

import secrets
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

from devkit import host
from devkit.process import Error, attempt, dies_with_us
from devkit.vm import parts
from devkit.vm.options import Options

_DEVICES = ("vfio-user-pci", "vhost-user-fs-pci")


def _lacks(program: Path) -> list[str]:
    listing = attempt([program, "-device", "help"]).stdout
    return [device for device in _DEVICES if f'name "{device}"' not in listing]


def require_fit(program: Path) -> None:
    if missing := _lacks(program):
        raise Error(f"{program} has no {' and no '.join(missing)}; QEMU has both from 10.1 on")


def of_host() -> Path | None:
    """Returns the host's QEMU, if it will do and ours has not been built."""
    found = shutil.which(f"qemu-system-{host.architecture().qemu}")
    return Path(found) if found and not parts.QEMU.exists() and not _lacks(Path(found)) else None


def is_device_event(pattern: str) -> bool:
    return pattern.startswith("vnpu")


def _stop(server: "subprocess.Popen[bytes]") -> None:
    server.terminate()
    server.communicate()


def _start_server(options: Options, gdb_socket: Path | None, cleanup: ExitStack) -> Path:
    # The server removes it, even if we are killed. TMPDIR may be too long for a socket's path.
    path = Path(f"/tmp/vnpu-vm-{secrets.token_hex(8)}")
    command = [str(parts.require("the vfio-user server", parts.VFIO_USER_SERVER)), str(path)]
    properties = dict(
        item.split("=", 1) for text in options.device_opts for item in text.split(",")
    )
    command += [f"--{name}={value}" for name, value in properties.items()]
    if gdb_socket:
        command.append(f"--gdb={gdb_socket}")
    if any(map(is_device_event, options.trace)):
        command.append("--trace")
    server = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        process_group=0,
        preexec_fn=dies_with_us(),
    )
    cleanup.callback(path.unlink, missing_ok=True)
    cleanup.callback(_stop, server)
    assert server.stdout
    if not server.stdout.readline():
        raise Error("the vfio-user server did not start")
    return path


def serve_devices(options: Options, cleanup: ExitStack) -> list[Path]:
    """Starts a server for each device, and returns their sockets."""
    return [
        _start_server(options, None if index else options.gdb_device, cleanup)
        for index in range(options.devices)
    ]
