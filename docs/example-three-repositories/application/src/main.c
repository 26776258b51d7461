#include <stdio.h>

extern const char product[], supply[];

int main(void)
{
    printf("product=%s\nsupply=%s\nversion=1\n", product, supply);
    return 0;
}
