# SPDX-License-Identifier: MIT
"""More commands in a running machine."""

import os
import pty
import random
import secrets
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from devkit.vm import attach
from guest import Guest, run_vm, vm_command
from qmp import eventually

NAME = f"test-{secrets.token_hex(4)}"
NOBODY = 65534


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    options = ("--no-load", "--cpus=1", f"--name={NAME}")
    with Guest(tmp_path_factory.mktemp("attach"), *options) as machine:
        yield machine


def attached(script, *options, **keywords):
    return run_vm(f"--attach={NAME}", *options, "--", "sh", "-c", script, **keywords)


def start_sleeper(mark):
    """Its input is more than it, the port and the sockets can hold."""
    command = vm_command(f"--attach={NAME}", "--", "sh", "-c", f"echo up; sleep {mark}; echo late")
    with Path("/dev/zero").open() as endless:
        return subprocess.Popen(command, stdin=endless, stdout=subprocess.PIPE)


def sleeps(guest, mark):
    return f"sleep {mark} " in guest.run("cat /proc/[0-9]*/cmdline | tr '\\0' ' ' || true")


def test_a_command_has_its_callers_streams_directory_and_environment(guest, tmp_path):
    guest.run("echo same machine >/run/mark")
    data = random.Random(1).randbytes(1_000_000)
    script = 'cat /run/mark >&2; echo "$PWD $GREETING" >&2; cat; exit 42'
    result = attached(script, input=data, cwd=tmp_path, env=os.environ | {"GREETING": "a=b c"})
    assert result.stderr.decode() == f"same machine\n{tmp_path} a=b c\n"
    assert (result.returncode, result.stdout) == (42, data)


def test_a_shell_gets_a_terminal(guest):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", *vm_command(f"--attach={NAME}")]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as shell:
        screen = b""
        while b"vnpu-vm:" not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, b"test -t 0 && exit 7\r")
    assert shell.returncode == 7


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_caller_takes_its_command_along_and_leaves_the_machine(guest, ending):
    mark = 500 + ending
    with start_sleeper(mark) as caller:
        assert caller.stdout.readline() == b"up\n"
        eventually(lambda: sleeps(guest, mark))
        caller.send_signal(ending)
    assert caller.returncode == -ending
    eventually(lambda: not sleeps(guest, mark))
    assert attached("cat", input=b"only this").stdout == b"only this"


def test_a_time_out_ends_only_the_command(guest):
    result = attached("sleep 600", "--timeout=0.5")
    assert (result.returncode, result.stderr) == (124, b"vnpu-vm: timed out after 0.5 s\n")
    eventually(lambda: not sleeps(guest, 600))


def test_what_a_command_leaves_running_stays(guest):
    assert attached("sleep 700 >/dev/null 2>&1 &").returncode == 0
    eventually(lambda: sleeps(guest, 700))


def test_one_command_too_many_is_refused_until_another_has_ended(guest):
    callers = [start_sleeper(800) for _ in range(attach.MOST_ATTACHED)]
    assert {caller.stdout.readline() for caller in callers} == {b"up\n"}
    refused = attached("true")
    for caller in callers:
        caller.terminate()
    for caller in callers:
        caller.communicate()
    assert refused.returncode == 125
    assert b"16 attached commands at a time" in refused.stderr
    assert attached("true").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([f"--name={NAME}"], "is running already"),
        (["--attach=nobody-home"], "you have no machine named nobody-home"),
        ([f"--attach={NAME}", "--cpus=4"], "no option but --timeout"),
        (["--name=a/b"], "letters, digits"),
    ],
)
def test_a_bad_name_is_refused_with_the_cause(guest, arguments, message):
    result = run_vm(*arguments, "--", "true")
    assert result.returncode != 0
    assert message in result.stderr.decode()


@pytest.fixture
def as_another_user():
    """Linux notes who a socket's end is when it connects or listens."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")

    def call(action):
        os.seteuid(NOBODY)
        try:
            action()
        finally:
            os.seteuid(0)

    return call


def test_another_user_is_hung_up_on(guest, as_another_user):
    address = attach.address_of(NAME)
    with socket.socket(socket.AF_UNIX) as connection:
        as_another_user(lambda: connection.connect(address))
        assert connection.recv(100) == b""


def test_another_user_who_holds_the_name_is_told_nothing(as_another_user):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(attach.address_of(f"{NAME}-taken"))
        as_another_user(listener.listen)
        result = run_vm(f"--attach={NAME}-taken", "--", "true")
        assert listener.accept()[0].recv(100) == b""
    assert result.returncode == 125
    assert b"another user has taken the name" in result.stderr


def test_after_a_reboot_in_mid_message_callers_are_served(tmp_path):
    name = f"{NAME}-again"
    options = ("--no-load", "--cpus=1", "--qemu-opts", "-action reboot=reset", f"--name={name}")
    script = "echo up; until [ -e done ]; do sleep 0.1; done"
    attach_and_run = vm_command(f"--attach={name}", "--", "sh", "-c")
    with subprocess.Popen(
        vm_command(*options, "--", "sh", "-c", script),
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as machine:
        assert machine.stdout.readline() == b"up\n"
        reboot = [*attach_and_run, "head -c 12345 >/dev/null; echo b >/proc/sysrq-trigger"]
        assert subprocess.run(reboot, input=b"y\n" * 500_000).returncode == 125
        last = [*attach_and_run, "(sleep 0.2; touch done) & exit 3"]
        assert subprocess.run(last, cwd=tmp_path, stdin=subprocess.DEVNULL).returncode == 3
    assert machine.returncode == 0
