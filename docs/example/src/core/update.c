/* A firmware update: `begin SIZE`, then `chunk TEXT` until it is whole, then `install CRC`. */
#include <stdlib.h>
#include <string.h>

#include "alarms.h"
#include "board.h"
#include "console.h"
#include "crc.h"
#include "numbers.h"

static char download[BOARD_SLOT_BYTES + 1];
static long expected, received;
static char active_slot = 'A';

static void report(void)
{
    console_ok("%ld of %ld", received, expected);
}

COMMAND(begin)
{
    long size;

    if (!console_numbers(arguments, &size, 1))
        return;
    if (!is_between(size, 1, BOARD_SLOT_BYTES)) {
        console_error("does not fit");
        return;
    }
    expected = size;
    received = 0;
    report();
}

COMMAND(chunk)
{
    long length = strlen(arguments);

    if (received + length > expected) {
        console_error("too much data");
        return;
    }
    strcpy(download + received, arguments);
    received += length;
    report();
}

COMMAND(install)
{
    if (expected == 0 || received < expected) {
        console_error("incomplete");
        return;
    }
    expected = 0;
    if (crc16(download) != strtol(arguments, NULL, 16)) {
        alarm_raise(ALARM_UPDATE);
        console_error("bad checksum");
        return;
    }
    active_slot = active_slot == 'A' ? 'B' : 'A';
    console_ok("installed");
}

COMMAND(slot)
{
    console_ok("%c", active_slot);
}
