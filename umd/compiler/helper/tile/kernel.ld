/* SPDX-License-Identifier: MIT */
/* The layout of tile code: three segments from address 0, which the loader moves together. */

PHDRS {
    code PT_LOAD FLAGS(5);
    constants PT_LOAD FLAGS(4);
    variables PT_LOAD FLAGS(6);
    shared PT_TLS;
}

SECTIONS {
    . = 0;
    .text : { *(.text .text.*) } :code

    /* Relocations are applied before the upload, so tables of pointers are read-only too. */
    . = ALIGN(4096);
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } :constants
    .data.rel.ro : { *(.data.rel.ro .data.rel.ro.*) *(.got) }
    .vnpu.kernels : { KEEP(*(.vnpu.kernels)) }
    .vnpu.specializations : { KEEP(*(.vnpu.specializations)) }
    .rela.dyn : { *(.rela.dyn) }
    .dynamic : { *(.dynamic) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .hash : { *(.hash) }
    .init_array : { KEEP(*(.init_array .init_array.*)) }

    . = ALIGN(4096);
    .tdata : { *(.tdata .tdata.*) } :shared
    .tbss : { *(.tbss .tbss.[!0]*) *(.tbss.0dynamic) } :shared

    . = ALIGN(4096);
    .data : { *(.data .data.* .sdata .sdata.*) } :variables
    .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) }

    /DISCARD/ : { *(.comment .eh_frame) }
}

ASSERT(SIZEOF(.init_array) == 0, "a global variable needs a constructor; make it constinit")
ASSERT(SIZEOF(.tdata) == 0, "a shared or thread_local variable cannot have an initial value")
