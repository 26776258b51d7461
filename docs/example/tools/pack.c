/* A host tool: prints the console commands that install its argument as an update. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CHUNK_BYTES 4

/* CRC-16/CCITT-FALSE, a byte at a time. */
static uint16_t checksum(const char *text)
{
    uint16_t crc = 0xFFFF;

    for (size_t at = 0; text[at]; at++) {
        uint8_t top = (crc >> 8) ^ (uint8_t)text[at];
        top ^= top >> 4;
        crc = (crc << 8) ^ (top << 12) ^ (top << 5) ^ top;
    }
    return crc;
}

int main(int count, char **arguments)
{
    if (count != 2) {
        fputs("usage: pack IMAGE\n", stderr);
        return 2;
    }
    const char *image = arguments[1];
    size_t size = strlen(image);

    printf("begin %zu\n", size);
    for (size_t at = 0; at < size; at += CHUNK_BYTES)
        printf("chunk %.*s\n", CHUNK_BYTES, image + at);
    printf("install %04X\n", checksum(image));
    return 0;
}
