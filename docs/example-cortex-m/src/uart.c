#include "board.h"

enum { SEND_FULL = 1, RECEIVE_FULL = 2 };
enum { SEND = 1, RECEIVE = 2, RECEIVE_INTERRUPT = 8 };

static volatile char received[256];
static volatile uint8_t head, tail;

void uart_start(void)
{
    UART_DIVIDER = CLOCK_HZ / BAUD_RATE;
    UART_CONTROL = SEND | RECEIVE | RECEIVE_INTERRUPT;
    /* Drops a stale character. Until this read, QEMU delivers none. */
    (void)UART_DATA;
    NVIC_ENABLE = 1;
}

void uart_handler(void)
{
    UART_CLEAR = RECEIVE_FULL;
    while (UART_STATE & RECEIVE_FULL)
        received[head++] = (char)UART_DATA;
}

char uart_read(void)
{
    /* With interrupts masked, none can come between the check and the sleep. */
    while (head == tail) {
        __asm volatile("cpsid i");
        if (head == tail)
            __asm volatile("wfi");
        __asm volatile("cpsie i");
    }
    return received[tail++];
}

void uart_write(char character)
{
    while (UART_STATE & SEND_FULL) {
    }
    UART_DATA = (uint8_t)character;
}
