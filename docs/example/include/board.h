/* What most boards have. A product may bring a board.h of its own. */
#pragma once

#define BOARD_LINE_BYTES 128
#define BOARD_LOG_ENTRIES 8
