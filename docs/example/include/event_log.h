#pragma once

void event_log_add(const char *event);
