/* context.h: what a session's next request carries, as a fold over its `message.*`,
 * `context.rewritten` and `input.withdrawn` records.
 *
 * X1. Between rewrites it changes only after its last reply, so every request begins with the bytes
 *     of the one before: prompt caches hit, and signed thinking stays valid.
 * X2. Loading it copies bytes and parses no message. A reply is stored in its provider's format.
 *     Other messages are stored as escaped parts, which every provider splices into its own.
 * X3. Results stand in the order of their calls, whatever order they came in (M1).
 * X4. A rewrite that keeps most of what a load reads names those messages, in `message.kept`, and
 *     loads go on beginning where they did. Any other stores its whole context, and they begin
 * there.
 */
#ifndef CAIRN_MODEL_CONTEXT_CONTEXT_H
#define CAIRN_MODEL_CONTEXT_CONTEXT_H

#include "journal/record.h"
#include "model/context/content.h"
#include "model/provider/provider.h"

/* How much room something takes in a request. The tokens are a guess, meant to be high. */
struct bulk {
    uint64_t tokens;
    uint64_t bytes;
};

enum { BYTES_PER_TOKEN = 3 };

struct bulk message_bulk(const struct message *message);

/* Start one as `(struct context){.arena.heap = heap}`. */
struct context {
    struct arena arena;
    struct message *messages;
    size_t count;
    size_t capacity;
    const struct provider *provider; /* Whose format its replies are in. NULL if it has none. */
    uint64_t bound_to; /* The fingerprint of the prefix that its reasoning needs, or 0. */
    struct bulk bulk;
    uint64_t tokens;        /* As the provider counted them at the last reply, and guessed since. */
    uint64_t counted_input; /* Its count of the whole request for that reply, or 0, */
    uint64_t counted_prefix; /* and the fingerprint of the prefix in it. */
    uint64_t settings;       /* The checksum of its last `request.settings`, or 0. */

    /* X4 */
    uint64_t added_bytes; /* Since it was last empty. */
    struct earlier {
        struct message *messages; /* As they were before the last rewrite. */
        size_t count;
        size_t next; /* The first that may still be kept. */
        const struct provider *provider;
    } earlier;
};

void context_apply(struct context *context, struct arena *scratch, const struct record *record);

/* What `settings` is once it has taken that record. */
uint64_t context_settings_of(const struct record *record);

/* Copies the message. */
void context_add(struct context *context, const struct message *message);

/* Leaves it empty and usable. */
void context_clear(struct context *context);

/* For `id_taken` of struct request. */
bool context_has_call(const void *context, struct slice id);

/* The index of the first message after the last reply. No provider has accepted these yet. */
size_t context_unproven(const struct context *context);

/* How many of the last `inputs` messages are a user's. */
size_t context_trailing_inputs(const struct context *context, uint64_t inputs);

/* What a reply sets in its context: the members of those names. 0 for what is not known. */
struct reply_notes {
    uint64_t bound_to, tokens, counted_input, counted_prefix;
};

/* The records that add a message. Their caller sets `session` and `request_id`. */
struct record context_user_record(struct arena *arena, struct content content);
struct record context_reply_record(struct arena *arena, const struct provider *provider,
                                   struct slice stored, struct reply_notes known);
struct record context_result_record(struct arena *arena, struct slice answers, bool failed,
                                    struct content content);

/* Says which call a result answers: `id` and `kind` of struct reply_call, and its place. */
struct slice context_answers(struct arena *arena, struct slice id, struct slice kind, size_t index);

/* The record that would add `message`, a member of a rewritten context. */
struct record context_record_of(struct arena *arena, const struct context *context,
                                const struct message *message);

/* The record that takes back the last `inputs` user messages, and with `results` also the text of
 * the results before them. */
struct record context_withdrawal(struct arena *arena, uint64_t inputs, bool results);

#endif
