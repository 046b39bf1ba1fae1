/* conversations.h: the records that open a scope, and begin or rewrite a conversation in it.
 * members.h has the rules. model/context/context.c writes and reads the messages. */
#ifndef CAIRN_JOURNAL_RECORDS_CONVERSATIONS_H
#define CAIRN_JOURNAL_RECORDS_CONVERSATIONS_H

#include "journal/record.h"

/* `open` */
struct open_record {
    struct slice by; /* A nonce. */
    struct slice worker;
};
struct record record_write_open(struct arena *arena, const struct open_record *from);
struct open_record record_read_open(struct arena *arena, const struct record *record);

/* Where a subagent comes from. All zero for the user's own conversation. */
struct agent_origin {
    struct slice parent; /* A conversation's key. */
    uint64_t depth;
    struct slice task; /* Its start. */
};

/* `session`: a conversation begins. */
struct session_record {
    struct slice session_id;
    struct agent_origin origin;
};
struct record record_write_session(struct arena *arena, const struct session_record *from);
struct session_record record_read_session(struct arena *arena, const struct record *record);

/* `agent.queued` */
struct agent_queued_record {
    struct slice call_id;
    bool spawned;
    struct slice parent_agent;
    struct agent_origin origin; /* Again, since the fold may begin after its `session`. */
    struct slice prompt;        /* JSON. */
};
struct record record_write_agent_queued(struct arena *arena,
                                        const struct agent_queued_record *from);
struct agent_queued_record record_read_agent_queued(struct arena *arena,
                                                    const struct record *record);

/* `context.rewritten` */
struct rewritten_record {
    struct slice reason;
    struct slice detail;
    bool keeps;     /* `message.kept` records follow, so what came before it is still read. */
    uint64_t bound; /* The prefix that the reasoning in the new context needs, if it has any. */
};
struct record record_write_rewritten(struct arena *arena, const struct rewritten_record *from);

#endif
