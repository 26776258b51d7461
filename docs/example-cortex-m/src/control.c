/* Holds the flow steady. The gains are in hundredths. */
#include "limits_of_pump.h"
#include "shell.h"

static int32_t proportional = 80, integral = 25, sum;

static int32_t clamp(int32_t value, int32_t least, int32_t most)
{
    return value < least ? least : value > most ? most : value;
}

static const char *gains(int count, char **words)
{
    int32_t first, second;
    if (count > 2 || !parse_number(words[0], &first) || !parse_number(words[1], &second))
        return "give two gains";
    proportional = clamp(first, 0, 1000);
    integral = clamp(second, 0, 200);
    sum = 0;
    print_number(proportional);
    print(" ");
    print_number(integral);
    return 0;
}
COMMAND(gains, 2, gains);

static const char *steer(int count, char **words)
{
    int32_t wanted, measured;
    if (count > 2 || !parse_number(words[0], &wanted) || !parse_number(words[1], &measured))
        return "give the wanted and the measured flow";
    int32_t error = wanted - measured;
    sum = clamp(sum + error, -200, 200);
    print_number(clamp((proportional * error + integral * sum) / 100, 0, MOST_DUTY_PERCENT));
    print("%");
    return 0;
}
COMMAND(steer, 2, steer);
