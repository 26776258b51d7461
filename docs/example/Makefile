# make PRODUCT=gateway builds out/gateway/fw.elf.
# With INSTRUMENTED=1 it builds out/gateway-instrumented/fw.elf, which counts the code that it executes.

PRODUCT ?= gateway
PYTHON ?= python3
OUT := out/$(PRODUCT)

ifdef INSTRUMENTED
OUT := $(OUT)-instrumented
INSTRUMENT := -O0 --coverage
endif

# A header in the product's own folder wins over the shared one of the same name.
CPPFLAGS += -Isrc/$(PRODUCT) -Iinclude -I$(OUT) -DPRODUCT_NAME='"$(PRODUCT)"'
CFLAGS += -std=c11 -Os -g -Wall -Wextra -ffunction-sections -fdata-sections
LDFLAGS += -Wl,--gc-sections -Wl,-T,link/commands.ld
MODULES := core $(PRODUCT)

include products/$(PRODUCT).mk

BUILD_FILES := Makefile products/$(PRODUCT).mk
SOURCES := $(sort $(wildcard $(MODULES:%=src/%/*.c)))
OBJECTS := $(SOURCES:src/%.c=$(OUT)/%.o)

$(OUT)/fw.elf: $(OBJECTS) link/commands.ld
	$(CC) $(LDFLAGS) $(INSTRUMENT) -o $@ $(OBJECTS)

$(OUT)/%.o: src/%.c $(BUILD_FILES) | $(OUT)/settings_table.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(INSTRUMENT) $(STAMP) -MD -MP -c -o $@ $<

$(OUT)/settings_table.h: tools/generate_settings.py config/settings.csv
	@mkdir -p $(@D)
	$(PYTHON) tools/generate_settings.py config/settings.csv $@

# Every build gets a new stamp, so no two images are equal byte for byte.
$(OUT)/core/stamp.o: STAMP = -DBUILD_STAMP='"$(shell date -u +%Y%m%dT%H%M%S.%NZ)"'
$(OUT)/core/stamp.o: FORCE

# The compiler does not list .incbin data among an object's dependencies.
$(OUT)/core/identity.o: data/banner.txt

clean:
	rm -rf $(OUT)

.PHONY: clean FORCE
.DELETE_ON_ERROR:

-include $(OBJECTS:.o=.d)
