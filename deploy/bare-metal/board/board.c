#include "board.h"

#include <stdio.h>
#include <stdlib.h>

#define SPIN_TURNS 500000
#define SPIN_INSTRUCTIONS (2 * SPIN_TURNS)
#define COUNTER_TOLERANCE 80 /* for the calls around the loop, and the counter's steps */

#define PAINT 0xA5C3E17Bu

static uint32_t *painted_top;

void board_check_counter(void) {
    const uint32_t before = board_instructions();
    board_spin(SPIN_TURNS);
    const uint32_t counted = board_instructions() - before;
    if (labs((long)counted - SPIN_INSTRUCTIONS) > COUNTER_TOLERANCE) {
        fprintf(stderr, "%d instructions were counted as %lu; run QEMU with -icount shift=0\n", SPIN_INSTRUCTIONS,
                (unsigned long)counted);
        exit(EXIT_FAILURE);
    }
}

/* GCC's canonical frame address is the stack pointer of a function's caller. */
__attribute__((noinline)) static uint32_t *stack_pointer(void) {
    return __builtin_dwarf_cfa();
}

/* This function's own frame stays unpainted, so a use of less than that frame is reported as its size. */
void board_paint_stack(void) {
    painted_top = __builtin_dwarf_cfa();
    const uint32_t *own_frame = stack_pointer();
    for (volatile uint32_t *word = board_stack_bottom; word < own_frame; word++) *word = PAINT;
}

size_t board_stack_used(void) {
    const volatile uint32_t *word = board_stack_bottom;
    while (word < painted_top && *word == PAINT) word++;
    return (size_t)(painted_top - word) * sizeof *word;
}
