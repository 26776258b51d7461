#include "alarms.h"

#include <string.h>

#include "console.h"
#include "event_log.h"
#include "numbers.h"

static const char *const names[] = {
    [ALARM_TAMPER] = "tamper",
    [ALARM_BATTERY] = "battery",
    [ALARM_UPDATE] = "update",
};

static bool is_on[COUNT_OF(names)];

/* The alarm of this name, or -1 after answering with an error. */
static int find(const char *name)
{
    for (int alarm = 0; alarm < COUNT_OF(names); alarm++) {
        if (strcmp(names[alarm], name) == 0)
            return alarm;
    }
    console_error("unknown alarm");
    return -1;
}

static void report(int alarm)
{
    console_ok("%s", is_on[alarm] ? "on" : "off");
}

void alarm_raise(enum alarm alarm)
{
    if (!is_on[alarm])
        event_log_add(names[alarm]);
    is_on[alarm] = true;
}

/* Stands for the switch under the lid. */
COMMAND(lid)
{
    alarm_raise(ALARM_TAMPER);
    console_ok("open");
}

COMMAND(alarm)
{
    int alarm = find(arguments);

    if (alarm >= 0)
        report(alarm);
}

COMMAND(ack)
{
    int alarm = find(arguments);

    if (alarm < 0)
        return;
    is_on[alarm] = false;
    report(alarm);
}
