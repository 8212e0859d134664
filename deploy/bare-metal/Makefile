# Runs an exported model on a recording, on a chip that QEMU emulates. From any folder:
#
#   make -f deploy/bare-metal/Makefile MODEL=firmware RECORDING=new.csv            decisions and events
#   make -f deploy/bare-metal/Makefile MODEL=firmware RECORDING=new.csv measure    instructions and RAM
#
# CHIP is cortex-m4, cortex-m3 or riscv32. NAME is the export's --name. CFLAGS are added to the compiler's.

here := $(dir $(lastword $(MAKEFILE_LIST)))
include $(here)board/board.mk

# Only the command line sets these. The environment may have them for other ends, as WSL has NAME.
NAME := model
CFLAGS :=

# The shell gets these as variables, so a path may hold spaces and quotes.
export MODEL RECORDING NAME

name_flags = -DEXPORTED_HEADER="\"$$NAME.h\"" -DEXPORTED_NAME="$$NAME" \
	-DEXPORTED_CAPITALS="$$(echo "$$NAME" | tr a-z A-Z)"

.PHONY: run measure
run: program := main.c
measure: program := measure.c

run measure:
	@test -f "$$MODEL/$$NAME.c" || \
		{ echo "there is no $$NAME.c in '$$MODEL'; give the folder as MODEL=, and its --name as NAME=" >&2; exit 1; }
	@test -f "$$RECORDING" || { echo "there is no file '$$RECORDING'; give RECORDING=FILE.csv" >&2; exit 1; }
	@firmware=$$(mktemp) && trap 'rm -f "$$firmware"' EXIT && \
	$(BOARD_CC) $(BOARD_CFLAGS) -Wall -Wextra -pedantic $(CFLAGS) $(name_flags) -iquote "$$MODEL" \
		$(here)$(program) $(here)recording.c "$$MODEL/$$NAME.c" $(BOARD_SOURCES) $(BOARD_LDFLAGS) -o "$$firmware" && \
	$(BOARD_QEMU) -kernel "$$firmware" < /dev/null 3< "$$RECORDING"
