/* node.h: one process with one core, seen only through cairn.h.
 *
 * A process that dies inside a callback is heard no more from that moment, and is freed once the
 * core has returned. Every byte that its core allocated must be back by then. */
#ifndef CAIRN_SIM_HOST_NODE_H
#define CAIRN_SIM_HOST_NODE_H

#include "cairn.h"
#include "sim/checks/ledger.h"

/* From a core to its host. */
struct request {
    struct request *next;
    struct node *node;
    uint32_t id;
    yyjson_val *json;
    struct slice body;
    struct book *book; /* Whose it is, if that is known. */
    bool is_cancelled;
    bool aborted; /* It was cancelled, and the host got to it in time. */
    void *state;  /* Belongs to whoever serves it. */

    struct slice answer;
    bool is_raw;
    struct request *next_sql;
};

/* From a host to its core. */
struct order {
    struct order *next;
    struct node *node;
    uint32_t id;
    /* `ok` is NULL after an error, or if the process has died. It must not call the core. */
    void (*answered)(struct order *order, yyjson_val *ok);
    void *subject;
    bool may_be_refused;
};

/* What a process has of one scope. */
struct presence {
    uint64_t published; /* A seq. */
    struct hand *local_hand;

    /* If it serves. */
    bool is_prepared;
    bool was_commanded;
    bool may_take_over;
    uint64_t resumes;  /* That wait for their reply. */
    uint64_t asked_at; /* The model, last. */
    struct alarm *alarm;
    uint64_t rested_at;
    uint64_t set_back; /* The world's, by then. */
    uint64_t watched_until;
    uint64_t watched_from;       /* A seq. */
    const struct entry *watched; /* The last that it need not publish, or has. */
};

struct node {
    struct node *next;
    struct slice name;
    const struct node
        *process; /* Its first instance. Another follows if that runs out of memory. */
    cairn *core;
    bool dead;
    bool closing;
    uint64_t drains_until;
    uint64_t wakes_at;
    uint64_t short_until;
    uint64_t excused_until;  /* Until then, a fault may make it late. */
    uint64_t hindered_until; /* The same, but for outages, which strike all alike. */
    uint64_t blocks;
    bool is_starved; /* Its next allocation fails. */
    bool out_of_memory;
    struct request *requests;
    struct order *orders;
    uint32_t last_order;
    struct request *sql;     /* It runs one transaction at a time, mostly in order. */
    uint64_t heard;          /* Answers that were not the database's, */
    uint64_t heard_by_write; /* and so many when it sent its last write. */
    struct request *held_timer;
    struct presence books[MOST_BOOKS];

    /* If it serves. */
    const struct replica *replica;
    bool has_cause_to_write;
    uint64_t paced_until;

    /* If it is an owner. */
    struct book *book;
    bool is_open;
    bool is_driving;
    uint64_t news;     /* The book's, when its last drive began. */
    uint64_t retry_at; /* When to drive again without news, or 0. */
};

/* Those that have not been freed, newest first. */
extern struct node *nodes;

void nodes_begin(void);
void nodes_lose_power(void);

/* Frees those that have died. Call it between steps. */
void nodes_bury(void);

struct node *node_start(void);

void node_excuse(struct node *node, uint64_t duration_ms);

/* Whether it has run out of descriptors, which may happen at this point. */
bool node_is_short(struct node *node);

/* Sends `close`, and ends the process when that is answered. */
void node_close(void *subject);

void node_command(struct node *node, struct slice json, struct order order);

struct request *node_find_request(const struct node *node, uint64_t id);

/* A head, a chunk or a frame, now. */
void request_feed(struct request *request, struct slice bytes, bool is_raw);

/* The last answer, now or later. */
void request_answer(struct request *request, struct slice bytes, bool is_raw);
void request_answer_later(struct request *request, uint64_t delay_ms, struct slice json);

#define OK_NULL slice_of("{\"ok\":null}")
#define ERROR_ANSWER(...) TEXT("{\"error\":{\"detail\":", quoted(TEXT(__VA_ARGS__)), "}}")
#define SHORTAGE "too many open files"
#define SHORTAGE_ANSWER slice_of("{\"error\":{\"kind\":\"shortage\",\"detail\":\"" SHORTAGE "\"}}")
#define NO_EXECUTOR "the executor did not start"

/* `{"<name>": {"scope": ..., <members>}}` */
#define COMMAND(command, book, ...) \
    TEXT("{\"" command "\":{\"scope\":", quoted((book)->name), TEXT(__VA_ARGS__), "}}")

#endif
