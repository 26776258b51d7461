#include "console.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct command commands_start[], commands_end[];

void console_dispatch(char *line)
{
    char *arguments = line + strcspn(line, " ");

    if (*arguments)
        *arguments++ = '\0';
    for (const struct command *command = commands_start; command < commands_end; command++) {
        if (strcmp(command->name, line) == 0) {
            command->handle(arguments);
            return;
        }
    }
    console_error("unknown command");
}

void console_ok(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    printf("OK ");
    vprintf(format, values);
    printf("\n");
    va_end(values);
}

void console_error(const char *cause)
{
    printf("ERR %s\n", cause);
}

bool console_numbers(const char *arguments, long *numbers, int count)
{
    int found = 0;

    for (char *end; found < count; found++, arguments = end) {
        numbers[found] = strtol(arguments, &end, 10);
        if (end == arguments)
            break;
    }
    if (found == count && *arguments == '\0')
        return true;
    console_error("bad number");
    return false;
}
