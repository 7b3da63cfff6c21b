# SPDX-License-Identifier: MIT
"""Ways to run vnpu-vm from a test."""

import os
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

from devkit.host import MEASURES_COVERAGE, ROOT
from qmp import Qmp

MODEL = ROOT / "samples/models/fashion-mnist.onnx"
_END = "end of command, status"


def vm_command(*arguments):
    return [ROOT / "scripts/vnpu-vm", "--timeout=1800", *arguments]


def run_vm(*arguments, input=b"", **keywords):
    return subprocess.run(vm_command(*arguments), input=input, capture_output=True, **keywords)


def children(pid):
    """Returns the IDs of a process's children, by the names of their programs."""
    found = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/exe").readlink().name: int(child) for child in found}


class Guest:
    """A machine that takes one shell command after another, so that tests can share its boot."""

    def __init__(self, folder, *options, errors=None):
        self._folder = folder
        self._process = subprocess.Popen(
            vm_command("--qmp=qmp", *options, "--", "sh", "-c", "echo ready; exec sh"),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        self.pid = self._process.pid
        self.wait_for_boot()
        monitor = socket.socket(socket.AF_UNIX)
        monitor.connect(str(folder / "qmp"))
        self.qmp = Qmp(monitor)

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        if MEASURES_COVERAGE and self._process.poll() is None:
            self.run(shlex.join([str(ROOT / "tests/coverage/keep-profiles"), str(self._folder)]))
            for kept in self._folder.glob("guest-*"):
                shutil.move(kept, os.environ["VNPU_PROFILES"])
        self._process.stdin.close()
        # Any warning of the kernel shows here.
        assert self._process.wait() == 0

    def wait_for_boot(self):
        assert self._process.stdout.readline() == "ready\n"

    def attempt(self, command):
        """Returns a command's status, and its output and errors together."""
        line = f"{{ {command}\n}} </dev/null 2>&1; echo {_END} $?"
        print(line, file=self._process.stdin, flush=True)
        transcript = ""
        while _END not in transcript:
            line = self._process.stdout.readline()
            assert line, f"the machine ended during {command!r}:\n{transcript}"
            transcript += line
        text, _, status = transcript.rpartition(_END)
        return int(status), text

    def run(self, command):
        status, text = self.attempt(command)
        assert status == 0, f"{command!r} failed:\n{text}"
        return text

    def qemu_pid(self):
        thread = self.qmp("query-cpus-fast")[0]["thread-id"]
        return int(re.search(r"Tgid:\s*(\d+)", Path(f"/proc/{thread}/status").read_text())[1])

    def nodes(self):
        return self.run("ls /dev/accel 2>/dev/null || true").split()

    def sleep(self, seconds):
        self.run(f"rtcwake -m mem -s {seconds}")
        self.qmp.wait_for("WAKEUP")

    def resets(self):
        """Returns how often the driver has reset the first device."""
        state = self.run("cat /sys/kernel/debug/accel/*:02:00.0/state")
        return int(re.search(r"resets:\s*(\d+)", state)[1])
