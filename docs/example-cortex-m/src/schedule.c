/* The times of day at which the pump doses. */
#include "limits_of_pump.h"
#include "shell.h"

static int16_t slots[MOST_SLOTS];
static int slot_count;

static int parse_time(const char *text)
{
    int digits[4];
    for (int at = 0; at < 4; at++) {
        char digit = text[at + at / 2];
        if (digit < '0' || digit > '9' || (at == 1 && text[2] != ':'))
            return -1;
        digits[at] = digit - '0';
    }
    int hour = digits[0] * 10 + digits[1], minute = digits[2] * 10 + digits[3];
    return text[5] || hour > 23 || minute > 59 ? -1 : hour * 60 + minute;
}

static const char *at(int count, char **words)
{
    int minute = parse_time(words[0]), place = slot_count;
    if (count > 1 || minute < 0)
        return "give a time as hh:mm";
    if (slot_count == MOST_SLOTS)
        return "no slot is free";
    for (; place > 0 && slots[place - 1] > minute; place--)
        slots[place] = slots[place - 1];
    slots[place] = (int16_t)minute;
    print_number(++slot_count);
    return 0;
}
COMMAND(at, 1, at);

static const char *next(int count, char **words)
{
    int now = parse_time(words[0]);
    if (count > 1 || now < 0)
        return "give the present time";
    if (!slot_count)
        return "nothing is planned";
    int wait = slots[0] + MINUTES_PER_DAY - now;
    for (int place = slot_count - 1; place >= 0 && slots[place] >= now; place--)
        wait = slots[place] - now;
    print_number(wait);
    print(" min");
    return 0;
}
COMMAND(next, 1, next);
