/* decoder.h: from a stream's events to a struct reply.
 *
 * A provider's `read_event` sorts events into blocks. However the stream ends, its `assemble` then
 * judges each block once, so that a cut, a cancel and a clean end all follow the same rules.
 *
 * DE1. `kept` grows with everything the model produces and with nothing else. It is both the
 * measure of progress and what `reply_bytes` limits. DE2. Once `ended`, events change nothing. */
#ifndef CAIRN_MODEL_PROVIDER_STREAM_DECODER_H
#define CAIRN_MODEL_PROVIDER_STREAM_DECODER_H

#include "bridge/bridge.h"
#include "model/provider/provider.h"
#include "model/provider/stream/delta_template.h"
#include "model/provider/stream/text_stream.h"

enum block_kind { BLOCK_OTHER, BLOCK_TEXT, BLOCK_REASONING, BLOCK_CALL };

/* How far some JSON has been read, and where that left it. */
struct brackets {
    size_t read;
    size_t depth;
    bool in_string;
    bool after_backslash;
    bool closed;
};

/* A content block, an output item, or a call or reasoning detail of Chat. */
struct block {
    enum block_kind kind;
    uint64_t index;          /* The provider's number for it. */
    bool closed;             /* Its last event has come. */
    struct slice json;       /* The object that the provider sent for it, if any. */
    struct text_stream body; /* Its text, thinking or input. */
    struct buffer extra;     /* What else was streamed for it, as JSON. */
    struct slice id;         /* Not escaped. */
    struct slice name;       /* Not escaped. */
    struct slice signature;  /* Escaped. */

    struct brackets brackets; /* Chat: of a call's `body`. */
};

struct decoder {
    struct bridge *bridge;
    const struct request *request;
    const struct buffer *head; /* Of the response, as JSON, once it has come. */
    struct arena arena;        /* Lasts as long as the reply. */
    struct arena scratch;      /* Emptied for each event. */

    struct block *blocks;
    size_t block_count;
    struct text_stream text; /* All of the answer. */
    struct text_stream reasoning;
    struct text_stream refusal;
    uint64_t kept; /* DE1 */

    bool began;   /* An event has come. */
    bool may_end; /* The reply is whole if the stream ends now. */
    bool ended;
    bool aborted;
    bool altered;              /* `stored` is not quite what the server sent. */
    const char *reasoning_key; /* Chat: the name under which reasoning came. */
    struct slice response_id;  /* Responses: set if the server remembers this reply. Escaped. */
    bool server_stores;        /* Responses: it can find an item by its id. */
    bool has_failed;           /* Responses: it has said so, but not why. */
    bool lost_thread;          /* Responses: only a new socket can take the request. */

    struct reply reply;
    struct buffer stored;
    struct reply_call *calls;
    struct buffer notices;
    struct buffer citations; /* Chat: JSON objects, with commas between. */

    /* Of the latest event that was parsed. */
    struct slice event;
    struct halves halves;
    struct text_stream *streamed_to;
    const char *streamed_key;
    size_t streamed_count;
    bool repeatable; /* Set by `read_event` if, read again, it would only stream its text again. */
    bool has_template;
    struct delta_template template;
};

void decoder_init(struct decoder *decoder, struct bridge *bridge, const struct request *request,
                  const struct buffer *head);
void decoder_free(struct decoder *decoder);

/* Takes the data of one event, or one frame. */
void decoder_read(struct decoder *decoder, struct slice event);

/* The stream is over. Fails unless the reply is whole. */
void decoder_close(struct decoder *decoder);

/* Ends the reply with what is worth keeping of it, even if it had ended already. */
void decoder_abort(struct decoder *decoder);

/* The rest is for providers. */

/* Adds a block, and moves the others. NULL if there are too many, which fails the reply. */
struct block *decoder_open(struct decoder *decoder, enum block_kind kind, uint64_t index);

/* The latest block with this index, or NULL. */
struct block *decoder_find(struct decoder *decoder, uint64_t index);

/* Adds the string under `key` to `stream`. Returns whether there was any text. */
bool decoder_stream(struct decoder *decoder, struct text_stream *stream, yyjson_val *object,
                    const char *key);

/* Copies that last as long as the reply. */
struct slice decoder_keep(struct decoder *decoder, struct slice bytes);
struct slice decoder_keep_json(struct decoder *decoder, yyjson_val *value);

/* Ends the reply with the outcome that is set, and assembles it. */
void decoder_finish(struct decoder *decoder);

/* `failure.message` must last as long as the reply. */
void decoder_fail(struct decoder *decoder, struct failure failure);

/* Fails with an error that came inside the stream. */
void decoder_fail_with(struct decoder *decoder, yyjson_val *body);

/* Whether `assemble` may keep calls. */
bool decoder_takes_calls(const struct decoder *decoder);

/* Adds `call` to the reply, under a new id if its own is taken or is not `acceptable`. */
const struct reply_call *decoder_add_call(struct decoder *decoder, struct reply_call call,
                                          bool acceptable);

/* For `assemble`: adds to the reply's notices. */
void decoder_add_notice(struct decoder *decoder, struct reply_notice notice);

/* The same for each member of a list of citations. */
void decoder_add_citations(struct decoder *decoder, yyjson_val *citations);

/* Decodes escaped text into the scratch arena. */
struct slice decoder_unescape(struct decoder *decoder, struct slice text);

#endif
