/* tty.h: the modes of the terminal on standard input. `screen` is that terminal's output. */
#ifndef CAIRN_CLI_KEYBOARD_TTY_H
#define CAIRN_CLI_KEYBOARD_TTY_H

#include "cli/screen/terminal.h"

/* Neither holds for a terminal that is not the process's controlling one. */
bool tty_is_foreground(int fd);
bool tty_is_background(int fd);

/* Stops the process until the shell brings it to the foreground. */
void tty_wait_for_foreground(void);

/* From now on keys come one by one without an echo, and a paste comes between two marks. Call it
 * again after anyone else has set the modes. In the background it does nothing. */
void tty_take(struct stream *screen);
bool tty_is_taken(void);

/* Restores what tty_take found. SIGQUIT, SIGABRT and a panic of the screen's heap do that too. */
void tty_give_back(void);

#endif
