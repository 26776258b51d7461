# Reports the soil temperature.
MODULES += radio
CPPFLAGS += -DPRODUCT_SENSOR -DRADIO_MAX_DBM=14
