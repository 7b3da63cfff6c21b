# SPDX-License-Identifier: MIT
"""The PCIe shell, with no guest and no driver."""

import socket
import subprocess
import time

import pytest

from hardware import ALL_ONES, EBREAK, HW, NOP
from qmp import PATIENCE, QmpError, eventually
from qtest import (
    AER,
    CAPABILITY_EXPRESS,
    CAPABILITY_PM,
    COMMAND,
    DEVICE,
    MEMORY_ENABLE,
    MESSAGE,
    MSIX,
    PAYLOAD,
    PORT,
    VRAM,
    Machine,
    command_line,
)

VTD = 0xFED90000
# The power controller and its indicator, in a port's Slot Control register.
SLOT_POWER_ON, SLOT_POWER_OFF = 0x0100, 0x0700


@pytest.fixture
def start():
    machines = []

    def start_machine(*arguments):
        machines.append(Machine(*arguments))
        return machines[-1]

    yield start_machine
    for machine in machines:
        machine.close()


@pytest.fixture
def machine(start):
    return start()


def function_level_reset(machine):
    machine.write(machine.capability(CAPABILITY_EXPRESS) + 8, 0x8000, 2)


def d3hot_and_back(machine):
    machine.write(machine.capability(CAPABILITY_PM) + 4, 3, 2)
    assert machine.get(HW.REG_MAGIC) != HW.MAGIC
    machine.write(machine.capability(CAPABILITY_PM) + 4, 0, 2)


def test_it_is_a_processing_accelerator_with_the_documented_bars(start):
    machine = start(",vram=24M")
    assert machine.read(DEVICE) == 0x4E50_1234
    assert machine.read(DEVICE + 0xA, 2) == 0x1200
    machine.write(DEVICE + COMMAND, 0, 2)
    for bar in range(4):
        machine.write(DEVICE + 0x10 + 4 * bar, 0xFFFFFFFF)
    masks = [machine.read(DEVICE + 0x10 + 4 * bar) for bar in range(4)]
    # 2 MiB; nothing; 32 MiB, prefetchable and 64 bits wide.
    assert masks == [0xFFE00000, 0, 0xFE00000C, 0xFFFFFFFF]


def test_properties_reach_the_registers(start):
    machine = start(",gen=1,tiles=5,vram=6M")
    registers = (HW.REG_MAGIC, HW.REG_GENERATION, HW.REG_TILES, HW.REG_VRAM_SIZE)
    assert [machine.get(register) for register in registers] == [HW.MAGIC, 1, 5, 6 << 20]


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("gen=3", "gen"),
        ("tiles=33", "tiles"),
        ("threads=65", "64"),
        ("vram=0", "vram"),
        ("vram=3M", "vram"),
        ("vram=1T", "vram"),
        ("simd=mmx", "avx2"),
        ("inject=crash-firmware", "qom-set"),
    ],
)
def test_a_bad_property_is_refused_with_the_cause(setting, named):
    result = subprocess.run(
        command_line(f",{setting}"), capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 1
    assert named in result.stderr.rpartition(setting)[2]


def test_it_fetches_code_by_dma_and_interrupts_by_msix(machine):
    machine.boot([NOP, NOP, EBREAK])
    assert machine.halt_cause() == HW.FAULT_BREAKPOINT
    assert machine.get(HW.REG_HALT_PC) == 0x10000008
    assert eventually(lambda: machine.read(MESSAGE)) == 0x4E50


def test_a_masked_interrupt_waits_for_its_unmasking(machine):
    mask = MSIX + 16 * HW.INTERRUPT_STATE + 12
    machine.write(mask, 1)
    machine.boot([EBREAK])
    assert eventually(lambda: machine.read(MSIX + 0x800)) == 1 << HW.INTERRUPT_STATE
    assert machine.read(MESSAGE) == 0
    machine.write(mask, 0)
    assert machine.read(MESSAGE) == 0x4E50


@pytest.mark.parametrize("target", [0xC0000000, 0xFEC00000, 1 << 40, 2**64 - 4096])
def test_dma_to_what_is_not_ram_faults(machine, target):
    machine.boot([EBREAK], bus_address=target)
    assert machine.halt_cause() == HW.FAULT_DMA


def test_clearing_bus_master_enable_stops_dma_in_progress(machine):
    machine.keep_reading()
    machine.write(DEVICE + COMMAND, MEMORY_ENABLE, 2)
    assert machine.halt_cause() == HW.FAULT_DMA


def test_an_iommu_translates_revokes_and_reports(start):
    machine = start("", "-device", "intel-iommu,aw-bits=39")
    root, context, top, middle, leaf = range(0x400000, 0x405000, 0x1000)
    machine.write(root + 16, context | 1, 8)
    machine.write(context, top | 1, 8)
    machine.write(context + 8, 0x101, 8)
    for table, target in ((top, middle), (middle, leaf), (leaf + 8 * 5, PAYLOAD)):
        machine.write(table, target | 3, 8)
    machine.write(VTD + 0x20, root, 8)
    machine.write(VTD + 0x18, 1 << 30)
    machine.write(VTD + 0x18, 1 << 31)
    machine.keep_reading(bus_address=0x5000)

    machine.write(leaf + 8 * 5, 0, 8)
    machine.write(VTD + 0xF0, 0x5000, 8)
    machine.write(VTD + 0xF8, 1 << 63 | 3 << 60 | 1 << 32, 8)
    assert machine.halt_cause() == HW.FAULT_DMA
    assert machine.read(VTD + 0x34) & 2, "no fault is pending in the IOMMU"


@pytest.mark.parametrize("reset", [function_level_reset, d3hot_and_back, Machine.reset_bus])
def test_a_reset_stops_the_firmware_and_keeps_vram(machine, reset):
    machine.write(VRAM + 0x123458, 0x1122334455667788, 8)
    machine.keep_reading()
    reset(machine)
    assert machine.read(DEVICE + COMMAND, 2) == 0
    machine.enable()
    assert machine.get(HW.REG_CORE_STATE) == HW.CORE_OFF
    assert machine.get(HW.REG_BOOT_SIZE) == 0
    assert machine.read(VRAM + 0x123458, 8) == 0x1122334455667788
    machine.boot([EBREAK])
    assert machine.halt_cause() == HW.FAULT_BREAKPOINT


@pytest.mark.parametrize("size", [0x1000, 0x500000])
def test_clearing_vram_zeroes_the_range_and_no_more(machine, size):
    first = VRAM + 0x1FF000
    probes = [first - 8, first, first + size // 2, first + size - 8, first + size]
    for address in probes:
        machine.write(address, ALL_ONES, 8)
    machine.set(HW.REG_CLEAR_OFFSET, first - VRAM)
    machine.set(HW.REG_CLEAR_SIZE, size)
    assert [machine.read(address, 8) for address in probes] == [ALL_ONES, 0, 0, 0, ALL_ONES]


def test_it_pauses_with_the_machine(machine):
    machine.keep_reading()
    machine.qmp("stop")
    stopped_at = machine.instructions_run()
    time.sleep(0.2)
    assert machine.instructions_run() == stopped_at
    machine.qmp("cont")
    eventually(lambda: machine.instructions_run() > stopped_at)


def test_it_can_be_unplugged_at_work_and_plugged_in_again(start):
    machine = start("", "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off")
    slot_control = machine.capability(CAPABILITY_EXPRESS, PORT) + 0x18
    machine.keep_reading()
    machine.qmp("device_del", id="vnpu0")
    machine.write(slot_control, SLOT_POWER_OFF, 2)
    machine.qmp.wait_for("DEVICE_DELETED")
    assert machine.read(DEVICE) == 0xFFFFFFFF

    with pytest.raises(QmpError, match="gen"):
        machine.qmp("device_add", driver="vnpu", id="vnpu0", bus="slot0", gen=7)
    machine.qmp("device_add", driver="vnpu", id="vnpu0", bus="slot0", vram=16 << 20)
    machine.write(slot_control, SLOT_POWER_ON, 2)
    machine.enable()
    machine.boot([EBREAK])
    assert machine.halt_cause() == HW.FAULT_BREAKPOINT


def test_a_debugger_stops_the_firmware_until_it_leaves(start, tmp_path):
    path = tmp_path / "gdb"
    machine = start(",gdb=stub", "-chardev", f"socket,id=stub,path={path},server=on,wait=off")
    machine.keep_reading()
    for _ in range(2):
        with socket.socket(socket.AF_UNIX) as debugger:
            debugger.settimeout(PATIENCE)
            debugger.connect(str(path))
            debugger.sendall(b"$?#3f")
            assert debugger.makefile("rb").read(3) == b"+$T"
            stopped_at = machine.instructions_run()
            time.sleep(0.1)
            assert machine.instructions_run() == stopped_at
        eventually(lambda count=stopped_at: machine.instructions_run() > count)


def test_it_refuses_migration_in_its_own_words(machine, tmp_path):
    with pytest.raises(QmpError, match="vnpu cannot be migrated"):
        machine.qmp("migrate", uri=f"file:{tmp_path}/state")


@pytest.mark.parametrize(
    ("fault", "correctable", "uncorrectable", "detected"),
    [
        ("aer-correctable", 1 << 6, 0, 1),
        ("aer-nonfatal", 0, 1 << 14, 2),
        ("aer-fatal", 0, 1 << 18, 4),
    ],
)
def test_an_injected_aer_error_has_its_severity(
    machine, fault, correctable, uncorrectable, detected
):
    machine.qmp.inject(fault)
    assert machine.read(DEVICE + AER + 0x10) == correctable
    assert machine.read(DEVICE + AER + 0x04) == uncorrectable
    assert machine.read(machine.capability(CAPABILITY_EXPRESS) + 0xA, 2) & 0xF == detected


def port_reports_a_link(machine):
    return machine.read(machine.capability(CAPABILITY_EXPRESS, PORT) + 0x12, 2) & 0x2000


def retrain_by_qmp(machine):
    machine.qmp("qom-set", path="vnpu0", property="link-up", value=True)


@pytest.mark.parametrize("retrain", [retrain_by_qmp, Machine.reset_bus])
def test_without_a_link_reads_give_all_ones_and_writes_are_lost(machine, retrain):
    machine.keep_reading()
    machine.set(HW.REG_INJECT_KIND, HW.INJECT_LINK_LOSS)
    assert machine.qmp("qom-get", path="vnpu0", property="link-up") is False
    machine.write(VRAM + 0x8000, 1, 8)
    assert machine.read(DEVICE) == 0xFFFFFFFF
    assert machine.get(HW.REG_MAGIC) == machine.read(VRAM + 0x8000, 8) == ALL_ONES
    assert not port_reports_a_link(machine)
    retrain(machine)
    assert port_reports_a_link(machine)
    machine.enable()
    assert machine.get(HW.REG_CORE_STATE) == HW.CORE_OFF
    assert machine.read(VRAM + 0x8000, 8) == 0


def test_the_monitor_reaches_the_faults_of_the_core(machine):
    machine.keep_reading()
    machine.qmp.inject("crash-firmware")
    assert machine.halt_cause() == HW.FAULT_INJECTED
    before = machine.get(HW.REG_TEMPERATURE)
    machine.qmp.inject("overheat 40")
    assert machine.get(HW.REG_TEMPERATURE) - before == pytest.approx(40000, abs=1000)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("", "unknown fault"), ("melt", "choose from drop-"), ("overheat -1", "not a valid argument")],
)
def test_a_bad_injection_is_refused_with_the_cause(machine, fault, message):
    with pytest.raises(QmpError, match=message):
        machine.qmp.inject(fault)


def test_trace_events_tell_what_the_device_did(start, tmp_path):
    log = tmp_path / "trace"
    machine = start("", "-trace", "vnpu_*", "-D", log)
    machine.boot([EBREAK])
    eventually(lambda: "vnpu_interrupt vnpu0 vector 2" in log.read_text())
    for event in ("vnpu_write", "vnpu_dma_map", "vnpu_core_state"):
        assert f"{event} vnpu0" in log.read_text()
