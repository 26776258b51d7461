/* What most boards have. A product may bring a board.h of its own. */
#pragma once

#define BOARD_LINE_BYTES 128
#define BOARD_LOG_ENTRIES 8
#define BOARD_SLOT_BYTES 64
#define BOARD_LOW_BATTERY_PERCENT 15
