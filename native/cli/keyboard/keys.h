/* keys.h: the keys that a terminal's bytes stand for, however those are split among reads. */
#ifndef CAIRN_CLI_KEYBOARD_KEYS_H
#define CAIRN_CLI_KEYBOARD_KEYS_H

#include "base/buffer.h"

/* Esc is also the first byte of other keys, so it counts only if nothing follows for this long. */
enum { ESCAPE_PATIENCE_MS = 100 };

enum key_kind {
    KEY_UNKNOWN,
    KEY_TEXT, /* One character, typed or pasted. */
    KEY_TAB,
    KEY_ENTER,
    KEY_ESCAPE,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_WORD_LEFT,
    KEY_WORD_RIGHT,
    KEY_HOME,
    KEY_END,
    KEY_BACKSPACE,
    KEY_DELETE,
    KEY_DELETE_OR_LEAVE,
    KEY_DELETE_WORD,
    KEY_DELETE_TO_END,
    KEY_DELETE_ALL,
};

struct key {
    enum key_kind kind;
    struct slice text; /* Valid UTF-8, until more bytes are added. */
};

struct keys {
    struct buffer bytes; /* The owner appends what it reads. */
    size_t used;
    bool is_pasting;
    bool follows_return;
};

/* False if no whole key is left. `is_overdue` says that the rest of a key or a paste will not come.
 */
bool keys_next(struct keys *keys, bool is_overdue, struct key *out);

/* How long to wait for that rest, once keys_next has said false. 0 if none is due. */
uint64_t keys_patience_ms(const struct keys *keys);

#endif
