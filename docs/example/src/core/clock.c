#include "calendar.h"
#include "console.h"
#include "numbers.h"

#define LONGEST_SLEEP (200L * 366 * SECONDS_PER_DAY)

static const unsigned char month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

/* Since the start of EPOCH_YEAR. */
static long now;

static int days_in(int year, int month)
{
    return month_days[month - 1] + (month == 2 && is_leap_year(year));
}

/* Advances the clock by some seconds. */
COMMAND(sleep)
{
    long seconds;

    if (!console_numbers(arguments, &seconds, 1))
        return;
    if (!is_between(seconds, 0, LONGEST_SLEEP)) {
        console_error("out of range");
        return;
    }
    now += seconds;
    console_ok("awake");
}

COMMAND(time)
{
    long today = now % SECONDS_PER_DAY;

    console_ok("%02ld:%02ld:%02ld", today / SECONDS_PER_HOUR,
               today % SECONDS_PER_HOUR / SECONDS_PER_MINUTE, today % SECONDS_PER_MINUTE);
}

COMMAND(date)
{
    long days = now / SECONDS_PER_DAY;
    int year = EPOCH_YEAR, month = 1;

    while (days >= days_in(year, month)) {
        days -= days_in(year, month);
        year += month / 12;
        month = month % 12 + 1;
    }
    console_ok("%d-%02d-%02ld", year, month, days + 1);
}
