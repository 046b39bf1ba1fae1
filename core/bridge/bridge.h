/* bridge.h: how the rest of the core reaches the host: waits, replies, time and randomness.
 *
 * W1. A wait is part of whatever is waiting. Its owner cancels it before going away.
 * W2. An answer to a wait that has ended or was cancelled changes nothing. */
#ifndef CAIRN_BRIDGE_BRIDGE_H
#define CAIRN_BRIDGE_BRIDGE_H

#include "base/hash_table.h"
#include "base/json.h"
#include "bridge/task.h"
#include "cairn.h"

enum answer_kind { ANSWER_VALUE, ANSWER_DATA, ANSWER_BYTES, ANSWER_ERROR };

/* Borrowed for the length of the callback. */
struct answer {
    enum answer_kind kind;
    yyjson_val *value;  /* ANSWER_VALUE: what `ok` held. ANSWER_ERROR: the error object. */
    struct slice bytes; /* ANSWER_BYTES: the bytes. ANSWER_ERROR: the detail, as valid text. */
    size_t depth; /* ANSWER_DATA, whose `bytes` are what `ok` held, as minified JSON: how deep it
                     nests. */
};

struct host_wait {
    /* Unless the wait is a stream, it has ended by the time this is called. A stream ends with an
     * error or with its second value: the first is its head. */
    void (*answered)(struct host_wait *wait, const struct answer *answer);
    bool stream;
    bool idle;        /* It may go on while nothing else does, so it keeps no spare timer alive. */
    bool takes_data;  /* A large value may come unparsed, unless it could be a list of parts. */
    bool has_no_task; /* It may outlive the task that began it, and its answer wakes none. */

    uint32_t id; /* 0 when not waiting. */
    bool has_head;
    struct task *task;
    struct hash_node by_id;
};

struct bridge {
    struct heap heap;
    struct arena scratch; /* Emptied whenever the host calls in. */
    cairn_host host;
    struct store *store;  /* For store/sql.h alone. */
    bool takes_spans;     /* The host can gather a request's body from where its parts lie. */
    bool takes_all_spans; /* It does so for statements and events too. */
    bool takes_gets;      /* The host carries out `http_get`. */
    bool reads_doubles;   /* The host reads every JSON number as a double. */
    bool takes_fallbacks; /* The host gives each fallback model its own credentials. */
    bool takes_yields;    /* The host carries out `yield`. */
    bool traces;          /* The host has a tracer, */
    bool traces_content;  /* which may see prompts and results. */
    bool is_crowded;      /* More than one scope is at work, so it pays to gather what they do. */
    uint64_t now;         /* Monotonic milliseconds, read once per poll. Never 0. */

    bool needs_poll;
    bool is_quiet; /* The answer in hand calls for no poll. */
    struct tasks tasks;
    struct hash_table waits;
    size_t busy_waits; /* Those that are not `idle`. */
    uint32_t last_id;

    struct host_wait timer;
    uint64_t timer_at;
    bool timer_keeps_alive;
    uint64_t shortest_timer_ms; /* Deadlines closer together than this are met in one poll. */

    struct host_wait yield;
    uint32_t yields; /* How many the host has answered. */
    uint32_t runs;   /* Of tasks in a crowd, since the last of them. */

    uint64_t random[4];
};

/* Sends the JSON `request` with an optional `body`. Set `answered` and `stream` first. */
void bridge_dispatch(struct bridge *bridge, struct host_wait *wait, struct slice request,
                     struct slice body);

/* Begins a wait that the core itself will answer, with bridge_answer. */
void bridge_expect(struct bridge *bridge, struct host_wait *wait);

/* Sends a request that takes no answer. */
void bridge_notify(struct bridge *bridge, struct slice request, struct slice body);

/* Tells the host to abort. Does nothing if `wait` is not waiting. */
void bridge_cancel(struct bridge *bridge, struct host_wait *wait);

/* Stops waiting but lets the host finish, as a transaction must. */
void bridge_abandon(struct bridge *bridge, struct host_wait *wait);

bool bridge_takes_data(const struct bridge *bridge, uint32_t id);

/* Delivers an answer from the host. */
void bridge_answer(struct bridge *bridge, uint32_t id, const struct answer *answer);

/* From within `answered`: nothing follows from this answer yet, so it needs no poll of its own. */
static inline void bridge_needs_no_poll(struct bridge *bridge)
{
    bridge->is_quiet = true;
}

void bridge_reply(struct bridge *bridge, uint32_t command, struct slice json);
void bridge_refuse(struct bridge *bridge, uint32_t command, const char *kind, struct slice error);

/* Asks for a poll once the host has seen to whatever else has arrived. False if it cannot. */
bool bridge_yield(struct bridge *bridge);

/* Brings `now` up to date, as each poll does. */
void bridge_read_now(struct bridge *bridge);

/* A poll runs the ready tasks, or as many as the host can wait for, and then sets the timer. */
void bridge_run_tasks(struct bridge *bridge);
void bridge_set_timer(struct bridge *bridge);

void bridge_free(struct bridge *bridge);

/* Milliseconds since the Unix epoch. */
uint64_t bridge_wall_clock(struct bridge *bridge);

/* The monotonic deadline by which the wall clock will show `time`. It does not use `now`, which is
 * stale while an answer is being delivered. */
uint64_t bridge_deadline_at(struct bridge *bridge, uint64_t time);

/* Unique enough for ids, and not for secrets. */
uint64_t bridge_random(struct bridge *bridge);

/* `length` random letters and digits, in the scratch arena. */
struct slice bridge_random_name(struct bridge *bridge, size_t length);

/* A UUID of version 7, in the scratch arena. */
struct slice bridge_uuid(struct bridge *bridge);

#endif
