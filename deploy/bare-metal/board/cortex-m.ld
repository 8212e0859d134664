/* The memory of Arm's MPS2 boards AN385 and AN386. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset_handler)

stack_top = ORIGIN(RAM) + LENGTH(RAM);
board_stack_bottom = stack_top - 1M;

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .data : ALIGN(8) {
        data_start = .;
        *(.data .data.*)
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(8) {
        bss_start = .;
        *(.bss .bss.* COMMON)
        bss_end = .;
    } > RAM

    /* The heap begins here. Only newlib's stdio uses it. */
    end = ALIGN(8);
    ASSERT(end + 16K <= board_stack_bottom, "the program's data leaves no room for the heap and the stack")
}
