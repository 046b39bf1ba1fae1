#include "cli/keyboard/termcap.h"

#include <stdio.h>

#include "base/slice.h"

/* libedit binds the arrows, Home and End itself, and editor.c the other keys. */
static const struct {
    const char *name;
    char *code;
} codes[] = {
    {"up", "\x1B[A"},   {"UP", "\x1B[%dA"},      /* Cursor up, */
    {"nd", "\x1B[C"},   {"RI", "\x1B[%dC"},      /* right, */
    {"LE", "\x1B[%dD"},                          /* and left. */
    {"IC", "\x1B[%d@"}, {"DC", "\x1B[%dP"},      /* Insert and delete characters. */
    {"ce", "\x1B[K"},   {"cl", "\x1B[H\x1B[2J"}, /* Clear to the end of the line, and the screen. */
};

static bool is_ansi;

/* Without TERM, libedit asks for "dumb". */
int tgetent(char *entry, const char *name)
{
    (void)entry;
    is_ansi = strcmp(name, "dumb") != 0;
    return 1;
}

/* A full line wraps (am), on an ANSI terminal only once another character comes (xn). */
int tgetflag(const char *name)
{
    return strcmp(name, "am") == 0 || (is_ansi && strcmp(name, "xn") == 0);
}

/* libedit asks the kernel for the size. */
int tgetnum(const char *name)
{
    (void)name;
    return -1;
}

char *tgetstr(const char *name, char **area)
{
    (void)area;
    for (size_t i = 0; is_ansi && i < COUNT_OF(codes); i++) {
        if (strcmp(name, codes[i].name) == 0) return codes[i].code;
    }
    return NULL;
}

/* `code` is one of ours. With one parameter, termcap passes that as the row. */
char *tgoto(const char *code, int column, int row)
{
    (void)column;
    static char filled[32];
    snprintf(filled, sizeof filled, code, row);
    return filled;
}

int tputs(const char *code, int lines, int (*put)(int))
{
    (void)lines;
    while (*code != '\0') put(*code++);
    return 0;
}
