# Waters a field. It talks over a wire, so it has no radio.
MODULES += battery
CPPFLAGS += -DPRODUCT_VALVE -DVALVE_MAX_MINUTES=120
