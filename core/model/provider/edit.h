/* edit.h: writing a provider's object back with a few members changed, and the rest as they came.
 */
#ifndef CAIRN_MODEL_PROVIDER_EDIT_H
#define CAIRN_MODEL_PROVIDER_EDIT_H

#include "base/json.h"

/* Start with `{0}`. Edit a key at most once. */
struct edits {
    size_t count;
    struct edit {
        const char *key;
        struct slice value;
        enum edit_kind { EDIT_JSON, EDIT_TEXT, EDIT_REMOVE } kind;
    } items[6];
};

void edit_json(struct edits *edits, const char *key, struct slice json);
void edit_text(struct edits *edits, const char *key, struct slice escaped_text);
void edit_remove(struct edits *edits, const char *key);

/* Members keep their places, and new ones go last. */
void edits_apply(struct buffer *out, yyjson_val *object, const struct edits *edits);

/* Ends the array that began at `start`, or takes it back if it is empty. */
void edits_end_array(struct buffer *out, size_t start);

#endif
