#pragma once

#include <stdint.h>

uint16_t crc16(const char *text);
uint8_t crc8(const char *text);
