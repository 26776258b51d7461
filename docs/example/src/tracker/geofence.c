#include <stdlib.h>

#include "console.h"
#include "event_log.h"

#define FENCE_METRES 500

static bool is_inside(long east, long north)
{
    return labs(east) <= FENCE_METRES && labs(north) <= FENCE_METRES;
}

/* A position, in metres east and north of the middle of the field. */
COMMAND(position)
{
    long metres[2];

    if (!console_numbers(arguments, metres, 2))
        return;
    if (is_inside(metres[0], metres[1])) {
        console_ok("inside");
    } else {
        event_log_add("strayed");
        console_ok("outside");
    }
}
