#include "event_log.h"

#include <stdio.h>

#include "board.h"
#include "console.h"

#define EVENT_BYTES 16

/* A ring in .bss: it takes memory on the target, but no bytes in the image. */
static char events[BOARD_LOG_ENTRIES][EVENT_BYTES];
static long added;

void event_log_add(const char *event)
{
    snprintf(events[added++ % BOARD_LOG_ENTRIES], EVENT_BYTES, "%s", event);
}

COMMAND(note)
{
    event_log_add(arguments);
    console_ok("noted");
}

/* Event 0 is the newest. */
COMMAND(event)
{
    long age;

    if (!console_numbers(arguments, &age, 1))
        return;
    if (age < 0 || age >= added || age >= BOARD_LOG_ENTRIES)
        console_error("no such event");
    else
        console_ok("%s", events[(added - 1 - age) % BOARD_LOG_ENTRIES]);
}
