/* turns.h: the records of a turn's life, from `queued` to `result`. members.h has the rules. */
#ifndef CAIRN_JOURNAL_RECORDS_TURNS_H
#define CAIRN_JOURNAL_RECORDS_TURNS_H

#include "journal/record.h"
#include "journal/records/usage.h"

/* `queued` */
struct queued_record {
    struct slice metadata; /* JSON. */
    struct slice hand;
    bool compact;
    uint64_t at;           /* When it joins the queue, on the wall clock. 0 for at once. */
    struct slice retry_of; /* A request id. */
    bool was_begun;        /* That turn had done some work, */
    bool carries_on;       /* and its prompt is the last in the context. */
    bool had_context;      /* An export has left it out. */
    bool imported;
    struct slice owner;
    struct slice traceparent;
    struct slice settings; /* JSON. */
    struct slice context;  /* JSON. */
    struct slice output;   /* A JSON Schema. */
    struct slice prompt;   /* JSON. */
};
struct record record_write_queued(struct arena *arena, const struct queued_record *from);
struct queued_record record_read_queued(struct arena *arena, const struct record *record);

/* The first text of a prompt, which is JSON. */
struct slice prompt_text(struct arena *arena, struct slice prompt);

/* `instructed`: the instructions that the host gave for this turn. */
struct instructed_record {
    bool given;                /* False in an import. */
    struct slice instructions; /* Escaped. */
};

struct record record_write_instructed(struct arena *arena, const struct instructed_record *from);
struct instructed_record record_read_instructed(struct arena *arena, const struct record *record);

/* `traced` */
struct traced_record {
    struct slice span; /* The turn's own, as a traceparent. Empty in an import. */
};

struct record record_write_traced(struct arena *arena, const struct traced_record *from);
struct traced_record record_read_traced(struct arena *arena, const struct record *record);

/* `output.rejected` */
struct output_rejected_record {
    struct slice error;
};

struct record record_write_output_rejected(struct arena *arena,
                                           const struct output_rejected_record *from);

/* `claimed` */
struct claimed_record {
    struct slice owner;
};
struct record record_write_claimed(struct arena *arena, const struct claimed_record *from);
struct claimed_record record_read_claimed(struct arena *arena, const struct record *record);

/* `running` and `agent.running` */
struct running_record {
    bool recovered;
    struct slice worker;
};
struct record record_write_running(struct arena *arena, enum record_kind kind,
                                   const struct running_record *from);
struct running_record record_read_running(struct arena *arena, const struct record *record);

/* `steer.queued`, `steer.taken` and `steer.withdrawn` */
struct steer_record {
    struct slice id;
    struct slice prompt; /* JSON. Only in the first. */
};
struct record record_write_steer(struct arena *arena, enum record_kind kind,
                                 const struct steer_record *from);
struct steer_record record_read_steer(struct arena *arena, const struct record *record);

/* `failing` */
struct failing_record {
    struct slice kind;
    struct slice error;
};
struct record record_write_failing(struct arena *arena, const struct failing_record *from);
struct failing_record record_read_failing(struct arena *arena, const struct record *record);

enum wait_reason { WAIT_NONE, WAIT_RETRY, WAIT_APPROVAL, WAIT_HAND, WAIT_HANDOVER, WAIT_RESULT };

const char *wait_reason_name(enum wait_reason reason);

/* `parked`: why a turn can do nothing for now. */
struct turn_wait {
    enum wait_reason reason;
    uint64_t until; /* Wall clock, or 0 if time alone will not end it. */
};
struct record record_write_parked(struct arena *arena, const struct turn_wait *from);
struct turn_wait record_read_parked(struct arena *arena, const struct record *record);

enum turn_status { STATUS_COMPLETED, STATUS_FAILED, STATUS_CANCELLED };

const char *turn_status_name(enum turn_status status);

/* `result` and `agent.result`. The reader gives only `status`, `message`, `error`, `kind`,
 * `is_cut` and `keeps_prompt`. */
struct result_record {
    enum turn_status status;
    bool keeps_prompt; /* It did not complete, and its prompt stays in the context. */

    const struct usage *usage; /* NULL only if it did not complete, and made no request. */

    /* If it completed. */
    struct slice message; /* Escaped. */
    struct slice session_id;
    struct slice model;
    const char *stop_reason;
    bool is_cut;         /* What the reader makes of that. */
    struct slice output; /* JSON, or empty. */

    /* If it failed. */
    struct slice error;
    struct slice kind;

    /* If it was cancelled: the caller's own members, as the inside of a JSON object. */
    struct slice extra;
};
struct record record_write_result(struct arena *arena, enum record_kind kind,
                                  const struct result_record *from);
struct result_record record_read_result(struct arena *arena, const struct record *record);

#endif
