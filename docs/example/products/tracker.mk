# Worn by livestock; reports an animal that leaves its field.
MODULES += battery radio
CPPFLAGS += -DPRODUCT_TRACKER -DRADIO_MAX_DBM=20
