/* The board `virt` has only RAM. Its first part stands in for flash. */
__flash = 0x80000000;
__flash_size = 16M;
__ram = 0x81000000;
__ram_size = 16M;
__stack_size = 1M;

INCLUDE picolibc.ld

board_stack_bottom = __stack - __stack_size;
