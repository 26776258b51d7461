#include "console.h"
#include "crc.h"
#include "event_log.h"
#include "numbers.h"
#include "settings.h"

#define CHANNEL_COUNT 8
#define FIRST_CHANNEL_KHZ 867100
#define CHANNEL_SPACING_KHZ 200

static bool joined;

COMMAND(join)
{
    long channel;

    if (!console_numbers(arguments, &channel, 1))
        return;
    if (channel < 0 || channel >= CHANNEL_COUNT) {
        console_error("no such channel");
        return;
    }
    joined = true;
    event_log_add("joined");
    console_ok("%ld kHz", FIRST_CHANNEL_KHZ + channel * CHANNEL_SPACING_KHZ);
}

/* Answers with the frame as it goes on air: sender, payload, checksum. */
COMMAND(send)
{
    if (joined)
        console_ok("%02lX:%s:%04X", settings_get("address"), arguments, crc16(arguments));
    else
        console_error("not joined");
}

COMMAND(power)
{
    long dbm;

    if (console_numbers(arguments, &dbm, 1))
        console_ok("%ld dBm", clamp(dbm, 0, RADIO_MAX_DBM));
}
