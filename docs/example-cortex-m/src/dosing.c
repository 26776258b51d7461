/* The motor runs in the timer's interrupt, a step each millisecond. */
#include "board.h"
#include "limits_of_pump.h"
#include "shell.h"

static volatile int32_t owed_ml, total_ml;

void systick_handler(void)
{
    int32_t step = owed_ml < ML_PER_TICK ? owed_ml : ML_PER_TICK;
    owed_ml -= step;
    total_ml += step;
}

static const char *dose(int count, char **words)
{
    int32_t ml;
    if (count > 1 || !parse_number(words[0], &ml))
        return "give one amount";
    if (ml <= 0 || ml > MOST_DOSE_ML)
        return "out of range";
    owed_ml = ml;
    SYSTICK_RELOAD = CLOCK_HZ / 1000 - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = 7;
    while (owed_ml)
        __asm volatile("wfi");
    SYSTICK_CONTROL = 0;
    print_number(ml);
    print(" ml");
    return 0;
}
COMMAND(dose, 1, dose);

static const char *total(int count, char **words)
{
    (void)words;
    print_number(total_ml);
    if (count)
        total_ml = 0;
    return 0;
}
COMMAND(total, 0, total);
