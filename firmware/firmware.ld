/* SPDX-License-Identifier: MIT */
/* sram_base and sram_size come from main.cpp, which has them from the hardware headers. */
ENTRY(firmware_reset)

SECTIONS
{
    . = sram_base;
    .text : { KEEP(*(.text.reset)) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .data : { *(.data .data.* .sdata .sdata.*) }
    .bss : { *(.bss .bss.* .sbss .sbss.*) }
    .init_array : { KEEP(*(.init_array .init_array.*)) }

    ASSERT(SIZEOF(.init_array) == 0, "nothing runs global constructors")
    ASSERT(. + 0x10000 <= sram_base + sram_size, "no room for the stack")
}
