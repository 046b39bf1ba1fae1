/* message.h: a conversation as providers see it.
 *
 * Every slice here is ready to be copied into a request: text is escaped, and a reply is the
 * provider's own JSON. Writing a request parses nothing.
 *
 * M1. A reply with calls is followed directly by one result for each, in the order of the calls.
 * M2. Content has at least one part, and no text part is blank.
 * M3. User messages may follow each other, or results. Replies follow each other only after a
 *     pause. The first message is a user's. */
#ifndef CAIRN_MODEL_PROVIDER_MESSAGE_H
#define CAIRN_MODEL_PROVIDER_MESSAGE_H

#include "base/slice.h"

#define PDF_TYPE "application/pdf"

/* Text, or media: an image or a PDF. */
struct part {
    struct slice data;       /* Escaped text, or base64. */
    struct slice media_type; /* Empty for text. */
    struct slice name;       /* Of a PDF. Escaped. */
    uint64_t pages;          /* Of a PDF, and 0 for all else. A guess. */
};

static inline bool part_is_media(const struct part *part)
{
    return part->media_type.len > 0;
}

static inline bool part_is_pdf(const struct part *part)
{
    return part->pages > 0;
}

enum role { ROLE_USER, ROLE_REPLY, ROLE_RESULT };

struct message {
    enum role role;

    /* ROLE_USER and ROLE_RESULT */
    const struct part *parts;
    size_t part_count;

    /* ROLE_REPLY: `stored` of struct reply. */
    struct slice stored;

    /* ROLE_RESULT: `id`, `kind` and the place in its reply of the struct reply_call it answers. */
    struct slice call_id;
    struct slice call_kind;
    size_t call_index;
    bool failed;

    /* In a rewritten context: from 1, the place of the message that it repeats, or 0 if it is new.
     */
    size_t origin;
};

#endif
