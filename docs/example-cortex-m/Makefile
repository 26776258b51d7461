# make builds out/pump/fw.elf, with link-time optimisation if LTO=1.
# With RECORD=1 it builds out/pump-recording/fw.elf, which notes each function that it enters.

CC := arm-none-eabi-gcc
OUT := out/pump
CPPFLAGS += -Iinclude -DBAUD_RATE=115200
CFLAGS += -mcpu=cortex-m3 -mthumb -std=c11 -Os -g -Wall -Wextra -ffunction-sections -fdata-sections
LDFLAGS += -nostartfiles --specs=nano.specs -Wl,--gc-sections -Wl,-T,board/memory.ld
SOURCES := $(sort $(wildcard src/*.c))
OBJECTS = $(SOURCES:src/%.c=$(OUT)/%.o)

ifdef LTO
CFLAGS += -flto
LDFLAGS += -Wl,--emit-relocs
endif

ifdef RECORD
OUT := out/pump-recording
RECORDING := -pg
RECORDER := $(OUT)/testsieve_record.o
endif

$(OUT)/fw.elf: $(OBJECTS) $(RECORDER) board/memory.ld
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(RECORDER)

$(OUT)/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(RECORDING) -MD -MP -c -o $@ $<

$(OUT)/testsieve_record.o:
	@mkdir -p $(@D)
	testsieve coverage recorder > $(@:.o=.c)
	$(CC) $(CFLAGS) -fno-lto -DTESTSIEVE_SECTION='".noinit"' -c -o $@ $(@:.o=.c)

clean:
	rm -rf $(OUT)

.PHONY: clean
.DELETE_ON_ERROR:

-include $(OBJECTS:.o=.d)
