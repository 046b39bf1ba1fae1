#include "host/transactions.h"

#include "host/exhaustion.h"
#include "host/sqlite/connection.h"

enum { LONGEST_PAUSE_MS = 20 };

struct transaction {
    struct job job;
    struct list_node in_blocked;
    uint64_t began;
    bool synced;
    size_t length;
    char statements[];
};

/* The core would try for ever. */
static void review_outage(struct host *host)
{
    if (host->outage_began == 0 || host->has_given_up) return;
    uint64_t waited = uv_now(&host->reactor->loop) - host->outage_began;
    host->has_given_up =
        (waited >= STORAGE_PATIENCE_MINUTES * 60000ULL && !host->outlasts_outages) ||
        !database_may_recover(host->database);
    if (host->has_given_up) host_tell(host, slice_of("{\"close\":{}}"));
}

/* Any other kind of error also ends the `resume` that it belongs to. */
void transactions_note_error(struct host *host, yyjson_val *request)
{
    if (!json_get_is(request, "kind", "storage") || host->has_given_up) return;
    host->outage.len = 0;
    PUT(&host->outage, json_get_string(request, "error"));
    *buffer_reserve(&host->outage, 1) = '\0';
    host->outage_began = uv_now(&host->reactor->loop);
    review_outage(host);
}

/* False if it is to be tried again. */
static bool transact(struct host *host, uint32_t id, bool synced, struct slice statements,
                     uint64_t waited)
{
    buffer_clear(&host->rows);
    enum transacted outcome =
        database_transact(host->database, synced, !host->retries_on_timer, statements, &host->rows);
    if (outcome == TRANSACTION_BLOCKED && waited < LOCK_PATIENCE_MS) return false;
    if (outcome == TRANSACTION_COMMITTED) {
        host_answer_bytes(host, id, buffer_slice(&host->rows));
        if (!slice_starts_with(statements, "SELECT")) host->outage_began = 0;
    } else {
        host_refuse(host, id, buffer_slice(&host->rows));
        review_outage(host);
    }
    return true;
}

static void forget(struct job *job)
{
    struct transaction *transaction = CONTAINER_OF(job, struct transaction, job);
    list_remove(&transaction->in_blocked);
    heap_free(&job->host->reactor->heap, transaction);
}

static void retry_when_due(uv_timer_t *timer);

/* One at a time, since they wait for the same lock, and a step must stay short once that is free.
 */
static void retry_oldest(void *context)
{
    struct host *host = context;
    struct transaction *oldest = CONTAINER_OF(host->blocked.first, struct transaction, in_blocked);
    uint64_t waited = uv_now(&host->reactor->loop) - oldest->began;
    bool is_over = transact(host, oldest->job.id, oldest->synced,
                            (struct slice){oldest->statements, oldest->length}, waited);
    if (is_over) {
        host_release(&oldest->job);
        forget(&oldest->job);
    }
    timer_start(host->retry, retry_when_due,
                is_over ? 0 : MIN_OF((waited / 4) + 1, LONGEST_PAUSE_MS));
}

static void retry_when_due(uv_timer_t *timer)
{
    struct host *host = timer->data;
    if (host->blocked.first != NULL && host->reactor->failure == NULL && host->panic[0] == '\0')
        reactor_try(host->reactor, retry_oldest, host);
}

void transactions_start(struct host *host, uint32_t id, bool synced, struct slice statements)
{
    if (transact(host, id, synced, statements, 0)) return;
    struct reactor *reactor = host->reactor;
    struct transaction *transaction =
        heap_alloc(&reactor->heap, sizeof *transaction + statements.len);
    uv_update_time(&reactor->loop);
    *transaction =
        (struct transaction){{forget}, .began = uv_now(&reactor->loop), synced, statements.len};
    memcpy(transaction->statements, statements.ptr, statements.len);
    host_hold(host, &transaction->job, id);
    list_append(&host->blocked, &transaction->in_blocked);
    if (host->blocked.count == 1) timer_start(host->retry, retry_when_due, 1);
}
