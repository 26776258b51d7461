#pragma once

#include <stdint.h>

#define CLOCK_HZ 25000000

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define RESET_CONTROL REGISTER(0xe000ed0c)

void reset_handler(void);
void supervisor_handler(void);
void systick_handler(void);
void uart_handler(void);

void uart_start(void);
char uart_read(void);
void uart_write(char character);
