#include <stdio.h>

extern const int max_dbm;

int main(void)
{
    printf("band=868\npower=%d\nversion=1\n", max_dbm);
    return 0;
}
