/* Arm's MPS2 board with the AN385 image, a Cortex-M3. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 32K
}

ENTRY(reset_handler)

SECTIONS
{
    .vectors : { KEEP(*(.vectors)) } > FLASH
    .text : { *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .commands : ALIGN(4)
    {
        commands_start = .;
        KEEP(*(SORT(.commands.*)))
        commands_end = .;
    } > FLASH

    .data : ALIGN(4)
    {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4)
    {
        bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM

    /* A reset leaves this as it is. */
    .noinit (NOLOAD) : { *(.noinit) } > RAM

    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
