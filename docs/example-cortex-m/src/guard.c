/* Stops the pump when it runs dry or a pipe is blocked. */
#include "limits_of_pump.h"
#include "shell.h"

enum state { NORMAL, DRY, BLOCKED };

static enum state state;
static int trips;

static enum state following(int32_t kpa)
{
    if (kpa < DRY_BELOW_KPA + (state == DRY ? HYSTERESIS_KPA : 0))
        return DRY;
    if (kpa > BURST_ABOVE_KPA - (state == BLOCKED ? HYSTERESIS_KPA : 0))
        return BLOCKED;
    return NORMAL;
}

static const char *guard(int count, char **words)
{
    for (int at = 0; at < count; at++) {
        int32_t kpa;
        if (!parse_number(words[at], &kpa))
            return "give pressures";
        enum state before = state;
        state = following(kpa);
        trips += state != before && state != NORMAL;
    }
    if (trips >= 3)
        return "locked out";
    print(state == DRY ? "dry" : state == BLOCKED ? "blocked" : "normal");
    return 0;
}
COMMAND(guard, 1, guard);
