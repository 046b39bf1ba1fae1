/* record.h: the unit of the log. Records never change, and all state is a fold over them.
 *
 * R1. A record is stored with marks that say whether it is an event and whether a reader that does
 *     not know its kind may skip it. So an event's `seq` is the same in every release. The names
 *     and what they mean are the stored format (docs/format.md).
 * R2. An event is spliced from its record's `fields` and `payload`. `notes` are the core's own. */
#ifndef CAIRN_JOURNAL_RECORD_H
#define CAIRN_JOURNAL_RECORD_H

#include "base/json.h"

enum record_trait {
    IS_EVENT = 1,
    IS_SYNCED = 2,    /* An effect, an acknowledgement or a result depends on it. */
    IS_CONTEXT = 4,   /* It changes what the model is sent. */
    IS_LIFECYCLE = 8, /* Its event repeats the request id. */
    HAS_TEXT = 16,    /* Its payload is escaped text, not a JSON value. */
    MAY_SKIP = 32,    /* An earlier release, which does not know it, does no harm by ignoring it. */
    STORED_TRAITS = IS_EVENT | IS_CONTEXT | MAY_SKIP,
};

/* Kind, stored name, the event field that holds the payload, traits. */
/* clang-format off */
#define RECORD_KINDS(X)                                                                          \
    X(OPEN,               "open",               NULL,     0)                                     \
    X(SESSION,            "session",            NULL,     0)                                     \
    X(QUEUED,             "queued",             "prompt", IS_EVENT | IS_SYNCED | IS_LIFECYCLE)   \
    X(DUE,                "due",                NULL,     IS_EVENT | IS_LIFECYCLE)               \
    X(RUNNING,            "running",            NULL,     IS_EVENT | IS_LIFECYCLE)               \
    X(RETRYING,           "retrying",           NULL,     IS_EVENT | IS_SYNCED | IS_LIFECYCLE)   \
    X(INSTRUCTED,         "instructed",         NULL,     HAS_TEXT)                              \
    X(TRACED,             "traced",             NULL,     MAY_SKIP)                              \
    X(CLAIMED,            "claimed",            NULL,     0)                                     \
    X(PARKED,             "parked",             NULL,     0)                                     \
    X(FAILING,            "failing",            NULL,     0)                                     \
    X(CANCEL_REQUESTED,   "cancel.requested",   NULL,     IS_EVENT | IS_SYNCED)                  \
    X(RESULT,             "result",             "message",                                       \
                                               IS_EVENT | IS_SYNCED | IS_LIFECYCLE | HAS_TEXT)   \
    X(TEXT_DELTA,         "assistant.delta",    "text",   IS_EVENT | HAS_TEXT)                   \
    X(REASONING_DELTA,    "reasoning.delta",    "text",   IS_EVENT | HAS_TEXT)                   \
    X(RETRACTED,          "attempt.retracted",  NULL,     IS_EVENT)                              \
    X(TEXT,               "assistant.message",  "text",   IS_EVENT | HAS_TEXT)                   \
    X(USAGE,              "usage",              NULL,     IS_EVENT)                              \
    X(ADAPTED,            "request.adapted",    NULL,     IS_EVENT)                              \
    X(SWITCHED,           "model.switched",     NULL,     IS_EVENT)                              \
    X(OUTPUT_REJECTED,    "output.rejected",    NULL,     IS_EVENT)                              \
    X(PROVIDER_CALL,      "provider_tool.call", "input",  IS_EVENT)                              \
    X(PROVIDER_RESULT,    "provider_tool.result", "output", IS_EVENT)                            \
    X(CITATION,           "citation",           "citation", IS_EVENT)                            \
    X(CALL,               "tool.call",          "input",  IS_EVENT | IS_SYNCED)                  \
    X(CALL_STARTED,       "tool.started",       NULL,     IS_SYNCED)                             \
    X(CALL_HELD,          "tool.held",          NULL,     0)                                     \
    X(CALL_PROGRESS,      "tool.progress",      "data",   IS_EVENT)                              \
    X(CALL_SUSPENDED,     "tool.suspended",     "input",  IS_EVENT | IS_SYNCED)                  \
    X(CALL_ANSWERED,      "tool.answered",      NULL,     IS_SYNCED)                             \
    X(CALL_RESULT,        "tool.result",        "output", IS_EVENT | IS_SYNCED)                  \
    X(APPROVAL_REQUESTED, "approval.requested", "input",  IS_EVENT | IS_SYNCED)                  \
    X(APPROVAL_RESOLVED,  "approval.resolved",  "input",  IS_EVENT | IS_SYNCED)                  \
    X(STEER_QUEUED,       "steer.queued",       "prompt", IS_EVENT | IS_SYNCED)                  \
    X(STEER_TAKEN,        "steer.taken",        NULL,     IS_EVENT)                              \
    X(STEER_WITHDRAWN,    "steer.withdrawn",    NULL,     IS_EVENT)                              \
    X(USER_MESSAGE,       "message.user",       NULL,     IS_CONTEXT)                            \
    X(REPLY_MESSAGE,      "message.reply",      NULL,     IS_CONTEXT)                            \
    X(RESULT_MESSAGE,     "message.result",     NULL,     IS_CONTEXT)                            \
    X(REQUEST_SETTINGS,   "request.settings",   NULL,     IS_CONTEXT | MAY_SKIP)                 \
    X(KEPT_MESSAGES,      "message.kept",       NULL,     IS_CONTEXT)                            \
    X(REWRITTEN,          "context.rewritten",  NULL,     IS_EVENT | IS_CONTEXT)                 \
    X(WITHDRAWN,          "input.withdrawn",    NULL,     IS_EVENT | IS_CONTEXT)                 \
    X(CELL_STARTED,       "cell.started",       NULL,     0)                                     \
    X(CELL_WOKE,          "cell.woke",          NULL,     0)                                     \
    X(CELL_YIELDED,       "cell.yielded",       NULL,     0)                                     \
    X(CELL_PINNED,        "cell.pinned",        NULL,     0)                                     \
    X(CELL_ENDED,         "cell.ended",         NULL,     0)                                     \
    X(CELL_STORED,        "cell.stored",        NULL,     IS_CONTEXT)                            \
    X(AGENT_QUEUED,       "agent.queued",       "prompt", IS_EVENT | IS_SYNCED)                  \
    X(AGENT_RUNNING,      "agent.running",      NULL,     IS_EVENT)                              \
    X(AGENT_RESULT,       "agent.result",       "message", IS_EVENT | IS_SYNCED | HAS_TEXT)      \
    X(AGENT_REPORTED,     "agent.reported",     NULL,     0)                                     \
    X(AGENT_CLOSED,       "agent.closed",       NULL,     IS_EVENT | IS_SYNCED)
/* clang-format on */

enum record_kind {
#define DECLARE_KIND(kind, name, payload_field, traits) RECORD_##kind,
    RECORD_KINDS(DECLARE_KIND)
#undef DECLARE_KIND
        RECORD_UNKNOWN /* A later release's. Only copies of the log take notice of it. */
};

/* So `["` payload `"]` is JSON. */
#define BETWEEN_PARTS "\",\""

struct record {
    enum record_kind kind;
    /* The session's key in its scope: `s` and a number for a root, `a` and a number for a subagent.
     * Empty until a turn is taken up, since a submit does not know who will drive it. */
    struct slice session;
    struct slice request_id; /* Escaped. For a subagent, that of the root turn. */
    struct slice fields;     /* A minified JSON object, or empty. */
    struct slice notes;      /* Likewise. */
    struct slice payload;
    /* In place of that for a message of several parts, which joining would copy: an array of struct
     * slice. They are stored joined by BETWEEN_PARTS, and may be read back either way. */
    struct slice parts;

    /* Of RECORD_UNKNOWN. */
    struct slice name;
    unsigned marks; /* Its STORED_TRAITS. */

    /* Known once it is read back. */
    struct slice pieces; /* Of a payload that names blobs (payload.h), as they are stored. */
    uint64_t position;   /* Of its commit. */
    uint64_t seq;        /* Of its event, or of the next one. */
    uint64_t time;
};

const char *record_name(enum record_kind kind);
const char *record_payload_field(enum record_kind kind);
bool record_is(enum record_kind kind, enum record_trait trait);

/* Sets its kind, or makes it RECORD_UNKNOWN with these marks. */
void record_set_kind(struct record *record, struct slice name, unsigned marks);

/* These two go for RECORD_UNKNOWN too. */
struct slice record_stored_name(const struct record *record);
unsigned record_marks(const struct record *record);

static inline bool record_takes_seq(const struct record *record)
{
    return (record_marks(record) & IS_EVENT) != 0;
}

/* Why this release cannot go on past the record, or nothing. */
struct slice record_why_unreadable(struct arena *arena, const struct record *record);

/* Whether an import marks it in its `notes`, because it speaks for a user who may be another. */
static inline bool record_shows_origin(enum record_kind kind)
{
    return kind == RECORD_QUEUED || kind == RECORD_CLAIMED || kind == RECORD_INSTRUCTED ||
           kind == RECORD_APPROVAL_RESOLVED || kind == RECORD_TRACED;
}

static inline bool session_is_agent(struct slice key)
{
    return key.len > 0 && key.ptr[0] == 'a';
}

#endif
