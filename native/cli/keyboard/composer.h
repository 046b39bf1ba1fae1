/* composer.h: editing the draft, the message that is typed during a turn. libedit cannot, since it
 * waits for its keys and must own the cursor. */
#ifndef CAIRN_CLI_KEYBOARD_COMPOSER_H
#define CAIRN_CLI_KEYBOARD_COMPOSER_H

#include "cli/keyboard/keys.h"
#include "cli/screen/terminal.h"

struct composer {
    struct buffer text; /* Valid UTF-8. */
    size_t cursor;      /* In bytes. */
};

void composer_insert(struct composer *draft, size_t at, struct slice text);
void composer_clear(struct composer *draft);

/* Ignores a key that neither edits nor moves. */
void composer_edit(struct composer *draft, struct key key);

/* Appends some rows around the cursor, each at most `width` wide and with a line end. */
void composer_put_rows(const struct composer *draft, struct stream *out, size_t width,
                       size_t most_rows);

#endif
