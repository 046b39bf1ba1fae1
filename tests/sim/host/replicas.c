#include "sim/host/replicas.h"

#include "sim/checks/coverage.h"
#include "sim/checks/witness.h"
#include "sim/host/disk.h"
#include "sim/outside/hand.h"
#include "sim/plan.h"

static struct replica *replicas;

/* A `resume` that the host owes. */
struct alarm {
    struct node *node;
    struct book *book; /* NULL for all. */
};

static struct replica *add(struct replica replica)
{
    replica.next = replicas;
    replicas = NEW(struct replica);
    *replicas = replica;
    return replicas;
}

bool replicas_drive_for(struct slice owner)
{
    const struct replica *replica = replicas;
    while (replica != NULL && !replica_drives_for(replica, owner)) {
        replica = replica->next;
    }
    return replica != NULL;
}

/* One that does not look for what others write needs a peer that does. */
void replicas_begin(void)
{
    static const char *const owners[][4] = {{FIRST_OWNER, FIRST_OWNER, SECOND_OWNER, "desk"},
                                            {"#1", "#1", "billing", "#2"}};
    replicas = NULL;
    for (unsigned i = 0; i < plan.replicas; i++) {
        uint64_t which = i < 2 ? i : roll(COUNT_OF(*owners));
        struct replica replica = {.owner = slice_of(owners[plan.has_unnamed][which]),
                                  .is_restarted = true};
        bool has_peer = replicas_drive_for(replica.owner);
        replica.concurrency =
            one_in(plan.sessions > USUAL_SESSIONS ? 8 : 3) ? MOST_BOOKS : between(1, 3);
        replica.is_cramped = one_in(6);
        replica.drives = i == 0 || !one_in(which == 3 ? 2 : 8);
        replica.has_timers = plan_has(WITH_NO_SHARING) ? one_in(2) : !has_peer || !one_in(6);
        /* A hand would have to know which sessions it is for. */
        replica.is_on_request = has_peer && replica.drives && !plan_has(WITH_HAND) && one_in(5);
        if (plan.has_unnamed && which == 2 && replica_looks_for_work(&replica) && one_in(2))
            replica.former_owner = slice_of("#1");
        add(replica);
    }
}

void replicas_stop(void)
{
    for (struct replica *replica = replicas; replica != NULL; replica = replica->next) {
        replica->is_restarted = false;
    }
}

static void send_resume(void *subject);

static void resumed(struct order *order, yyjson_val *ok)
{
    struct alarm *alarm = order->subject;
    struct node *node = order->node;
    if (alarm->book != NULL) node->books[alarm->book->number].resumes--;
    if (json_get(ok, "error") != NULL) witness_error(node, ok);
    if (ok != NULL && alarm->book == NULL && node->replica->drives && !node->has_cause_to_write &&
        !node->closing && book_unfinished_turn(books) != NULL) {
        COVER(QUIET_START);
    }
    /* An instance with timers tries again by itself. */
    if (ok != NULL || (alarm->book == NULL && node->replica->has_timers)) return;
    later(disk_patience_ms(), node, send_resume, alarm);
}

static void send_resume(void *subject)
{
    struct alarm *alarm = subject;
    if (alarm->node->closing) return;
    if (alarm->book != NULL) alarm->node->books[alarm->book->number].resumes++;
    alarm->node->has_cause_to_write |= alarm->node->replica->is_on_request;
    node_command(alarm->node,
                 alarm->book != NULL ? COMMAND("resume", alarm->book, "")
                                     : slice_of("{\"resume\":{}}"),
                 (struct order){.answered = resumed, .subject = alarm});
}

static struct alarm *new_alarm(struct node *node, struct book *book)
{
    struct alarm *alarm = NEW(struct alarm);
    *alarm = (struct alarm){node, book};
    return alarm;
}

void replicas_resume(struct node *node, struct book *book)
{
    later(0, node, send_resume, new_alarm(node, book));
}

static void ring(void *subject)
{
    struct alarm *alarm = subject;
    if (alarm->node->books[alarm->book->number].alarm != alarm) return;
    COVER(ALARM);
    send_resume(alarm);
}

void replicas_serve(struct request *request)
{
    struct node *node = request->node;
    yyjson_val *notice = request->json;
    TRACE(node, "says ", notice);
    if (json_get_is(notice, "op", "error")) {
        witness_error(node, notice);
    } else if (json_get_is(notice, "state", "due")) {
        later(roll(20), node, send_resume, new_alarm(node, request->book));
    } else if (json_get_is(notice, "state", "released")) {
        COVER(EVICTION);
        if (request->book->fold.later != NULL && replica_looks_for_work(node->replica))
            COVER(FAR_EVICTION);
        hand_release(node, request->book);
    } else if (json_get_is(notice, "state", "resting") && node->replica->has_timers) {
        node->books[request->book->number].rested_at = world.now;
        node->books[request->book->number].set_back = world.set_back;
    } else if (json_get_is(notice, "state", "resting")) {
        uint64_t retry_at = json_get_number(notice, "retry_at");
        struct alarm *alarm = retry_at != 0 ? new_alarm(node, request->book) : NULL;
        node->books[request->book->number].alarm = alarm;
        if (alarm != NULL) later(retry_at - MIN_OF(retry_at, wall_clock()), node, ring, alarm);
    }
}

/* `earlier` is the instance that has ended in this process, if any. */
static void start_instance(struct replica *replica, const struct node *earlier)
{
    struct node *node = replica->node = node_start();
    node->replica = replica;
    if (earlier != NULL) node->process = earlier->process;
    struct slice serve = plan_serve(replica, earlier != NULL);
    TRACE(node, "serves in ", node->process->name, ": ", serve);
    node_command(node, serve, (struct order){0});
    send_resume(new_alarm(node, replica->is_on_request ? books : NULL));
}

static bool process_lives_on(const struct node *node)
{
    return node != NULL && node->out_of_memory && !node->closing;
}

static void start(void *subject)
{
    struct replica *replica = subject;
    replica->is_starting = false;
    if (replica->is_restarted)
        start_instance(replica, process_lives_on(replica->node) ? replica->node : NULL);
}

static bool has_cover(const struct replica *replica)
{
    const struct node *node = nodes;
    while (node != NULL &&
           !(node_drives_for(node, replica->owner) && replica_looks_for_work(node->replica))) {
        node = node->next;
    }
    return node != NULL;
}

void replicas_tend(void)
{
    for (struct replica *replica = replicas; replica != NULL; replica = replica->next) {
        const struct node *node = replica->node;
        if (replica->is_starting || !replica->is_restarted) continue;
        if (node != NULL && !node->dead) continue;
        replica->is_starting = true;
        if (process_lives_on(node)) {
            later(0, NULL, start, replica);
            continue;
        }
        /* A start looks for work, so a slow one leaves the others to find it unasked. */
        bool is_slow = node != NULL && has_cover(replica) && one_in(2);
        later(is_slow ? between(2000, 4000) : between(1, 40), NULL, start, replica);
    }
}

static void start_spare(void *subject)
{
    start_instance(subject, NULL);
}

void replicas_add_spare(const struct replica *like)
{
    struct replica spare = {NULL, like->owner, like->concurrency, .drives = like->drives,
                            .has_timers = true};
    later(0, NULL, start_spare, add(spare));
}

void replicas_redeploy(void *unused)
{
    (void)unused;
    if (nodes != NULL) later(0, nodes, node_close, nodes);
}
