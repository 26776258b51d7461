#include "console.h"
#include "event_log.h"

#define ADC_MAX 1023
#define COLDEST_CELSIUS (-40)
#define HOTTEST_CELSIUS 85

/* Converts a reading of the probe. */
COMMAND(measure)
{
    long reading;

    if (!console_numbers(arguments, &reading, 1))
        return;
    if (reading < 0 || reading > ADC_MAX) {
        console_error("probe fault");
        return;
    }
    long celsius = COLDEST_CELSIUS + reading * (HOTTEST_CELSIUS - COLDEST_CELSIUS) / ADC_MAX;
    if (celsius <= 0)
        event_log_add("frost");
    console_ok("%ld C", celsius);
}
