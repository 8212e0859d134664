/* Start-up code and the instruction counter for Arm's MPS2 boards, with newlib. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)

#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004) /* counts down */
#define TIMER_RELOAD REGISTER(0x40000008)
#define TIMER_ENABLE 1u
#define INSTRUCTIONS_PER_TICK 40u /* the timer runs at 25 MHz, and an instruction takes 1 ns */

/* From the linker script. */
extern char data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);
void initialise_monitor_handles(void); /* newlib's: opens the host's console */
void reset_handler(void);

void reset_handler(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));

    TIMER_RELOAD = UINT32_MAX;
    TIMER_VALUE = UINT32_MAX;
    TIMER_CONTROL = TIMER_ENABLE;

    initialise_monitor_handles();
    exit(main());
}

static void fault_handler(void) {
    fputs("the processor stopped with a fault\n", stderr);
    _Exit(EXIT_FAILURE);
}

/* No other exception is enabled, so every fault arrives as a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
    char *stack_top;
    void (*reset)(void);
    void (*non_maskable_interrupt)(void);
    void (*hard_fault)(void);
} vectors = {stack_top, reset_handler, fault_handler, fault_handler};

uint32_t board_instructions(void) {
    return (UINT32_MAX - TIMER_VALUE) * INSTRUCTIONS_PER_TICK;
}

void board_spin(uint32_t turns) {
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
}
