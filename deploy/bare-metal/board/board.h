/* Measuring on a chip that QEMU emulates. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* The instructions so far, modulo 2^32: subtract two readings. They are not cycles. A Cortex-M counts in forties. */
uint32_t board_instructions(void);

/* Ends the program with an error unless the counter is right on a loop of known length. */
void board_check_counter(void);

/* Fills the free stack with a pattern. */
void board_paint_stack(void);

/* The most stack, in bytes, that the caller's calls have used since it painted the stack. */
size_t board_stack_used(void);

/* For board.c, from each family of chips. */
void board_spin(uint32_t turns); /* a loop of two instructions */
extern uint32_t board_stack_bottom[]; /* from the linker script */

#endif
