/* Notes which functions a Cortex-M runs, for `testsieve coverage dump`.
 *
 * Compile the firmware with GCC's -pg, and link it with this file, compiled with -fno-lto.
 * You may copy, change and ship this file without any condition.
 *
 * -DTESTSIEVE_SECTION='".noinit"' keeps the record through a reset. The linker script must place
 * that section in RAM which the start-up code leaves alone and no cache hides from the debugger.
 * -DTESTSIEVE_KILOBYTES=128 is for more code. It takes 12 bytes of RAM for each kilobyte, and must
 * be a power of two. With too few, some functions share a bit, and more tests run.
 */
#include <stdint.h>

#ifndef TESTSIEVE_KILOBYTES
#define TESTSIEVE_KILOBYTES 64
#endif

#define UNRECORDED __attribute__((used, no_instrument_function))
#define IS_SET_UP 0x54536976u

enum { ENTERED_WORDS = TESTSIEVE_KILOBYTES * 2, CALLING_WORDS = TESTSIEVE_KILOBYTES };

_Static_assert((TESTSIEVE_KILOBYTES & (TESTSIEVE_KILOBYTES - 1)) == 0, "give a power of two");

#ifdef TESTSIEVE_SECTION
__attribute__((section(TESTSIEVE_SECTION)))
#endif
volatile struct {
    uint32_t state;
    /* Each dump writes this, and so the next one notices if the record was lost in between. */
    uint32_t mark;
    /* A bit for each 16 bytes of code, set when a function that starts there is entered. */
    uint32_t entered[ENTERED_WORDS];
    /* A bit for each 32 bytes, set by a call from there. It shows a loop that began before. */
    uint32_t calling[CALLING_WORDS];
} testsieve_record;

UNRECORDED static void testsieve_set(volatile uint32_t *words, uint32_t bit)
{
    volatile uint32_t *word = &words[bit / 32];
    uint32_t mask = 1u << bit % 32;
    if (*word & mask)
        return;
#ifdef __ARM_FEATURE_LDREX
    __atomic_fetch_or(word, mask, __ATOMIC_RELAXED);
#else
    uint32_t were_masked;
    __asm volatile("mrs %0, primask\n cpsid i" : "=r"(were_masked));
    *word |= mask;
    __asm volatile("msr primask, %0" : : "r"(were_masked));
#endif
}

UNRECORDED void testsieve_note(uint32_t function, uint32_t caller)
{
    if (testsieve_record.state != IS_SET_UP) {
        volatile uint32_t *word = &testsieve_record.state;
        for (unsigned at = 0; at < sizeof testsieve_record / 4; at++)
            word[at] = 0;
        testsieve_record.state = IS_SET_UP;
    }
    testsieve_set(testsieve_record.entered, function / 16 % (ENTERED_WORDS * 32));
    testsieve_set(testsieve_record.calling, caller / 32 % (CALLING_WORDS * 32));
}

/* -pg starts each function with `push {lr}` and a call of this one. It leaves every register, the
 * flags and the stack as they were before that, so a naked function notices nothing. */
UNRECORDED __attribute__((naked)) void __gnu_mcount_nc(void)
{
    __asm("push {r0-r3, lr}\n"
          "mov r0, ip\n"
          "mrs r1, apsr\n"
          "push {r0, r1}\n"
          "mov r0, lr\n"
          "ldr r1, [sp, #28]\n"
          "bl testsieve_note\n"
          "ldr r0, [sp, #28]\n"
          "mov lr, r0\n"
          "ldr r0, [sp, #24]\n"
          "str r0, [sp, #28]\n"
          "pop {r0, r1}\n"
          "mov ip, r0\n"
          "msr apsr_nzcvq, r1\n"
          "pop {r0-r3}\n"
          "add sp, #4\n"
          "pop {pc}\n");
}
