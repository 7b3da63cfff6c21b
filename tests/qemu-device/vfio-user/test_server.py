# SPDX-License-Identifier: MIT
"""vnpu-vfio-user, with no QEMU and no guest."""

import contextlib
import errno
import os
import random
import select
import signal
import socket
import stat
import struct
import subprocess
import time

import pytest

from devkit.vm.parts import VFIO_USER_SERVER
from hardware import ALL_ONES, EBREAK, HW
from qmp import PATIENCE, eventually
from vfio_client import (
    COMMAND,
    CONFIG,
    DEVICE_CONTROL,
    DMA_MAP,
    HEADER,
    MEMORY_ENABLE,
    PAGE,
    POWER_CONTROL,
    RAM_ADDRESS,
    RAM_SIZE,
    RESET,
    Client,
)


@contextlib.contextmanager
def serving(path, *options):
    command = [VFIO_USER_SERVER, path, "--threads=1", *(options or ["--vram=16M"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, umask=0) as server:
        try:
            assert server.stdout.readline() == f"listening on {path}\n"
            yield server
        finally:
            server.terminate()


@pytest.fixture
def path(tmp_path):
    with serving(tmp_path / "s") as server:
        yield tmp_path / "s"
        assert server.poll() is None
    assert server.returncode == 0
    assert not (tmp_path / "s").exists()


@pytest.fixture
def client(path):
    with Client(path) as connected:
        yield connected


def refusal(*arguments):
    result = subprocess.run([VFIO_USER_SERVER, *arguments], capture_output=True, timeout=PATIENCE)
    assert result.returncode > 0
    return result.stderr.decode()


def test_it_has_the_identity_and_the_properties_of_the_device(tmp_path):
    with serving(tmp_path / "s", "--vram=6G", "--gen=1", "--tiles=3"), Client(tmp_path / "s") as it:
        assert it.read(CONFIG, 0, 4) == HW.PCI_DEVICE_ID << 16 | HW.PCI_VENDOR_ID
        registers = (HW.REG_GENERATION, HW.REG_TILES, HW.REG_VRAM_SIZE)
        assert [it.get(register) for register in registers] == [1, 3, 6 << 30]
        it.write(CONFIG, 0x10 + 4 * HW.BAR_VRAM, ALL_ONES, 8)
        assert it.read(CONFIG, 0x10 + 4 * HW.BAR_VRAM, 8) == 2**64 - (8 << 30) | 0xC
        assert it.vram_bar_size == 8 << 30


@pytest.mark.parametrize("option", ["--gen=3", "--tiles=99", "--vram=3M", "--simd=mmx", "--colour"])
def test_a_bad_property_is_refused_by_name(tmp_path, option):
    assert option[2:].partition("=")[0] in refusal(tmp_path / "s", option)
    assert not (tmp_path / "s").exists()


def test_the_socket_is_its_owners_alone(path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_it_replaces_only_a_socket_whose_server_has_gone(path, tmp_path):
    (tmp_path / "precious").write_text("kept")
    assert "is not a socket" in refusal(tmp_path / "precious")
    assert (tmp_path / "precious").read_text() == "kept"
    assert "another server has it" in refusal(path)
    assert "107 bytes" in refusal("x" * 200)

    with socket.socket(socket.AF_UNIX) as gone:
        gone.bind(str(tmp_path / "stale"))
    with serving(tmp_path / "stale"), Client(tmp_path / "stale") as client:
        assert client.get(HW.REG_MAGIC) == HW.MAGIC


def test_under_nohup_it_outlives_a_hang_up(tmp_path):
    command = ["nohup", VFIO_USER_SERVER, tmp_path / "s", "--threads=1", "--vram=16M"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            server.send_signal(signal.SIGHUP)
            with Client(tmp_path / "s") as client:
                assert client.get(HW.REG_MAGIC) == HW.MAGIC
        finally:
            server.terminate()


def test_it_fetches_code_by_dma_and_interrupts(client):
    with os.fdopen(os.eventfd(0)) as interrupt:
        client.route_interrupt(HW.INTERRUPT_STATE, interrupt.fileno())
        client.boot([EBREAK])
        assert select.select([interrupt], [], [], PATIENCE)[0]
    assert client.halt_cause() == HW.FAULT_BREAKPOINT


@pytest.mark.parametrize(
    "revoke",
    [
        pytest.param(lambda it: it.unmap(RAM_ADDRESS, RAM_SIZE), id="the region"),
        pytest.param(lambda it: it.unmap(RAM_ADDRESS, PAGE), id="a part of it"),
        pytest.param(lambda it: it.unmap(0, 1 << 48), id="a range around it"),
        pytest.param(lambda it: it.map(RAM_ADDRESS, PAGE, is_shared=False), id="a replacement"),
        pytest.param(lambda it: it.write(CONFIG, COMMAND, MEMORY_ENABLE, 2), id="bus mastering"),
    ],
)
def test_dma_in_progress_stops_when_its_right_is_taken_away(client, revoke):
    client.keep_reading()
    revoke(client)
    assert client.halt_cause() == HW.FAULT_DMA


def test_what_is_left_of_a_region_keeps_its_place_in_the_file(client):
    client.map(0, 3 * PAGE, offset=RAM_SIZE - 3 * PAGE)
    os.pwrite(client.ram.fileno(), struct.pack("<I", EBREAK), RAM_SIZE - PAGE)
    client.unmap(PAGE, PAGE)
    client.boot([0], bus_address=2 * PAGE)
    assert client.halt_cause() == HW.FAULT_BREAKPOINT


def test_an_iommu_can_map_more_pages_than_a_process_can_have_mappings(client):
    for page in range(70_000):
        client.map(page * PAGE, PAGE)
    client.boot([EBREAK], bus_address=69_999 * PAGE)
    assert client.halt_cause() == HW.FAULT_BREAKPOINT


@pytest.mark.parametrize(
    "bad",
    [
        {"address": 0, "size": 0},
        {"address": 2**64 - PAGE, "size": 2 * PAGE},
        {"address": 0, "size": RAM_SIZE + PAGE},
        {"address": 0, "size": PAGE, "offset": 2**64 - PAGE},
        {"address": 0, "size": PAGE, "flags": 7},
    ],
)
def test_a_bad_mapping_is_refused(client, bad):
    with pytest.raises(OSError, match=os.strerror(errno.EINVAL)):
        client.map(**bad)
    assert client.get(HW.REG_MAGIC) == HW.MAGIC


def d3hot_and_back(client):
    client.write(CONFIG, POWER_CONTROL, 3, 2)
    assert client.get(HW.REG_MAGIC) == ALL_ONES
    client.write(CONFIG, POWER_CONTROL, 0, 2)


@pytest.mark.parametrize(
    "reset",
    [
        lambda it: it.write(CONFIG, DEVICE_CONTROL, 0x8000, 2),
        d3hot_and_back,
        lambda it: it.ask(RESET),
    ],
    ids=["FLR", "D3hot", "bus"],
)
def test_a_reset_stops_the_firmware_and_keeps_vram(client, reset):
    client.vram[0x123456] = 7
    client.keep_reading()
    reset(client)
    assert client.read(CONFIG, COMMAND, 2) == 0
    client.enable()
    assert client.get(HW.REG_CORE_STATE) == HW.CORE_OFF
    assert client.read(HW.BAR_VRAM, 0x123456, 1) == 7


@pytest.mark.parametrize("size", [0x1000, 0x500000])
def test_clearing_vram_zeroes_the_range_and_no_more(client, size):
    first = 0x1FF000
    client.vram[:] = b"\1" * len(client.vram)
    client.set(HW.REG_CLEAR_OFFSET, first)
    client.set(HW.REG_CLEAR_SIZE, size)
    assert client.vram[first - 1 : first + size + 1] == b"\1" + bytes(size) + b"\1"


def test_a_lost_link_comes_back_with_a_bus_reset(client):
    client.set(HW.REG_INJECT_KIND, HW.INJECT_LINK_LOSS)
    client.write(CONFIG, DEVICE_CONTROL, 0x8000, 2)
    assert client.read(CONFIG, 0, 8) == client.get(HW.REG_MAGIC) == ALL_ONES
    client.ask(RESET)
    client.enable()
    assert client.get(HW.REG_MAGIC) == HW.MAGIC


def test_a_debugger_stops_the_firmware_until_it_leaves(tmp_path):
    stub = tmp_path / "gdb"
    with serving(tmp_path / "s", "--vram=16M", f"--gdb={stub}"), Client(tmp_path / "s") as client:
        assert stat.S_IMODE(stub.stat().st_mode) == 0o600
        client.keep_reading()
        with socket.socket(socket.AF_UNIX) as debugger:
            debugger.settimeout(PATIENCE)
            debugger.connect(str(stub))
            debugger.sendall(b"$?#3f")
            assert debugger.makefile("rb").read(3) == b"+$T"
            stopped_at = client.instructions_run()
            time.sleep(0.1)
            assert client.instructions_run() == stopped_at
        eventually(lambda: client.instructions_run() > stopped_at)


def send_noise(client):
    client.socket.sendall(random.Random(1).randbytes(4096))


def send_half_a_message(client):
    client.socket.sendall(HEADER.pack(1, DMA_MAP, 48, 0, 0) + bytes(5))


def take_the_ram_away(client):
    client.ram.truncate(0)
    assert client.socket.recv(1) == b""


def shrink_the_vram(client):
    with pytest.raises(PermissionError):
        client.vram_file.truncate(0)


def block_an_interrupt(client):
    full = os.eventfd(0)
    os.eventfd_write(full, ALL_ONES - 1)
    client.route_interrupt(HW.INTERRUPT_STATE, full)
    os.close(full)
    client.socket.settimeout(0.2)
    with contextlib.suppress(TimeoutError):
        client.set(HW.REG_INJECT_KIND, HW.INJECT_CRASH_FIRMWARE)
        client.ask(RESET)


@pytest.mark.parametrize(
    "misdeed",
    [send_noise, send_half_a_message, take_the_ram_away, shrink_the_vram, block_an_interrupt],
)
def test_whatever_a_client_does_the_next_gets_a_new_device(path, misdeed):
    with Client(path) as first:
        first.vram[-1] = 1
        first.keep_reading()
        misdeed(first)
    with Client(path) as second:
        first.vram[-2] = 1
        assert second.vram[:] == bytes(len(second.vram))
        second.boot([EBREAK])
        assert second.halt_cause() == HW.FAULT_BREAKPOINT


def test_a_client_that_never_greets_holds_nothing_up_once_it_has_gone(path):
    for greeting in (b"", b"GET / HTTP/1.1\r\n\r\n"):
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(str(path))
            stranger.sendall(greeting)
    with Client(path) as client:
        assert client.get(HW.REG_MAGIC) == HW.MAGIC
