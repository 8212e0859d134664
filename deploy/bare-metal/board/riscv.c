/* The instruction counter for QEMU's RISC-V board `virt`. The start-up code is picolibc's. */
#include "board.h"

uint32_t board_instructions(void) {
    uint32_t count;
    __asm__ volatile(".option push\n .option arch, +zicsr\n rdinstret %0\n .option pop" : "=r"(count));
    return count;
}

void board_spin(uint32_t turns) {
    __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(turns));
}
