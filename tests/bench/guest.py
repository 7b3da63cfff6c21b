# SPDX-License-Identifier: MIT
"""Our side: worker.cpp, in a VM."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from rows import Row

from devkit import host
from devkit.process import Command, Error, dies_with_us

VM_TIMEOUT_SECONDS = 7200


class Guest:
    def __init__(self, command: Command, scratch: Path) -> None:
        self._scratch = scratch
        self._vm = subprocess.Popen(
            command,
            cwd=scratch,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=dies_with_us(),
        )

    def close(self) -> None:
        self._vm.communicate()
        if self._vm.returncode:
            raise Error(f"the VM ended with status {self._vm.returncode}")

    def ask(self, action: str, **fields: object) -> dict[str, Any]:
        assert self._vm.stdin is not None
        assert self._vm.stdout is not None
        print(json.dumps({"do": action, **fields}), file=self._vm.stdin, flush=True)
        reply: dict[str, Any] = json.loads(self._vm.stdout.readline() or '{"error": "it ended"}')
        if "error" in reply:
            raise Error(f"in the guest: {reply['error']}")
        return reply

    def load(self, row: Row, model: Path, **placement: object) -> dict[str, Any]:
        if row.prompt:
            return self.ask("load", model=str(model), prompt=row.prompt, steps=row.steps)
        files = {}
        for index, (name, values) in enumerate(row.inputs().items()):
            files[name] = f"input_{index}.npy"
            np.save(self._scratch / files[name], values)
        bf16 = row.arithmetic == "bf16"
        return self.ask("load", model=str(model), inputs=files, bf16=bf16, **placement)

    def run(self, count: int) -> list[float]:
        return list(self.ask("run", count=count)["seconds"])

    def result(self) -> np.ndarray:
        self.ask("save", file="result.npy")
        return np.asarray(np.load(self._scratch / "result.npy"))

    def cpu_seconds(self) -> float:
        """Counts all of QEMU: the guest's CPUs and the device."""
        launcher = psutil.Process(self._vm.pid)
        times = (process.cpu_times() for process in [launcher, *launcher.children(recursive=True)])
        return float(sum(time.user + time.system for time in times))


@dataclass(frozen=True)
class Setting:
    """What the command line chose."""

    build: Path
    scratch: Path
    threads: int
    device_options: str
    qemu: Path | None

    def in_guest(self, program: str, devices: int = 1) -> Command:
        properties = f"threads={self.threads},{self.device_options}".rstrip(",")
        options = ["--devices", str(devices), "--device-opts", properties]
        options += ["--timeout", str(VM_TIMEOUT_SECONDS)]
        if self.qemu:
            options += ["--qemu", str(self.qemu)]
        return [host.ROOT / "scripts/vnpu-vm", *options, "--", self.build / program]

    @contextmanager
    def guest(self, devices: int = 1) -> Iterator[Guest]:
        guest = Guest(self.in_guest("tests/vnpu-bench-worker", devices), self.scratch)
        yield guest
        guest.close()
