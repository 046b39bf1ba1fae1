/* scope_queue.h: one scope in memory, and who uses it next.
 *
 * SQ1. Its commands start in the order they came, so each sees the writes before it.
 * SQ2. They take turns with its driver, so neither starves the other.
 * SQ3. A driver waits out an outage of the database, and commands do not: they are refused with its
 *      error, apart from those that only read the log. */
#ifndef CAIRN_SCHEDULER_SCOPE_QUEUE_H
#define CAIRN_SCHEDULER_SCOPE_QUEUE_H

#include "scheduler/home.h"
#include "scheduler/take_up.h"

/* A command, as a queue sees it. Either function ends in scope_queue_finish_job, now or later. */
struct scope_job {
    struct list_node node;
    void (*start)(struct scope_job *job); /* The database is ready and the scope is idle. */
    void (*fail)(struct scope_job *job, const struct fault *fault);
    bool reads_log_only; /* It does without the scope's state. */
};

struct scope_queue {
    struct task task;
    struct scheduler *scheduler;
    struct scope *scope;
    struct driver *driver; /* NULL until it is needed. */
    struct buffer label;
    struct hash_node by_name;
    struct list_node in_all;

    struct list jobs; /* Those that have not started. */
    size_t job_count; /* Those that have not finished. */
    bool is_drivers_turn;
    bool is_busy;
    bool has_reported_outage;

    struct take_up take_up;
    struct list_node in_active;
    struct list_node in_line;

    struct scope_attendant attendant;
    bool is_promised; /* FL1 */
    struct home home;

    struct list_node in_watched;
    uint64_t watch_until;   /* Monotonic. Until then, the host has a reader for its events. */
    uint64_t scope_id;      /* When its task last ran. */
    uint64_t seen_position; /* At the last look for changes. */
    bool is_behind;         /* Another writer has been at its log. */
    struct scope_user catching_up;

    struct list_node in_idle;
    uint64_t idle_at;
    uint64_t idle_bytes;
};

/* These two look a scope up by name. Commands with no scope share the queue with none. */
struct scope_queue *scope_queue_find(struct scheduler *scheduler, struct slice name);
struct scope_queue *scope_queue_get(struct scheduler *scheduler, struct slice name);

void scope_queue_free(struct scope_queue *queue);

void scope_queue_add_job(struct scope_queue *queue, struct scope_job *job);
void scope_queue_finish_job(struct scope_queue *queue);

/* Its driver, made CLOSED if it has none. */
struct driver *scope_queue_driver(struct scope_queue *queue);

/* Frees its conversations and its standing executor. Its hands stay. */
void scope_queue_close_driver(struct scope_queue *queue);

/* Tells the host how the session stands. `members` follow a comma, or are empty. */
void scope_queue_announce(struct scope_queue *queue, const char *state, struct slice members);

/* Another writer has been at its log. */
void scope_queue_note_behind(struct scope_queue *queue);

void scope_queue_note_store(struct scope_queue *queue, const struct fault *fault);

static inline struct slice scope_queue_name(const struct scope_queue *queue)
{
    return buffer_slice(&queue->scope->name);
}

#endif
