/* typing.h: the keyboard while a turn runs. What is typed is shown at the bottom of the screen,
 * Enter steers the turn with it, and Esc stops the turn.
 *
 * A conversation holds the terminal until it ends. Any other command listens only where nobody else
 * may want the keys. Every function that takes a `typing` also takes NULL, for no terminal. */
#ifndef CAIRN_CLI_KEYBOARD_TYPING_H
#define CAIRN_CLI_KEYBOARD_TYPING_H

#include "cli/keyboard/steering.h"

struct typing {
    struct program *program;
    struct keys keys;
    struct composer draft;
    struct steering steering;
    /* Set while libedit reads. It is called when the process goes on after Ctrl-Z. */
    void (*redraw_prompt)(struct program *program);

    bool has_prompt; /* It is a conversation. */
    bool hears_turn; /* The keys are ours during this turn, if in the foreground. */
    bool holds_question;
    bool is_set_aside; /* The draft is, by Tab, until the next key. */
    bool is_listening;
    bool has_hung_up;
    uint64_t typed_at; /* On the loop's clock. */
    uv_poll_t *input;
    uv_timer_t *overdue;
    uv_signal_t *stopped;
    uv_signal_t *continued;
    uv_signal_t *resized;
};

/* Gives `program->typing`, which it makes if need be. */
struct typing *typing_open(struct program *program);

/* Says that a prompt follows each turn, so that no key is meant for the shell. */
void typing_begin_conversation(struct program *program);

void typing_begin_turn(struct program *program);

/* Call before each step of the reactor. */
void typing_attend(struct typing *typing);

/* Shows an event of the turn. */
void typing_publish(struct program *program, yyjson_val *logged);

/* The person has stopped the turn. */
void typing_stop(struct typing *typing);

/* Afterwards the draft and the lines that are kept for later are ready for the prompt. */
void typing_end_turn(struct typing *typing);

/* A question may be asked only when the person is not in the middle of typing something else. Call
 * the first, then the second until it gives true or the question is off, and then the third. */
void typing_hold_question(struct typing *typing);
bool typing_wait_for_pause(struct typing *typing);
void typing_release_question(struct typing *typing);

/* Call when libedit has read a line, which leaves the terminal with libedit's modes. */
void typing_take_over(struct typing *typing);

/* Restores the terminal, and shows what was typed and never sent. */
void typing_close(struct typing *typing);

#endif
