#include "settings.h"

#include <string.h>

#include "console.h"
#include "numbers.h"
#include "settings_table.h"

#define SETTING_COUNT COUNT_OF(table)

static const struct {
    const char *name;
    long initial, minimum, maximum;
} table[] = {SETTINGS_TABLE};

static long values[SETTING_COUNT];

/* The setting that the first word names, or -1. */
static int find(const char *words)
{
    size_t length = strcspn(words, " ");

    for (int index = 0; index < SETTING_COUNT; index++) {
        if (strlen(table[index].name) == length && strncmp(table[index].name, words, length) == 0)
            return index;
    }
    return -1;
}

void settings_reset(void)
{
    for (int index = 0; index < SETTING_COUNT; index++)
        values[index] = table[index].initial;
}

long settings_get(const char *name)
{
    int index = find(name);

    return index < 0 ? 0 : values[index];
}

COMMAND(get)
{
    if (find(arguments) < 0)
        console_error("unknown setting");
    else
        console_ok("%ld", settings_get(arguments));
}

COMMAND(set)
{
    int index = find(arguments);
    long value;

    if (index < 0) {
        console_error("unknown setting");
        return;
    }
    if (!console_numbers(arguments + strlen(table[index].name), &value, 1))
        return;
    if (!is_between(value, table[index].minimum, table[index].maximum)) {
        console_error("out of range");
        return;
    }
    values[index] = value;
    console_ok("%ld", value);
}

COMMAND(reset)
{
    settings_reset();
    console_ok("defaults");
}
