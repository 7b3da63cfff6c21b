# SPDX-License-Identifier: MIT
"""Changes to QEMU's own source, without which the machine around the device misbehaves."""

from pathlib import Path

from devkit.process import say

# Replacements: file, old text, new text.
Fix = tuple[tuple[str, str, str], ...]

# In QEMU 10.0 an emulated CPU's TLB holds an index into the memory map, and looks it up in the
# newest map. While one CPU moves a BAR, another's MMIO can so reach the wrong device, which loses
# interrupts or aborts QEMU. These make the TLB hold the section itself.
_TLB: Fix = (
    (
        "include/hw/core/cpu.h",
        "    hwaddr xlat_section;\n",
        "    hwaddr xlat_section;\n    MemoryRegionSection *section;\n",
    ),
    (
        "accel/tcg/cputlb.c",
        "    full->xlat_section = iotlb - addr_page;\n",
        "    full->xlat_section = iotlb - addr_page;\n    full->section = section;\n",
    ),
    (
        "accel/tcg/cputlb.c",
        "CPUState *cpu, hwaddr xlat,\n           MemTxAttrs attrs, vaddr addr,",
        "CPUState *cpu, hwaddr xlat,\n           CPUTLBEntryFull *full, vaddr addr,",
    ),
    ("accel/tcg/cputlb.c", "= iotlb_to_section(cpu, xlat, attrs);", "= full->section;"),
    ("accel/tcg/cputlb.c", "full->xlat_section, attrs, addr,", "full->xlat_section, full, addr,"),
)
# On waking from S3, SeaBIOS 1.16 restores the chipset through MMCONFIG, which the reset has turned
# off. The guest so loses ACPI and extended configuration space, and with that AER. These turn it on
# at reset, and ignore the 0 with which SeaBIOS would cut itself off.
_MMCONFIG: Fix = (
    (
        "hw/pci-host/q35.c",
        "                 MCH_HOST_BRIDGE_PCIEXBAR_DEFAULT);\n",
        "                 MCH_HOST_BRIDGE_PCIEXBAR_DEFAULT | MCH_HOST_BRIDGE_PCIEXBAREN);\n",
    ),
    (
        "hw/pci-host/q35.c",
        "    pci_default_write_config(d, address, val, len);\n",
        "    if (address == MCH_HOST_BRIDGE_PCIEXBAR && len == 4 && !val) {\n"
        "        return;\n"
        "    }\n"
        "    pci_default_write_config(d, address, val, len);\n",
    ),
)

ALL = {"TLB": _TLB, "MMCONFIG": _MMCONFIG}


def apply(tree: Path) -> None:
    """Leaves out a fix where the tree has other text, as one with a fix of its own does."""
    for title, fix in ALL.items():
        if not all(old in (tree / name).read_text() for name, old, _ in fix):
            say(f"this QEMU differs where the {title} fix would go, so it is built without")
            continue
        for name, old, new in fix:
            (tree / name).write_text((tree / name).read_text().replace(old, new))
