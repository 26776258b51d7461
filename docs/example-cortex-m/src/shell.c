#include <string.h>

#include "board.h"
#include "shell.h"

enum { MOST_WORDS = 10 };

extern const struct command commands_start[], commands_end[];

static int read_words(char *line, int room, char **words)
{
    int count = 0, length = 0;
    for (char next = uart_read(); next != '\n' && next != '\r'; next = uart_read()) {
        bool starts_word = next != ' ' && (length == 0 || !line[length - 1]);
        if (starts_word && count < MOST_WORDS)
            words[count++] = &line[length];
        if (length < room - 1)
            line[length++] = next == ' ' ? 0 : next;
    }
    line[length] = 0;
    return count;
}

static const char *execute(int count, char **words)
{
    for (const struct command *command = commands_start; command < commands_end; command++) {
        if (!strcmp(command->name, words[0]))
            return count > command->least_words ? command->run(count - 1, words + 1) : "too few words";
    }
    return "unknown command";
}

void shell_run(void)
{
    for (;;) {
        char line[96], *words[MOST_WORDS];
        int count = read_words(line, sizeof line, words);
        if (!count)
            continue;
        print("= ");
        const char *error = execute(count, words);
        if (error) {
            print("error: ");
            print(error);
        }
        print(";\n");
    }
}
