/* The serial console: a command is one line, and so is its answer, "OK ..." or "ERR ...". */
#pragma once

#include <stdbool.h>

struct command {
    const char *name;
    void (*handle)(const char *arguments);
};

/* Defines a command. The linker script collects them all. */
#define COMMAND(name)                                                             \
    static void handle_##name(const char *arguments);                             \
    static const struct command command_##name                                    \
        __attribute__((used, section(".commands." #name))) = {#name, handle_##name}; \
    static void handle_##name(__attribute__((unused)) const char *arguments)

void console_dispatch(char *line);
void console_ok(const char *format, ...) __attribute__((format(printf, 1, 2)));
void console_error(const char *cause);

/* Reads exactly `count` numbers, or answers with an error. */
bool console_numbers(const char *arguments, long *numbers, int count);
