/* call.h: making what a model wrote into a call that can be stored, answered and sent back. */
#ifndef CAIRN_MODEL_PROVIDER_CALL_H
#define CAIRN_MODEL_PROVIDER_CALL_H

#include "base/json.h"
#include "model/provider/reply.h"

/* Sets `input` to `value`, or marks the call malformed unless that is an object within `nesting`.
 */
void call_set_input(struct reply_call *call, struct arena *arena, yyjson_val *value,
                    size_t nesting);

/* A name that providers take back, whatever the model wrote. Needs no escape. */
struct slice call_stored_name(struct arena *arena, struct slice name);

/* Whether `id` is 1 to `longest` letters, digits, `_`, `-` and bytes of `also`. */
bool call_id_fits(struct slice id, size_t longest, const char *also);

/* Gathers a struct plain_reply. */
struct plain_builder {
    struct arena *arena;
    struct buffer text;
    struct buffer calls;
};

struct plain_builder plain_begin(struct arena *arena);
void plain_add_call(struct plain_builder *plain, struct slice id, struct slice name,
                    yyjson_val *input);
struct plain_reply plain_end(const struct plain_builder *plain);

#endif
