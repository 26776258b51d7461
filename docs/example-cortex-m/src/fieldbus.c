/* Modbus frames for the farm's controller, and their framing on the radio link. */
#include "limits_of_pump.h"
#include "shell.h"

enum { OWN_ADDRESS = 17, READ_REGISTER = 3 };

static uint16_t checksum(const uint8_t *bytes, int count)
{
    uint16_t crc = 0xffff;
    while (count--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xa001 : crc >> 1;
    }
    return crc;
}

static const char *crc(int count, char **words)
{
    uint8_t bytes[MOST_FRAME_BYTES];
    int length = parse_hex(words[0], bytes, sizeof bytes);
    if (count > 1 || length < 0)
        return "give bytes in hex";
    print_hex(checksum(bytes, length), 4);
    return 0;
}
COMMAND(crc, 1, crc);

static const char *request(int count, char **words)
{
    uint8_t frame[MOST_FRAME_BYTES];
    if (count > 1 || parse_hex(words[0], frame, sizeof frame) != 8 || checksum(frame, 8))
        return "damaged frame";
    if (frame[0] != OWN_ADDRESS)
        return "for another device";
    if (frame[1] != READ_REGISTER)
        return "unknown function";
    print("read ");
    print_number(frame[4] << 8 | frame[5]);
    print(" from ");
    print_number(frame[2] << 8 | frame[3]);
    return 0;
}
COMMAND(request, 1, request);

/* Each zero becomes the distance to the next, so that a zero can end the frame. */
static const char *stuff(int count, char **words)
{
    uint8_t frame[MOST_FRAME_BYTES + 1];
    int length = parse_hex(words[0], frame + 1, MOST_FRAME_BYTES), zero = 0;
    if (count > 1 || length < 0)
        return "give a frame in hex";
    for (int at = 1; at <= length + 1; at++) {
        if (at > length || !frame[at]) {
            frame[zero] = (uint8_t)(at - zero);
            zero = at;
        }
    }
    for (int at = 0; at <= length; at++)
        print_hex(frame[at], 2);
    print("00");
    return 0;
}
COMMAND(stuff, 1, stuff);
