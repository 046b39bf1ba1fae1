/* editor.h: reading lines from the terminal, with libedit. */
#ifndef CAIRN_CLI_KEYBOARD_EDITOR_H
#define CAIRN_CLI_KEYBOARD_EDITOR_H

#include "cli/program.h"

enum typed { TYPED_LINE, TYPED_INTERRUPT, TYPED_END, TYPED_WITHDRAWN };

/* Whether there is a person to ask. */
bool editor_available(const struct program *program);

/* Reads a message, which may have several lines, and adds it to the history. A line that was
 * entered during a turn and not used comes first, and one that was begun then is there to be
 * finished. */
enum typed editor_read_message(struct program *program, struct slice *out);

/* Begins the next message with a short `text`, unless the person has typed ahead. A command that is
 * typed at once replaces it. */
void editor_offer(struct program *program, struct slice text);

struct question {
    const char *text; /* The answer goes on its last line. */
    /* Asked when the session has changed. False withdraws the question. */
    bool (*stands)(struct program *program, struct slice id);
    struct slice id;
};

/* Waits until the person has finished what they are typing, so that none of it answers. Esc is like
 * Ctrl-C. */
enum typed editor_read_answer(struct program *program, const struct question *question,
                              struct slice *out);

/* Takes NULL. */
void editor_close(struct editor *editor);

#endif
