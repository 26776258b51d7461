/* An alarm stays on until someone acknowledges it. */
#pragma once

enum alarm { ALARM_TAMPER = 0, ALARM_BATTERY = 1, ALARM_UPDATE = 2 };

void alarm_raise(enum alarm alarm);
