# How to build and run a program for an emulated chip. Set CHIP, include this file, and then:
#
#   $(BOARD_CC) $(BOARD_CFLAGS) YOUR_SOURCES $(BOARD_SOURCES) $(BOARD_LDFLAGS) -o firmware.elf
#   $(BOARD_QEMU) -kernel firmware.elf < /dev/null
#
# The program's stdio reaches the host's console and files by semihosting, and QEMU exits with main's status.

BOARD := $(dir $(lastword $(MAKEFILE_LIST)))
CHIP ?= cortex-m4

ifeq ($(CHIP),cortex-m4)
family := cortex-m
chip_flags := -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
machine := qemu-system-arm -M mps2-an386
else ifeq ($(CHIP),cortex-m3)
family := cortex-m
chip_flags := -mcpu=cortex-m3 -mthumb -mfloat-abi=soft
machine := qemu-system-arm -M mps2-an385
else ifeq ($(CHIP),riscv32)
family := riscv
chip_flags := -march=rv32imac -mabi=ilp32
machine := qemu-system-riscv32 -M virt -bios none
else
$(error CHIP must be cortex-m4, cortex-m3 or riscv32, not '$(CHIP)')
endif

ifeq ($(family),cortex-m)
BOARD_CC := arm-none-eabi-gcc --specs=nano.specs
link_flags := --specs=rdimon.specs -nostartfiles -u _printf_float
else
BOARD_CC := riscv64-unknown-elf-gcc --specs=picolibc.specs
link_flags := --oslib=semihost --crt0=semihost
endif

BOARD_CFLAGS := $(chip_flags) -O2 -ffunction-sections -fdata-sections -I $(BOARD)
BOARD_SOURCES := $(BOARD)$(family).c $(BOARD)board.c
BOARD_LDFLAGS := $(link_flags) -T $(BOARD)$(family).ld -Wl,--gc-sections -lm

# With -icount shift=0, each instruction takes one nanosecond of the emulated time.
# QEMU warns that an MPS2 board's Ethernet chip has no peer, which is as it should be.
BOARD_QEMU := $(machine) -icount shift=0 -nodefaults -nic none -display none \
	-chardev stdio,id=console -semihosting-config enable=on,chardev=console
