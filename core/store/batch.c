#include "store/batch.h"

#include "store/store.h"

/* These keep one transaction to a few milliseconds. */
enum { MOST_COMMITS = 256, MOST_READS = 32, MOST_BYTES = 256 << 10 };

/* BT1. The limit is for a batch that is stuck behind a lock, or on a dead connection. */
enum { MOST_IN_FLIGHT = 2, LONGEST_HOLD_MS = 50 };

enum { PATIENCE_MS = 10000, FIRST_RETRY_MS = 5, LONGEST_RETRY_MS = 500 }; /* BT3 */

struct member {
    uint32_t wait_id;
    size_t bytes; /* Of its statements. */
};

struct batch {
    struct list_node node;
    struct batches *batches;
    enum lane lane;
    struct buffer members;
    struct buffer statements;
    const char *operation;
    bool synced;
    uint32_t opened_at; /* The bridge's count of yields. */
    struct host_wait wait;

    struct list_node in_retrying;
    uint64_t failing_since;
    uint64_t retry_at;
};

static size_t member_count(const struct batch *batch)
{
    return batch->members.len / sizeof(struct member);
}

static void free_batch(struct batch *batch)
{
    struct bridge *bridge = batch->batches->bridge;
    list_remove(&batch->node);
    list_remove(&batch->in_retrying);
    bridge_abandon(bridge, &batch->wait);
    buffer_free(&batch->members);
    buffer_free(&batch->statements);
    heap_free(&bridge->heap, batch);
}

static void answered(struct host_wait *wait, const struct answer *answer);

static struct batch *new_batch(struct batches *batches, enum lane lane, const char *operation)
{
    struct bridge *bridge = batches->bridge;
    struct batch *batch = HEAP_NEW(&bridge->heap, struct batch);
    batch->batches = batches;
    batch->lane = lane;
    batch->members = batch->statements = buffer_on_heap(&bridge->heap);
    batch->operation = operation;
    batch->opened_at = bridge->yields;
    batch->wait = (struct host_wait){.answered = answered, .has_no_task = true};
    list_append(&batches->all, &batch->node);
    return batch;
}

static void add_member(struct batch *batch, uint32_t wait_id, struct slice statements)
{
    struct member member = {wait_id, statements.len};
    buffer_put_bytes(&batch->members, (const char *)&member, sizeof member);
    PUT(&batch->statements, statements);
}

static void send_batch(struct batch *batch, struct buffer *statements)
{
    struct bridge *bridge = batch->batches->bridge;
    struct lane_state *lane = &batch->batches->lanes[batch->lane];
    if (lane->open == batch) lane->open = NULL;
    lane->in_flight++;
    lane->sent_at = bridge->now;
    if (batch->lane == LANE_COMMITS) {
        sql_send(bridge, &batch->wait, batch->synced, batch->operation, statements);
    } else {
        sql_transact(bridge, &batch->wait, false, batch->operation, buffer_slice(statements));
    }
}

static void send_apart(struct batch *batch)
{
    const struct member *members = (const void *)batch->members.ptr;
    const char *at = batch->statements.ptr;
    for (size_t i = 0; i < member_count(batch); at += members[i++].bytes) {
        struct batch *single = new_batch(batch->batches, batch->lane, batch->operation);
        add_member(single, members[i].wait_id, (struct slice){at, members[i].bytes});
        send_batch(single, &single->statements);
    }
    free_batch(batch);
}

/* BT3. In a long outage nothing waits that long again, so commands are refused and do not pile up.
 */
static bool is_patient(struct batch *batch, bool is_away)
{
    struct batches *batches = batch->batches;
    uint64_t now = batches->bridge->now;
    if (batch->failing_since == 0) batch->failing_since = now;
    if (is_away) {
        if (batches->away_since == 0 || now > batches->away_at + PATIENCE_MS)
            batches->away_since = now;
        batches->away_at = now;
        if (now >= batches->away_since + PATIENCE_MS) return false;
    }
    return now < batch->failing_since + PATIENCE_MS;
}

static bool tries_again(struct batch *batch, const struct answer *answer, enum sql_failure failure)
{
    struct bridge *bridge = batch->batches->bridge;
    if (json_get_is(answer->value, "kind", "closed")) return false;
    if (failure != FAILURE_AWAY && member_count(batch) > 1) {
        send_apart(batch);
        return true;
    }
    bridge_read_now(bridge);
    bool may_pass = failure == FAILURE_AWAY || failure == FAILURE_INTERRUPTED;
    if (!may_pass || !is_patient(batch, failure == FAILURE_AWAY)) return false;
    batch->retry_at =
        bridge->now + MIN_OF(bridge->now - batch->failing_since + FIRST_RETRY_MS, LONGEST_RETRY_MS);
    list_append(&batch->batches->retrying, &batch->in_retrying);
    return true;
}

/* Takes a table from the answer for each of `statements`. */
static struct slice take_share(struct slice *rest, struct slice statements)
{
    struct slice share = {rest->ptr, 0};
    for (size_t at = 0; at < statements.len; at = slice_find(statements, at + 1, SQL[0]))
        share.len += (at > 0) + slice_split(rest, BETWEEN_TABLES).len;
    return share;
}

static void answer_members(struct batch *batch, struct answer answer)
{
    const struct member *members = (const void *)batch->members.ptr;
    struct slice rest = answer.bytes;
    struct slice statements = buffer_slice(&batch->statements);
    bool is_shared = answer.kind == ANSWER_BYTES && member_count(batch) > 1;
    for (size_t i = 0; i < member_count(batch); i++) {
        if (is_shared) {
            answer.bytes = take_share(&rest, (struct slice){statements.ptr, members[i].bytes});
            statements = slice_from(statements, members[i].bytes);
        }
        bridge_answer(batch->batches->bridge, members[i].wait_id, &answer);
    }
    free_batch(batch);
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct batch *batch = CONTAINER_OF(wait, struct batch, wait);
    struct batches *batches = batch->batches;
    batches->lanes[batch->lane].in_flight--;
    if (answer->kind == ANSWER_BYTES) batches->away_since = 0;
    if (answer->kind == ANSWER_BYTES && batch->lane != LANE_COMMITS) {
        answer_members(batch, *answer);
        return;
    }
    const struct fault *fault = sql_read(batches->bridge, answer, &(struct tables){0});
    if (fault == NULL) {
        answer_members(batch, (struct answer){.kind = ANSWER_VALUE});
    } else if (batch->lane == LANE_COMMITS || !tries_again(batch, answer, fault->failure)) {
        answer_members(batch, *answer); /* BT2 */
    }
}

static void join_open(struct batches *batches, struct host_wait *wait, enum lane lane, bool synced,
                      const char *operation, struct slice statements)
{
    struct batch **open = &batches->lanes[lane].open;
    if (*open == NULL) *open = new_batch(batches, lane, operation);
    struct batch *batch = *open;
    add_member(batch, wait->id, statements);
    batch->synced |= synced;
    if (strcmp(operation, batch->operation) != 0)
        batch->operation = lane == LANE_COMMITS ? "commits" : "reads";
    if (!batches->bridge->is_crowded || batch->statements.len > MOST_BYTES ||
        member_count(batch) == (lane == LANE_COMMITS ? MOST_COMMITS : MOST_READS))
        send_batch(batch, &batch->statements);
}

void batch_write(struct batches *batches, struct host_wait *wait, bool synced, bool alone,
                 const char *operation, struct buffer *statements)
{
    bridge_expect(batches->bridge, wait);
    if (!alone && batches->bridge->is_crowded && statements->len <= MOST_BYTES &&
        !buffer_has_loans(statements)) {
        join_open(batches, wait, LANE_COMMITS, synced, operation, buffer_slice(statements));
        return;
    }
    struct batch *batch = new_batch(batches, LANE_COMMITS, operation);
    add_member(batch, wait->id, NO_SLICE);
    batch->synced = synced;
    send_batch(batch, statements);
}

void batch_read(struct batches *batches, struct host_wait *wait, enum lane lane,
                const char *operation, struct slice statements)
{
    bridge_expect(batches->bridge, wait);
    join_open(batches, wait, lane, false, operation, statements);
}

/* BT1 */
static bool may_send(struct bridge *bridge, const struct lane_state *lane)
{
    if (lane->open->opened_at == bridge->yields && bridge_yield(bridge)) return false;
    return !store_is_postgres(bridge->store) || lane->in_flight < MOST_IN_FLIGHT ||
           bridge_due(bridge, lane->sent_at + LONGEST_HOLD_MS);
}

/* The poll that runs it ends in batches_poll. */
static void timer_fired(struct task *task)
{
    (void)task;
}

void batches_poll(struct batches *batches)
{
    struct bridge *bridge = batches->bridge;
    task_forget_deadlines(bridge, &batches->timer);
    batches->timer.run = timer_fired;
    bridge->tasks.current = &batches->timer;
    for (struct lane_state *lane = batches->lanes; lane < batches->lanes + LANE_COUNT; lane++) {
        if (lane->open != NULL && may_send(bridge, lane))
            send_batch(lane->open, &lane->open->statements);
    }
    for (struct list_node *node = batches->retrying.first, *next; node != NULL; node = next) {
        next = node->next;
        struct batch *batch = CONTAINER_OF(node, struct batch, in_retrying);
        if (!bridge_due(bridge, batch->retry_at)) continue;
        list_remove(node);
        send_batch(batch, &batch->statements);
    }
    bridge->tasks.current = NULL;
}

void batches_free(struct batches *batches)
{
    task_stop(batches->bridge, &batches->timer);
    while (batches->all.first != NULL)
        free_batch(CONTAINER_OF(batches->all.first, struct batch, node));
}
