/* termcap.h: the termcap functions that libedit calls, so that it needs neither ncurses nor a
 * database of terminals. Like the rest of the program, they take any terminal but a dumb one for
 * ANSI. */
#ifndef CAIRN_CLI_KEYBOARD_TERMCAP_H
#define CAIRN_CLI_KEYBOARD_TERMCAP_H

int tgetent(char *entry, const char *name);
int tgetflag(const char *name);
int tgetnum(const char *name);
char *tgetstr(const char *name, char **area);
char *tgoto(const char *code, int column, int row);
int tputs(const char *code, int lines, int (*put)(int));

#endif
