#include "sim/host/workers.h"

#include "sim/host/disk.h"
#include "sim/plan.h"

static struct worker *workers;

void workers_begin(void)
{
    workers = NULL;
}

static struct worker *find(struct slice id)
{
    struct worker *worker = workers;
    while (worker != NULL && !slice_equals(worker->id, id)) worker = worker->next;
    return worker;
}

const struct worker *workers_find(struct slice id)
{
    return find(id);
}

static struct worker *find_or_add(struct slice id, struct node *node)
{
    struct worker *worker = find(id);
    if (worker != NULL) return worker;
    worker = NEW(struct worker);
    *worker = (struct worker){workers, arena_keep(&world.arena, id), node};
    return workers = worker;
}

bool worker_holds(const struct worker *worker)
{
    return worker != NULL && worker->expires_at > wall_clock() &&
           (plan.liveness == BY_LEASE || !worker->node->dead);
}

static void use_lock(void *subject)
{
    struct request *request = subject;
    struct node *node = request->node;
    struct slice op = json_get_string(request->json, "op");
    struct slice id = slice_from(json_get_string(request->json, "name"), strlen("cairn worker "));
    struct slice answer = OK_NULL;
    if (slice_is(op, "unlock")) {
        REQUIRE(worker_holds(find(id)) && find(id)->node == node, "it ends a lock that it lacks");
        find(id)->expires_at = 0;
    } else if (node_is_short(node)) {
        answer = SHORTAGE_ANSWER;
    } else if (slice_is(op, "lock")) {
        REQUIRE(find(id) == NULL, "the id of a worker is used again: ", id);
        find_or_add(id, node)->expires_at = UINT64_MAX;
        answer = slice_of("{\"ok\":true}");
    } else {
        answer = TEXT("{\"ok\":", worker_holds(find(id)), "}");
    }
    TRACE(node, op, " ", id, ": ", answer);
    request_answer_later(request, roll(2), answer);
}

void workers_serve(struct request *request)
{
    REQUIRE(plan.liveness == BY_LOCK, "the host has no locks: ", request->json);
    later(roll(2), request->node, use_lock, request);
}

void workers_doubt_all(void)
{
    for (struct worker *worker = workers; worker != NULL; worker = worker->next) {
        if (plan.liveness == BY_LEASE) worker->lapsed_until = world.now;
    }
}

void workers_read_leases(struct node *author)
{
    for (struct worker *worker = workers; worker != NULL; worker = worker->next) {
        if (!worker_holds(worker)) worker->lapsed_until = world.now;
        worker->expires_at = 0;
    }
    sqlite3_stmt *rows = disk_query("SELECT id, expires_at FROM cairn_workers", 0);
    while (disk_next_row(rows)) {
        find_or_add(disk_text(rows, 0), author)->expires_at = disk_number(rows, 1);
    }
}
