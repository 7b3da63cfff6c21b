# SPDX-License-Identifier: MIT
"""The steps of Documentation/driver-tutorial.md, as half-written drivers, and gdb on them."""

import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.host import BUILD, ROOT
from guest import Guest, run_vm
from qmp import PATIENCE, eventually

MODULES = BUILD / "modules/driver"
PRINTS = {
    "step1": "step1: hello",
    "step2": "step2 0000:02:00.0: generation 2, 2 tiles, 4096 MiB of VRAM",
    "step3": "step3 0000:02:00.0: the firmware answers",
    "step4": 'step4 0000:02:00.0: the job wrote "vnpu!!!"',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def guest(folder):
    subprocess.run(["make", "-C", ROOT, "kmod", "M=samples/driver", "VM_OPTIONS="], check=True)
    options = ("--device-opts=tiles=2", f"--module={MODULES}/step4.ko", "--gdb")
    with (folder / "errors").open("w") as errors, Guest(folder, *options, errors=errors) as machine:
        yield machine


def test_a_module_with_no_accel_node_is_loaded_at_boot_and_can_be_reloaded(guest):
    assert guest.nodes() == []
    assert guest.run("rmmod step4 && modprobe step4 && dmesg").count(PRINTS["step4"]) == 2


@pytest.mark.parametrize("step", PRINTS)
def test_each_step_prints_what_the_tutorial_shows(guest, step):
    module = shlex.quote(f"{MODULES}/{step}.ko")
    log = guest.run(f"rmmod step4; dmesg -C; insmod {module}; dmesg; rmmod {step}; modprobe step4")
    assert PRINTS[step] in log
    assert PRINTS[step] in (ROOT / "Documentation/driver-tutorial.md").read_text()


def test_gdb_knows_the_modules_lines_and_the_kernels_functions(guest, folder):
    guest.run("rmmod step4; modprobe step4; echo 0000:02:00.0 >/sys/bus/pci/drivers/step4/unbind")
    program, *options = shlex.split((folder / "errors").read_text().partition("to attach: ")[2])
    script = [
        "break tiny_probe",
        "shell touch ready",
        "continue",
        "backtrace 3",
        "delete",
        "detach",
    ]
    with ThreadPoolExecutor() as pool:
        gdb = pool.submit(
            subprocess.check_output,
            [f"{program}-multiarch", "-batch", "-nx", *options, *(f"-ex={s}" for s in script)],
            cwd=folder,
            text=True,
            timeout=PATIENCE,
        )
        eventually(lambda: (folder / "ready").exists() or gdb.done())
        guest.run("echo 0000:02:00.0 >/sys/bus/pci/drivers/step4/bind")
    assert re.search(r"#0 +tiny_probe \(pdev=0x.*tiny_pci\.h:\d+", gdb.result()), gdb.result()
    assert "in local_pci_probe ()" in gdb.result()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "it has no .config"),
        ({".config": "CONFIG_MODULES=y\n"}, "CONFIG_VIRTIO_FS, CONFIG_VIRTIO_PCI, CONFIG_CRC32"),
    ],
)
def test_a_kernel_that_cannot_boot_is_refused_with_what_it_lacks(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = run_vm("--kernel", tmp_path, "--", "true")
    assert result.returncode == 125
    assert message in result.stderr.decode()
