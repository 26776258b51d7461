#pragma once

void settings_reset(void);
long settings_get(const char *name);
