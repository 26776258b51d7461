/* How much is left in a round tank. Lengths are in millimetres. */
#include "shell.h"

static const char *volume(int count, char **words)
{
    int32_t radius, level;
    if (count > 2 || !parse_number(words[0], &radius) || !parse_number(words[1], &level))
        return "give the radius and the level";
    if (radius <= 0 || level < 0)
        return "no such tank";
    int64_t cubic = (int64_t)radius * radius * level * 355 / 113;
    print_number((int32_t)((cubic + 500000) / 1000000));
    print(" l");
    return 0;
}
COMMAND(volume, 2, volume);

static const char *lasts(int count, char **words)
{
    int32_t litres, daily_ml;
    if (count > 2 || !parse_number(words[0], &litres) || !parse_number(words[1], &daily_ml) || daily_ml <= 0)
        return "give the litres and the daily dose";
    int32_t days = litres * 1000 / daily_ml;
    print_number(days);
    print(days < 7 ? " days, refill" : " days");
    return 0;
}
COMMAND(lasts, 2, lasts);
