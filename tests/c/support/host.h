/* host.h: a host for C tests. It runs SQL, keeps events and sleeps on a clock of its own, and
 * leaves every other request to the test.
 *
 *   struct test_host *host = host_new(database);
 *   host->serve = answer_the_model;
 *   yyjson_val *report = host_ok(host, "{\"drive\":{}}"); */
#ifndef CAIRN_TESTS_HOST_H
#define CAIRN_TESTS_HOST_H

#include "base/json.h"
#include "cairn.h"
#include "support/check.h"
#include "support/database.h"

struct test_request {
    struct test_request *next;
    uint32_t id;
    yyjson_val *json;
    struct slice body;
    bool cancelled;
};

struct test_host {
    cairn *core;
    struct database *database;
    struct heap heap;
    struct arena arena; /* Holds every request, event and reply until host_free. */

    /* Gets each request that is not SQL, events or a sleep. It may answer at once, or never. */
    void (*serve)(struct test_host *host, const struct test_request *request);
    void *context;
    struct buffer events; /* Every event published, with commas between. */
    double now;

    struct test_request *requests;
    struct test_request **last_request;
    struct test_request **next_request;
    struct test_request *sleep;
    double wake_at;
    uint32_t last_command;
    struct slice reply;
    uint64_t random;
};

/* Does not own `database`. */
struct test_host *host_new(struct database *database);
void host_free(struct test_host *host);

/* Runs a command until it is answered, and returns the whole reply. Fails if that never happens. */
yyjson_val *host_command(struct test_host *host, struct slice json);

/* The same, and fails unless the reply is `ok`, whose value it returns. */
yyjson_val *host_ok(struct test_host *host, const char *json);

/* These poll after answering. */
void host_answer(struct test_host *host, uint32_t id, const char *json);
void host_answer_bytes(struct test_host *host, uint32_t id, struct slice bytes);

#endif
