#include <stdio.h>
#include <string.h>

#include "board.h"
#include "console.h"
#include "event_log.h"
#include "settings.h"

int main(void)
{
    char line[BOARD_LINE_BYTES];

    settings_reset();
    event_log_add("boot");
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\r\n")] = '\0';
        console_dispatch(line);
        fflush(stdout);
    }
    return 0;
}
