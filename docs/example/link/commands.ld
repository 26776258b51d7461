/* Gathers every COMMAND() into one table. It adds to the linker's default script. */
SECTIONS
{
    .commands : ALIGN(16)
    {
        commands_start = .;
        KEEP(*(SORT(.commands.*)))
        commands_end = .;
    }
}
INSERT AFTER .data;
