# Waters a field. It is wired, so it has no radio.
CPPFLAGS += -DPRODUCT_VALVE -DVALVE_MAX_MINUTES=120
