#include "board.h"
#include "shell.h"

void print(const char *text)
{
    while (*text)
        uart_write(*text++);
}

void print_number(int32_t number)
{
    char digits[10];
    int count = 0;
    uint32_t rest = number < 0 ? -(uint32_t)number : (uint32_t)number;
    if (number < 0)
        uart_write('-');
    do {
        digits[count++] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    while (count)
        uart_write(digits[--count]);
}

void print_hex(uint32_t number, int digits)
{
    while (digits--)
        uart_write("0123456789abcdef"[number >> 4 * digits & 15]);
}

bool parse_number(const char *text, int32_t *number)
{
    bool is_negative = *text == '-';
    text += is_negative;
    *number = 0;
    do {
        if (*text < '0' || *text > '9' || *number > 9999999)
            return false;
        *number = *number * 10 + (*text - '0');
    } while (*++text);
    if (is_negative)
        *number = -*number;
    return true;
}

static int hex_digit(char character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

int parse_hex(const char *text, uint8_t *bytes, int room)
{
    int count = 0;
    for (; *text; text += 2) {
        int high = hex_digit(text[0]), low = hex_digit(text[1]);
        if (high < 0 || low < 0 || count == room)
            return -1;
        bytes[count++] = (uint8_t)(high << 4 | low);
    }
    return count;
}
