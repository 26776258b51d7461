#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A command prints its answer and returns 0, or returns the cause of an error. */
struct command {
    const char *name;
    int least_words;
    const char *(*run)(int count, char **words);
};

/* The linker script collects these into one table. */
#define COMMAND(name, least_words, run) \
    __attribute__((used, section(".commands." #name))) \
    static const struct command command_##name = {#name, least_words, run}

void shell_run(void);

void print(const char *text);
void print_number(int32_t number);
void print_hex(uint32_t number, int digits);
bool parse_number(const char *text, int32_t *number);
int parse_hex(const char *text, uint8_t *bytes, int room);
