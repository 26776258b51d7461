#include "crc.h"

#include "console.h"

/* CRC-16/CCITT-FALSE. */
uint16_t crc16(const char *text)
{
    uint16_t crc = 0xFFFF;

    for (; *text; text++) {
        crc ^= (uint8_t)*text << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
    }
    return crc;
}

/* No product calls this, so the linker drops it. */
uint8_t crc8(const char *text)
{
    uint8_t crc = 0;

    for (; *text; text++) {
        crc ^= (uint8_t)*text;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 0x80 ? (crc << 1) ^ 0x07 : crc << 1;
    }
    return crc;
}

COMMAND(crc)
{
    console_ok("%04X", crc16(arguments));
}
