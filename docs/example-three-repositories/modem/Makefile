# make PRODUCT=gateway builds out/gateway/modem.elf.

PRODUCT ?= gateway
OUT := out/$(PRODUCT)

$(OUT)/modem.elf: $(OUT)/main.o $(OUT)/$(PRODUCT).o
	$(CC) -o $@ $^

$(OUT)/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(CC) -Os -Wall -MD -MP -c -o $@ $<

-include $(wildcard $(OUT)/*.d)
