#include "shell.h"

static const uint8_t month_days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

static bool is_leap(int32_t year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int days_in(int32_t year, int32_t month)
{
    return month_days[month - 1] + (month == 2 && is_leap(year));
}

/* Since the start of 2000, or -1. */
static int32_t parse_date(char **words)
{
    int32_t year, month, day;
    if (!parse_number(words[0], &year) || !parse_number(words[1], &month) || !parse_number(words[2], &day))
        return -1;
    if (year < 2000 || month < 1 || month > 12 || day < 1 || day > days_in(year, month))
        return -1;
    int32_t days = day - 1;
    while (--month)
        days += days_in(year, month);
    while (year-- > 2000)
        days += 365 + is_leap(year);
    return days;
}

static const char *weekday(int count, char **words)
{
    static const char names[7][4] = {"Sat", "Sun", "Mon", "Tue", "Wed", "Thu", "Fri"};
    int32_t days = parse_date(words);
    if (count > 3 || days < 0)
        return "no such day";
    print(names[days % 7]);
    return 0;
}
COMMAND(weekday, 3, weekday);

static const char *service(int count, char **words)
{
    int32_t last = parse_date(words), today = parse_date(words + 3);
    if (count > 6 || last < 0 || today < last)
        return "give the last service, then today";
    int32_t left = 180 - (today - last);
    print(left < 0 ? "overdue by " : "due in ");
    print_number(left < 0 ? -left : left);
    return 0;
}
COMMAND(service, 6, service);
