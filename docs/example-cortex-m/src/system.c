/* Services that only the supervisor may give. */
#include "board.h"
#include "shell.h"

enum { GET_SERIAL = 1, UNLOCK = 2 };

__attribute__((section(".noinit"))) static uint32_t reboot_mark;

/* The frame holds the caller's registers, and takes the answer in place of the first. */
__attribute__((used)) void serve(uint32_t *frame)
{
    if (frame[0] == GET_SERIAL)
        frame[0] = 0x50554d50;
    else if (frame[0] == UNLOCK)
        frame[0] = frame[1] == 2468;
}

__attribute__((naked)) void supervisor_handler(void)
{
    __asm("mrs r0, msp\n b serve");
}

static uint32_t call_supervisor(uint32_t service, uint32_t argument)
{
    register uint32_t first __asm("r0") = service, second __asm("r1") = argument;
    __asm volatile("svc 0" : "+r"(first) : "r"(second) : "memory");
    return first;
}

static const char *serial(int count, char **words)
{
    (void)count, (void)words;
    print_hex(call_supervisor(GET_SERIAL, 0), 8);
    return 0;
}
COMMAND(serial, 0, serial);

static const char *unlock(int count, char **words)
{
    int32_t code;
    if (count > 1 || !parse_number(words[0], &code) || !call_supervisor(UNLOCK, (uint32_t)code))
        return "wrong code";
    print("open");
    return 0;
}
COMMAND(unlock, 1, unlock);

static const char *reboot(int count, char **words)
{
    (void)count, (void)words;
    reboot_mark = 0xb007;
    RESET_CONTROL = 0x05fa0004;
    for (;;)
        __asm volatile("wfi");
    return 0;
}
COMMAND(reboot, 0, reboot);

static const char *cause(int count, char **words)
{
    (void)count, (void)words;
    print(reboot_mark == 0xb007 ? "command" : "power");
    reboot_mark = 0;
    return 0;
}
COMMAND(cause, 0, cause);
