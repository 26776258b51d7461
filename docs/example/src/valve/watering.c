#include "console.h"
#include "numbers.h"

static long minutes_left;

static void report(void)
{
    if (minutes_left > 0)
        console_ok("open for %ld min", minutes_left);
    else
        console_ok("closed");
}

COMMAND(water)
{
    long minutes;

    if (!console_numbers(arguments, &minutes, 1))
        return;
    minutes_left = clamp(minutes, 0, VALVE_MAX_MINUTES);
    report();
}

/* Advances the clock by a minute. */
COMMAND(tick)
{
    if (minutes_left > 0)
        minutes_left--;
    report();
}
