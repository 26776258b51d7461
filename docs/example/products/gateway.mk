# Mains-powered; forwards the other nodes' frames.
MODULES += radio
CPPFLAGS += -DPRODUCT_GATEWAY -DRADIO_MAX_DBM=27
CFLAGS += -O2
