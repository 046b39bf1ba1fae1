/* steering.h: the lines that are entered during a turn, until each has had its one use.
 *
 *   UNSENT --the core has it--> QUEUED --taken--> gone: the model has it
 *     |  `--Esc--> RETURNED <--withdrawn--'       RETURNED goes back into the draft
 *     `--the turn ends--> LATER                   LATER is read as if typed at the prompt
 *
 * A command, and a line that follows Esc, begin as LATER. */
#ifndef CAIRN_CLI_KEYBOARD_STEERING_H
#define CAIRN_CLI_KEYBOARD_STEERING_H

#include "cli/keyboard/composer.h"
#include "cli/program.h"

#define NOT_SENT "typed, and not sent: "

struct steering {
    struct program *program;
    struct list lines;
    bool is_refused; /* No turn takes a steer until another one runs. */
    bool is_stopped;
};

void steering_add(struct steering *steering, struct slice text);

/* Gives the core the lines that are unsent. Not from a callback. False if there were none. */
bool steering_send(struct steering *steering);

/* Shows an event, except that a line of ours is shown when the model gets it, not when it is
 * queued. Returns whether a line has changed. */
bool steering_publish(struct steering *steering, yyjson_val *logged);

/* The person has stopped the turn, so nothing that they have entered is sent on by itself. */
void steering_stop(struct steering *steering);

/* Keeps the lines that are unsent from this turn. */
void steering_put_off(struct steering *steering);

/* The turn is over. Puts the lines that are returned before the text of `draft`. */
void steering_end(struct steering *steering, struct composer *draft);

/* Takes the first line that was kept for later, into `scratch`. False if there is none. */
bool steering_take_later(struct steering *steering, struct slice *out);

/* Appends a row for each of the last few lines. `later` labels one that this turn does not get. */
void steering_put_rows(const struct steering *steering, struct stream *out, size_t width,
                       const char *later);

/* Says which lines the core never got. */
void steering_close(struct steering *steering);

#endif
