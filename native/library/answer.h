/* answer.h: what a tool says about a call, and how that is put to the core. */
#ifndef CAIRN_LIBRARY_ANSWER_H
#define CAIRN_LIBRARY_ANSWER_H

#include "base/json.h"

enum note_kind { NOTE_TEXT, NOTE_JSON, NOTE_FAILURE, NOTE_SUSPENSION, NOTE_FILE, NOTE_PROGRESS };

/* It is one block from malloc, since any thread may make it. */
struct note {
    struct note *next;
    enum note_kind kind;
    uint64_t timeout_ms;    /* Of a suspension. */
    struct slice mime_type; /* These two of a file. */
    struct slice name;
    struct slice bytes;
};

/* A copy of `note` and of what it points to. NULL if memory ran out. */
struct note *note_copy(struct note note);

/* Frees a list. Takes NULL. */
void notes_free(struct note *note);

/* The whole answer to a `tool_call`, with `secrets` redacted. */
struct slice answer_write(struct arena *arena, struct slice secrets, const struct note *answer,
                          const struct note *files);

#endif
