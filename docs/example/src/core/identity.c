#include <string.h>

#include "console.h"

__asm__(".pushsection .rodata.banner, \"a\"\n"
        ".globl banner\n"
        "banner: .incbin \"data/banner.txt\"\n"
        ".byte 0\n"
        ".popsection");

extern const char banner[], build_stamp[];

COMMAND(banner)
{
    console_ok("%.*s", (int)strcspn(banner, "\r\n"), banner);
}

COMMAND(product)
{
    console_ok("%s", PRODUCT_NAME);
}

COMMAND(built)
{
    console_ok("%s", build_stamp);
}

COMMAND(supply)
{
#ifdef PRODUCT_GATEWAY
    console_ok("mains");
#else
    console_ok("battery");
#endif
}
