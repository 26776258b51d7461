#pragma once

#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline long clamp(long value, long lowest, long highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

static inline bool is_between(long value, long lowest, long highest)
{
    return value >= lowest && value <= highest;
}
