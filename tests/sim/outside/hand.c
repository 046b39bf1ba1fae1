#include "sim/outside/hand.h"

#include "sim/faults.h"
#include "sim/host/replicas.h"
#include "sim/outside/cell.h"
#include "sim/outside/tools.h"
#include "sim/plan.h"

struct link {
    struct link *next;
    struct hand *hand;
    struct node *node;
    struct book *book;
    struct slice connection;  /* Empty for a standing one. */
    const struct entry *open; /* The book's, when it was dialled. */
    bool is_cut;
    struct buffer outbox; /* Frames for the core, as the inside of a JSON list. */
    struct request *poll;
};

struct errand {
    struct errand *next;
    struct link *link;
    struct tool_run *run;
    bool released;
};

/* A start that the hand has said it never saw, and so must never run. */
struct denial {
    struct denial *next;
    struct slice id;
    uint64_t start;
};

struct hand {
    uint64_t restarts;
    uint64_t dials;
    bool is_dialling;
    struct link *links; /* Newest first. */
    struct errand *errands;
    struct denial *denials;
    struct cell *cells;
};

static struct hand *hand_of(struct node *node, struct book *book)
{
    struct hand **place =
        plan_has(WITH_LOCAL_CELLS) ? &node->books[book->number].local_hand : &book->hand;
    if (*place == NULL) *place = NEW(struct hand);
    return *place;
}

static void cut(struct link *link);

static void answer_poll(void *subject)
{
    struct link *link = subject;
    struct request *poll = link->poll;
    if (poll == NULL || (!link->is_cut && link->outbox.len == 0)) return;
    link->poll = NULL;
    if (!link->is_cut && !plan_has(WITH_LOCAL_CELLS) && strikes(FAULT_LINK_CUT)) cut(link);
    struct slice answer = link->is_cut
                              ? slice_of("{\"ok\":{\"closed\":\"the link broke\"}}")
                              : TEXT("{\"ok\":{\"frames\":[", buffer_slice(&link->outbox), "]}}");
    link->outbox.len = 0;
    TRACE(link->node, "hears ", answer);
    request_answer(poll, answer, false);
}

static void flush(struct link *link)
{
    later(roll(5), link->node, answer_poll, link);
}

static void cut(struct link *link)
{
    link->is_cut = true;
    flush(link);
}

static void restart(struct hand *hand)
{
    for (struct link *link = hand->links; link != NULL; link = link->next) cut(link);
    hand->restarts++;
    hand->errands = NULL;
    hand->denials = NULL;
    hand->cells = NULL;
}

static void put_result(struct link *link, struct slice id, const char *outcome, struct slice value)
{
    buffer_comma(&link->outbox);
    PUT(&link->outbox, quoted(TEXT("{\"type\":\"result\",\"call_id\":", quoted(id),
                                   ",\"outcome\":\"", outcome, "\",\"value\":", value, "}")));
    flush(link);
}

static void report(const struct errand *errand)
{
    const struct tool_run *run = errand->run;
    if (errand->released) {
        put_result(errand->link, run->mark->call_id, "unknown", slice_of("\"it was released\""));
    } else if (run->mark->is_delivered) {
        put_result(errand->link, run->mark->call_id, run->fails ? "failed" : "completed",
                   run->value);
    }
}

static void finish(void *subject)
{
    struct errand *errand = subject;
    errand->run->mark->is_delivered = true;
    if (!errand->released) report(errand);
}

static bool was_denied(const struct hand *hand, struct slice id, uint64_t start)
{
    for (const struct denial *denial = hand->denials; denial != NULL; denial = denial->next) {
        if (slice_equals(denial->id, id) && start <= denial->start) return true;
    }
    return false;
}

static void receive_about_call(struct link *link, yyjson_val *frame, struct slice id)
{
    struct hand *hand = link->hand;
    struct errand *errand = hand->errands;
    while (errand != NULL && !slice_equals(errand->run->mark->call_id, id)) errand = errand->next;
    uint64_t start = json_get_number(frame, "start");
    if (json_get_is(frame, "type", "call") && was_denied(hand, id, start)) return;

    if (json_get_is(frame, "type", "release")) {
        const struct book *book = link->book;
        REQUIRE(book->removed || entry_is_synced(book_call(book, id)->result),
                "commit, then act: ", id, " was released before its result was on disk");
        if (errand != NULL) errand->released = true;
    } else if (errand != NULL) {
        errand->link = link;
        report(errand);
    } else if (json_get_is(frame, "type", "ask")) {
        struct denial *denial = NEW(struct denial);
        *denial = (struct denial){hand->denials, TEXT(id), start};
        hand->denials = denial;
        put_result(link, id, "missing", slice_of("null"));
    } else {
        errand = NEW(struct errand);
        *errand =
            (struct errand){hand->errands, link,
                            tools_run(link->node, link->book, id, json_get_string(frame, "tool"),
                                      json_get(frame, "input"))};
        hand->errands = errand;
        later(errand->run->duration_ms, NULL, finish, errand);
    }
}

static void transmit(void *subject)
{
    struct request *request = subject;
    struct link *link = request->state;
    bool is_far = !plan_has(WITH_LOCAL_CELLS);
    if (link->is_cut ? one_in(2) : strikes(FAULT_SEND_REFUSED)) {
        request_answer(request, slice_of("{\"error\":{\"detail\":\"no way\",\"unsent\":true}}"),
                       false);
        return;
    }
    JSON_EACH (text, json_get(request->json, "frames")) {
        if (!link->is_cut && is_far && strikes(FAULT_LINK_CUT)) cut(link);
        if (link->is_cut) break;
        TRACE(link->node, "sends ", json_string(text));
        yyjson_val *frame = parse(json_string(text));
        struct slice id = json_get_string(frame, "call_id");
        if (id.len > 0) {
            receive_about_call(link, frame, id);
        } else {
            cells_receive(&link->hand->cells, frame, &link->outbox);
        }
        if (is_far && strikes(FAULT_HAND_RESTARTS)) restart(link->hand);
    }
    flush(link);
    bool breaks = link->is_cut && one_in(2);
    request_answer_later(request, roll(3), breaks ? ERROR_ANSWER("broken pipe") : OK_NULL);
}

static struct link *add_link(struct node *node, struct book *book, struct slice connection)
{
    struct hand *hand = hand_of(node, book);
    struct link *link = NEW(struct link);
    *link = (struct link){hand->links,
                          hand,
                          node,
                          book,
                          connection,
                          book->fold.open,
                          .outbox = buffer_in(&world.arena)};
    return hand->links = link;
}

static struct slice catalog(const struct hand *hand)
{
    struct buffer frame = buffer_in(&world.arena);
    PUT(&frame, "{\"type\":\"catalog\",\"version\":1,\"name\":\"" HAND_NAME "\",\"runtime_id\":\"r",
        hand->restarts, "\"");
    if (!plan_has(WITH_LOCAL_CELLS)) {
        PUT(&frame, ",\"tools\":");
        tools_put_list(&frame, true, false);
    }
    PUT(&frame, "}");
    return buffer_slice(&frame);
}

static struct link *find_link(struct node *node, struct book *book, struct slice connection)
{
    struct link *link = hand_of(node, book)->links;
    while (link != NULL && !(link->node == node && slice_equals(link->connection, connection))) {
        link = link->next;
    }
    return link;
}

/* The tenth failure in a row would be final. */
static void prepare(struct request *request)
{
    bool fails = struck(FAULT_NO_EXECUTOR) < 4 && strikes(FAULT_NO_EXECUTOR);
    if (fails) node_excuse(request->node, LONGEST_BACKOFF_MS);
    struct presence *presence = &request->node->books[request->book->number];
    bool is_new = !fails && !presence->is_prepared && !json_get_true(request->json, "check");
    presence->is_prepared |= is_new;
    request_answer_later(request, roll(10),
                         fails ? ERROR_ANSWER(NO_EXECUTOR) : TEXT("{\"ok\":", is_new, "}"));
}

void hand_release(struct node *node, struct book *book)
{
    struct link *link = find_link(node, book, NO_SLICE);
    if (link != NULL) cut(link);
    node->books[book->number].local_hand = NULL;
    node->books[book->number].is_prepared = false;
}

void hand_serve(struct request *request)
{
    struct node *node = request->node;
    struct book *book = request->book;
    struct slice op = json_get_string(request->json, "op");
    struct slice connection = json_get_string(request->json, "connection");
    if (slice_is(op, "prepare")) {
        prepare(request);
        return;
    }
    REQUIRE(node->replica == NULL || connection.len > 0 || node->books[book->number].is_prepared,
            op, " comes before `prepare`, or after `released`");
    struct link *link = find_link(node, book, connection);
    if (slice_is(op, "remote_catalog") && connection.len == 0 && (link == NULL || link->is_cut)) {
        link = add_link(node, book, NO_SLICE);
    }
    REQUIRE(link != NULL, op, " names no link");

    if (slice_is(op, "remote_catalog")) {
        request_answer_later(request, roll(5),
                             link->is_cut
                                 ? ERROR_ANSWER("the link broke")
                                 : TEXT("{\"ok\":{\"frame\":", quoted(catalog(link->hand)),
                                        ",\"max_frame_bytes\":100000,\"timeout_ms\":1000}}"));
    } else if (slice_is(op, "remote_send")) {
        request->state = link;
        later(roll(3), node, transmit, request);
    } else if (slice_is(op, "remote_poll")) {
        link->poll = request;
        flush(link);
    } else {
        REQUIRE(!slice_contains(json_get_string(request->json, "reason"), "frame"),
                "the core took a good frame for a bad one");
        cut(link);
        request_answer_later(request, 0, OK_NULL);
    }
}

static void attached(struct order *order, yyjson_val *ok)
{
    struct link *link = order->subject;
    if (ok == NULL) cut(link);
    link->book->news++;
    if (link->node->replica != NULL) replicas_resume(link->node, link->book);
}

static struct slice scope_member(const struct link *link)
{
    return link->node->replica != NULL ? TEXT(",\"scope\":", quoted(link->book->name)) : NO_SLICE;
}

static void attach(void *subject)
{
    struct link *link = subject;
    node_command(link->node,
                 TEXT("{\"attach\":{\"hand\":\"" HAND_NAME "\",\"connection\":",
                      quoted(link->connection), scope_member(link), "}}"),
                 (struct order){.answered = attached, .subject = link, .may_be_refused = true});
}

static void detach(void *subject)
{
    struct link *link = subject;
    node_command(
        link->node,
        TEXT("{\"detach\":{\"connection\":", quoted(link->connection), scope_member(link), "}}"),
        (struct order){0});
}

static struct node *wanted_owner(const struct book *book)
{
    struct node *opener = book->fold.open != NULL ? book->fold.open->author : NULL;
    if (!plan.is_serving) {
        return opener == NULL || opener->dead || opener->closing || !opener->is_open ? NULL
                                                                                     : opener;
    }
    const struct turn *turn = book_unfinished_turn(book);
    if (turn == NULL || book->removed) return NULL;
    if (opener != NULL && node_drives_for(opener, turn->owner)) return opener;
    struct node *node = nodes;
    while (node != NULL && !node_drives_for(node, turn->owner)) node = node->next;
    return node;
}

/* The owner that the hand should be linked to and is not, if any. */
static struct node *unlinked_owner(struct book *book)
{
    struct node *owner = wanted_owner(book);
    const struct link *link = owner != NULL ? hand_of(owner, book)->links : NULL;
    if (link == NULL || link->is_cut || link->node != owner) return owner;
    /* Another process has been at the turn, and may have left it waiting for this hand. */
    return link->open != book->fold.open && book->fold.open != NULL &&
                   book->fold.open->author != owner
               ? owner
               : NULL;
}

static void dial(void *subject)
{
    struct book *book = subject;
    struct hand *hand = book->hand;
    struct node *owner = unlinked_owner(book);
    hand->is_dialling = false;
    if (owner == NULL) return;
    if (hand->links != NULL) cut(hand->links);
    if (hand->links != NULL && plan.is_serving) later(0, hand->links->node, detach, hand->links);
    later(0, owner, attach, add_link(owner, book, TEXT("link", ++hand->dials)));
}

void hands_tend(void)
{
    if (!plan_has(WITH_HAND)) return;
    for (struct book *book = books; book != NULL; book = book->next) {
        if (unlinked_owner(book) == NULL || book->hand->is_dialling) continue;
        book->hand->is_dialling = true;
        later(one_in(6) ? between(1000, 3000) : roll(20), NULL, dial, book);
    }
}
