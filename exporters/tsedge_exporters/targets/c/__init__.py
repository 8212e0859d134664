"""C99 for microcontrollers: one header and one source file, written from the plan."""
