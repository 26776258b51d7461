#include "alarms.h"
#include "board.h"
#include "console.h"
#include "numbers.h"

/* How the cell discharges, from empty to full. */
static const struct point {
    long millivolts, percent;
} curve[] = {{3000, 0}, {3500, 10}, {3700, 40}, {3900, 75}, {4200, 100}};

static long millivolts;

/* Until the first sample, the cell counts as full. */
__attribute__((constructor)) static void assume_full(void)
{
    millivolts = curve[COUNT_OF(curve) - 1].millivolts;
}

static long percent_left(void)
{
    const struct point *high = &curve[1];

    while (millivolts > high->millivolts)
        high++;
    const struct point *low = high - 1;
    return low->percent + (millivolts - low->millivolts) * (high->percent - low->percent) /
                              (high->millivolts - low->millivolts);
}

/* Takes a sample of the cell's voltage. */
COMMAND(cell)
{
    long sample;

    if (!console_numbers(arguments, &sample, 1))
        return;
    millivolts = clamp(sample, curve[0].millivolts, curve[COUNT_OF(curve) - 1].millivolts);
    if (percent_left() < BOARD_LOW_BATTERY_PERCENT)
        alarm_raise(ALARM_BATTERY);
    console_ok("%ld mV", millivolts);
}

COMMAND(charge)
{
    console_ok("%ld%%", percent_left());
}
