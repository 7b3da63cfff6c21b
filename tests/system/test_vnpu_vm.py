# SPDX-License-Identifier: MIT
"""What scripts/vnpu-vm promises its caller."""

import fcntl
import os
import pty
import random
import shlex
import signal
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from devkit.host import BUILD, ROOT
from guest import Guest, children, run_vm, vm_command
from qmp import eventually

# These promises do not depend on the driver, and the machine boots sooner without it.
BARE = ("--no-load", "--cpus=1")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("vm") / "a b,c'é"
    path.mkdir()
    return path


@pytest.fixture(scope="module")
def guest(folder):
    with Guest(folder) as machine:
        yield machine


def test_the_working_directory_is_the_callers_and_writable(guest, folder):
    assert guest.run("pwd") == f"{folder}\n"
    guest.run("echo written > note")
    assert (folder / "note").read_text() == "written\n"


def test_other_files_of_the_host_are_read_only(guest):
    assert guest.run(f"cat '{ROOT}/Makefile'") == (ROOT / "Makefile").read_text()
    status, text = guest.attempt("touch /etc/vnpu-test")
    assert status != 0
    assert "Read-only" in text


def test_the_guest_has_its_device_tools_and_file_systems_but_no_network(guest):
    assert guest.nodes() == ["accel0"]
    assert guest.run("command -v vnpu-run") == f"{BUILD}/bin/vnpu-run\n"
    assert {"sysfs", "debugfs", "tracefs"} <= set(guest.run("cat /proc/mounts").split())
    assert guest.run("ls /sys/class/net").split() == ["lo"]


def test_streams_arguments_environment_and_status_pass_unchanged():
    data = random.Random(1).randbytes(3_000_000)
    words = ["two words", "", "$HOME", "'\"\n", "--", "\udcff"]
    script = 'printf "%s|" "$@" "$GREETING" >/dev/stderr; cat; exit 42'
    environment = {**os.environ, "GREETING": "a=b c"}
    result = run_vm(*BARE, "--", "sh", "-c", script, "sh", *words, input=data, env=environment)
    assert result.stderr == os.fsencode("|".join([*words, "a=b c", ""]))
    assert result.stdout == data
    assert result.returncode == 42


def test_an_unknown_command_is_named():
    result = run_vm(*BARE, "--", "no-such-program")
    assert (result.returncode, result.stdout) == (127, b"")
    assert b"cannot run no-such-program" in result.stderr


def test_the_shell_has_a_terminal_that_is_restored_afterwards():
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 33, 111, 0, 0))
    before = termios.tcgetattr(theirs)
    shell = subprocess.Popen(
        ["setsid", "--ctty", *vm_command(*BARE)], stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text):
        try:
            screen.extend(os.read(ours, 4096))
        except BlockingIOError:
            assert shell.poll() is None, screen
        return text in screen

    eventually(lambda: shows(b"vnpu-vm:"))
    os.write(ours, b"sh -c 'stty size; exec sleep 500'\r")
    eventually(lambda: shows(b"33 111"))
    os.write(ours, b"\x03")
    eventually(lambda: shows(b"^C"))
    os.write(ours, b"exit\r")
    assert shell.wait() == 128 + signal.SIGINT
    assert termios.tcgetattr(theirs) == before


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_two_machines_run_at_once_and_leave_their_writes_but_no_process_however_they_end(tmp_path):
    command = vm_command(*BARE, "--", "sh", "-c", "exec 3>$0; echo tail >&3; echo up; sleep 500")
    machines = {
        ending: subprocess.Popen(
            [*command, ending.name], cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        for ending in (signal.SIGINT, signal.SIGKILL)
    }
    assert [machine.stdout.readline() for machine in machines.values()] == [b"up\n"] * 2
    for ending, machine in machines.items():
        started = children(machine.pid)
        assert set(started) == {"qemu-system-vnpu", "vnpu-file-server"}
        machine.send_signal(ending)
        assert machine.wait() == -ending
        for child in started.values():
            eventually(lambda pid=child: not is_running(pid))
        assert (tmp_path / ending.name).read_text() == "tail\n"


def test_the_printed_gdb_command_leads_to_a_stub():
    command = vm_command(*BARE, "--gdb", "--", "sleep", "500")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as machine:
        hint = shlex.split(machine.stderr.readline().decode())
        path = Path(hint[-1].removeprefix("target remote "))
        with socket.socket(socket.AF_UNIX) as debugger:
            eventually(lambda: debugger.connect_ex(str(path)) == 0)
            debugger.sendall(b"$?#3f")
            assert b"$T0" in debugger.recv(8, socket.MSG_WAITALL)
        machine.terminate()
    assert not path.parent.exists()


def test_a_time_out_fails():
    result = run_vm(*BARE, "--timeout=0.5", "--", "sleep", "500")
    assert result.returncode == 124
    assert b"timed out after 0.5 s" in result.stderr


@pytest.mark.parametrize(
    ("script", "logged"),
    [
        ("echo '<4>WARNING: CPU: 0 PID: 1 at test.c:1' >/dev/kmsg", b"at test.c:1"),
        ("echo '<3>rcu: INFO: rcu_preempt self-detected stall on CPU' >/dev/kmsg", b"stall on"),
        ("echo c >/proc/sysrq-trigger", b"Call Trace"),
    ],
    ids=["warning", "stall", "panic"],
)
def test_kernel_trouble_fails_prints_the_log_and_loses_no_write(script, logged, tmp_path):
    result = run_vm(*BARE, "--", "sh", "-c", f"exec 3>log; echo tail >&3; {script}", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "tail\n"
    assert (result.returncode, result.stdout) == (125, b"")
    assert logged in result.stderr
    assert b"vnpu-vm: the guest kernel reported" in result.stderr


def test_a_log_that_cannot_be_written_fails_and_is_printed():
    script = "echo '<4>WARNING: at test.c:1' >/dev/kmsg"
    result = run_vm(*BARE, "--log=/dev/full", "--", "sh", "-c", script)
    assert result.returncode == 125
    assert b"cannot write /dev/full: No space left" in result.stderr
    assert b"at test.c:1" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--devices", "99"], "not a number from 0 to 8"),
        (["--timeout", "nan"], "not a positive number"),
        (["--device-opts", "tiles"], "NAME=VALUE"),
        (["--device-opts", "colour=red"], "colour"),
        (["--module", "missing.ko"], "there is no file missing.ko"),
        (["--module", "precious"], "is not a kernel module"),
        (["--kernel", "newest"], "neither 'latest' nor a folder"),
        (["--qemu", "true"], "has no vfio-user-pci"),
        (["--qemu-opts", "-device 'open"], "No closing quotation"),
        (["--qemu-opts", "-device teapot"], "'teapot' is not a valid device"),
        (["--qmp", "precious"], "not a socket"),
        (["--log", "precious", "--firmware", "precious"], "it is also an input"),
        (["--log", "precious", "--", "cat", "precious"], "it is also an input"),
        (["--log", "locked"], "it is read-only"),
        (["--append", "vnpu.colour=red"], "the driver has no parameter colour"),
        (["--append", "vnpu.heartbeat_ms=soon"], "did not load with heartbeat_ms=soon"),
        (["--append", "x" * 2000], "too long for the kernel's command line"),
        (["ls"], "a command goes after --"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(arguments, message, tmp_path):
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "locked").touch(0o444)
    result = run_vm(*arguments, "--", "true", cwd=tmp_path)
    assert result.returncode != 0
    assert message in result.stderr.decode()
    assert (tmp_path / "precious").read_text() == "kept"
