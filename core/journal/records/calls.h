/* calls.h: the records of a tool call and its approval. members.h has the rules. */
#ifndef CAIRN_JOURNAL_RECORDS_CALLS_H
#define CAIRN_JOURNAL_RECORDS_CALLS_H

#include "journal/record.h"

/* `tool.call` */
struct call_record {
    struct slice call_id;
    struct slice tool;
    struct slice parent;
    struct slice
        answers; /* JSON: the notes of the message that will answer it, if the model made it. */
    bool hand;
    struct slice input; /* JSON. */
};
struct record record_write_call(struct arena *arena, const struct call_record *from);
struct call_record record_read_call(struct arena *arena, const struct record *record);

/* `approval.requested` */
struct approval_requested_record {
    struct slice call_id;
    struct slice tool;
    struct slice parent;
    struct slice error; /* Why the last answer's edit was refused, if it was. */
    bool checked;       /* `input` is as the tool's check left it. */
    struct slice input; /* JSON. */
};
struct record record_write_approval_requested(struct arena *arena,
                                              const struct approval_requested_record *from);
struct approval_requested_record record_read_approval_requested(struct arena *arena,
                                                                const struct record *record);

/* `approval.resolved` */
struct approval_resolved_record {
    struct slice call_id;
    bool approved;
    struct slice reason;
    struct slice by;
    bool imported;
    struct slice input; /* JSON, if it replaces the model's. */
};
struct record record_write_approval_resolved(struct arena *arena,
                                             const struct approval_resolved_record *from);
struct approval_resolved_record record_read_approval_resolved(struct arena *arena,
                                                              const struct record *record);

/* `tool.started` */
struct call_started_record {
    struct slice call_id;
    bool safe; /* The tool was replay-safe. */
    bool checked;
    struct slice runtime; /* On a hand: its `runtime_id`, */
    uint64_t deadline;    /* and when to give up, on the wall clock. */
    struct slice input;   /* JSON, if a check has changed it. */
};
struct record record_write_call_started(struct arena *arena,
                                        const struct call_started_record *from);
struct call_started_record record_read_call_started(struct arena *arena,
                                                    const struct record *record);

/* `tool.held` */
struct call_held_record {
    struct slice call_id;
};
struct record record_write_call_held(struct arena *arena, const struct call_held_record *from);
struct call_held_record record_read_call_held(struct arena *arena, const struct record *record);

/* `tool.result` */
struct call_result_record {
    struct slice call_id;
    struct slice tool;
    struct slice parent;
    struct slice status;
    struct slice output; /* JSON. */
};
struct record record_write_call_result(struct arena *arena, const struct call_result_record *from);
struct call_result_record record_read_call_result(struct arena *arena, const struct record *record);

/* `tool.progress` */
struct call_progress_record {
    struct slice call_id;
    struct slice tool;
    struct slice parent;
    struct slice data; /* JSON. */
};

struct record record_write_call_progress(struct arena *arena,
                                         const struct call_progress_record *from);
struct call_progress_record record_read_call_progress(struct arena *arena,
                                                      const struct record *record);

/* `tool.suspended` */
struct call_suspended_record {
    struct slice call_id;
    struct slice tool;
    struct slice parent;
    uint64_t deadline;  /* On the wall clock, or 0 for none. */
    struct slice input; /* JSON. */
};

struct record record_write_call_suspended(struct arena *arena,
                                          const struct call_suspended_record *from);
struct call_suspended_record record_read_call_suspended(struct arena *arena,
                                                        const struct record *record);

/* `tool.answered`: what a call's result will be, once it is suspended. */
struct call_answered_record {
    struct slice call_id;
    bool failed;
    struct slice output; /* JSON. */
};

struct record record_write_call_answered(struct arena *arena,
                                         const struct call_answered_record *from);
struct call_answered_record record_read_call_answered(struct arena *arena,
                                                      const struct record *record);

#endif
