/* The last few events, for the service technician. */
#include <string.h>

#include "limits_of_pump.h"
#include "shell.h"

static char entries[LOG_ENTRIES][8];
static int written;

static const char *note(int count, char **words)
{
    if (count > 1 || strlen(words[0]) >= sizeof *entries)
        return "give one short word";
    strcpy(entries[written++ % LOG_ENTRIES], words[0]);
    print_number(written);
    return 0;
}
COMMAND(note, 1, note);

static const char *journal(int count, char **words)
{
    (void)count, (void)words;
    int first = written > LOG_ENTRIES ? written - LOG_ENTRIES : 0;
    if (first) {
        print_number(first);
        print(" lost,");
    }
    for (int at = first; at < written; at++) {
        print(entries[at % LOG_ENTRIES]);
        print(at + 1 < written ? "," : "");
    }
    print(written ? "" : "empty");
    return 0;
}
COMMAND(journal, 0, journal);
