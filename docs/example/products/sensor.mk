# Reports the soil temperature.
MODULES += battery radio
CPPFLAGS += -DPRODUCT_SENSOR -DRADIO_MAX_DBM=14
