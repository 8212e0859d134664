/* Counts what emx-onnx-cgen's code takes for one window. Prints the instructions, the stack, and the outputs. */
#include <stdio.h>

#include "board.h"

#define CLASSES 6

extern const float window[]; /* (channels, time) */
void whole_window(const float *window, float *probabilities);

int main(void) {
    static float probabilities[CLASSES];
    board_check_counter();
    board_paint_stack();
    const uint32_t before = board_instructions();
    whole_window(window, probabilities);
    const uint32_t instructions = board_instructions() - before;
    const size_t stack_bytes = board_stack_used();

    printf("%lu %lu", (unsigned long)instructions, (unsigned long)stack_bytes);
    for (int at = 0; at < CLASSES; at++) printf(" %.6f", (double)probabilities[at]);
    return 0;
}
