/* attempts.h: the records of one model request. members.h has the rules. */
#ifndef CAIRN_JOURNAL_RECORDS_ATTEMPTS_H
#define CAIRN_JOURNAL_RECORDS_ATTEMPTS_H

#include "journal/record.h"
#include "journal/records/usage.h"

/* `assistant.delta`, `reasoning.delta`, `assistant.message`, `citation` and `attempt.retracted` */
struct output_record {
    uint64_t attempt;
    struct slice content; /* Escaped text, or the JSON of a citation. A retraction has none. */
};
struct record record_write_output(struct arena *arena, enum record_kind kind,
                                  const struct output_record *from);
struct output_record record_read_output(struct arena *arena, const struct record *record);

/* `provider_tool.call` */
struct provider_call_record {
    uint64_t attempt;
    struct slice id;
    struct slice tool;
    struct slice input; /* JSON. */
};
struct record record_write_provider_call(struct arena *arena,
                                         const struct provider_call_record *from);

/* `provider_tool.result` */
struct provider_result_record {
    uint64_t attempt;
    struct slice id;
    struct slice output; /* JSON. */
};
struct record record_write_provider_result(struct arena *arena,
                                           const struct provider_result_record *from);

/* `request.adapted` */
struct adapted_record {
    struct slice detail;
};
struct record record_write_adapted(struct arena *arena, const struct adapted_record *from);

/* `retrying`. Times are on the wall clock. */
struct retrying_record {
    struct slice error;
    struct slice kind;
    uint64_t attempts; /* Failures since the last reply. */
    uint64_t retry_at;
    uint64_t give_up_at;
    uint64_t attempt; /* The number of the one that failed. */
    uint64_t excused; /* How many of the failures were an outage. */
    uint64_t began;   /* When that outage began, or 0. */
};
struct record record_write_retrying(struct arena *arena, const struct retrying_record *from);
struct retrying_record record_read_retrying(struct arena *arena, const struct record *record);

/* `model.switched`. `error` and `kind` say why the turn leaves the model that it had. */
struct switched_record {
    struct slice model;
    struct slice error;
    struct slice kind;
    uint64_t fallback; /* The number of `model`. */
    uint64_t attempt;  /* The last so far. */
    struct failed_round {
        uint64_t models;   /* A bit for each that has failed since the last reply or wait. */
        uint64_t patience; /* The most that any of them deserves: an enum patience. */
        uint64_t ready_at; /* When the first of those may be asked again, on the wall clock. */
    } round;
};
struct record record_write_switched(struct arena *arena, const struct switched_record *from);
struct switched_record record_read_switched(struct arena *arena, const struct record *record);

enum patience { PATIENCE_NONE, PATIENCE_FEW_TRIES, PATIENCE_OUTAGE };

enum reply_ending {
    ENDED_IN_FAILURE,
    ENDED_FINAL,
    ENDED_WITH_MORE, /* The turn goes on. */
    ENDED_PAUSED,    /* The provider asks to be continued. */
    ENDED_CUT,       /* In the middle of a call. */
    ENDED_SUMMARY,
};

/* `usage`: a request is over. */
struct usage_record {
    uint64_t attempt;
    struct usage usage;
    enum reply_ending ending;
    struct slice model;      /* Empty in a record of release 0.1.0. */
    uint64_t context_window; /* 0 if it is not known. */
};
struct record record_write_usage(struct arena *arena, const struct usage_record *from);
struct usage_record record_read_usage(struct arena *arena, const struct record *record);

#endif
