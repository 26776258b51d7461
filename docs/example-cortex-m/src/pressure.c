/* From the sensor's counts to kilopascals. */
#include "limits_of_pump.h"
#include "shell.h"

static const struct point {
    int16_t counts, kpa;
} curve[] = {{400, 0}, {1200, 150}, {2400, 420}, {3600, 800}};

enum { POINTS = sizeof curve / sizeof *curve };

static const char *kpa(int count, char **words)
{
    int32_t counts;
    if (count > 1 || !parse_number(words[0], &counts))
        return "give the counts";
    if (counts < curve[0].counts || counts > curve[POINTS - 1].counts)
        return "sensor fault";
    const struct point *low = curve;
    while (counts > low[1].counts)
        low++;
    print_number(low->kpa + (counts - low->counts) * (low[1].kpa - low->kpa) / (low[1].counts - low->counts));
    return 0;
}
COMMAND(kpa, 1, kpa);

static const char *median(int count, char **words)
{
    int32_t sorted[MOST_SAMPLES];
    if (count > MOST_SAMPLES)
        return "too many samples";
    for (int taken = 0; taken < count; taken++) {
        int32_t sample;
        int place = taken;
        if (!parse_number(words[taken], &sample))
            return "a sample is no number";
        for (; place > 0 && sorted[place - 1] > sample; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = sample;
    }
    print_number((sorted[(count - 1) / 2] + sorted[count / 2]) / 2);
    return 0;
}
COMMAND(median, 1, median);
