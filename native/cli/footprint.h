/* footprint.h: sparing libcurl's libraries work that the program has no use for, and that would
 * add a sixth to its memory. It affects the whole process, so libcairn does none of this. */
#ifndef CAIRN_CLI_FOOTPRINT_H
#define CAIRN_CLI_FOOTPRINT_H

/* Call before libcurl is loaded. */
void footprint_reduce(void);

/* Exits without their destructors, which page in code only to free memory. */
_Noreturn void footprint_exit(int status);

#endif
