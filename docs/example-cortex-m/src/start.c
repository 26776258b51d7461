#include "board.h"
#include "shell.h"

extern uint32_t data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

__attribute__((noinline)) int main(void)
{
    uart_start();
    print("pump ready\n");
    shell_run();
    return 0;
}

void reset_handler(void)
{
    const uint32_t *from = data_in_flash;
    for (uint32_t *to = data_start; to < data_end; to++)
        *to = *from++;
    for (uint32_t *to = bss_start; to < bss_end; to++)
        *to = 0;
    main();
}

static void fault_handler(void)
{
    for (;;)
        print(uart_read() == '\n' ? "FAULT\n" : "");
}

__attribute__((used, section(".vectors"))) static const struct {
    uint32_t *stack;
    void (*handlers[16])(void);
} vectors = {
    stack_top,
    {
        [0] = reset_handler,
        [2] = fault_handler,
        [10] = supervisor_handler,
        [14] = systick_handler,
        [15] = uart_handler,
    },
};
