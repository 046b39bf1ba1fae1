#include "sim/outside/answerers.h"

#include "sim/checks/coverage.h"
#include "sim/faults.h"
#include "sim/host/replicas.h"
#include "sim/outside/tools.h"
#include "sim/outside/wish.h"
#include "sim/plan.h"

enum { MOST_LISTINGS = 4 };

static unsigned listings;

void answerers_begin(void)
{
    listings = 0;
}

/* The latest of that kind about the call, or NULL. */
static struct entry *find_entry(const struct book *book, enum record_kind kind,
                                struct slice call_id, const char *key, struct slice value)
{
    struct entry *found = NULL;
    for (struct entry *entry = book->entries; entry != NULL; entry = entry->next) {
        if (entry->record.kind == kind &&
            slice_equals(json_get_string(entry->fields, "call_id"), call_id) &&
            slice_equals(key != NULL ? json_get_string(entry->fields, key) : entry->record.payload,
                         value))
            found = entry;
    }
    return found;
}

static void approved(struct wish *wish, yyjson_val *ok)
{
    yyjson_val *sent = json_get(parse(wish->json), "approve");
    const struct entry *answer = find_entry(wish->book, RECORD_APPROVAL_RESOLVED, wish->id, "by",
                                            json_get_string(sent, "by"));
    REQUIRE(!yyjson_is_true(ok) ||
                (entry_is_synced(answer) && slice_equals(answer->record.payload, wish->text) &&
                 json_get_true(answer->fields, "approved") == json_get_true(sent, "approved")),
            "commit, then act: an answer to ", wish->id, " was acknowledged and is not on disk");
}

static void approve(struct book *book, const struct call *call, uint64_t delay_ms)
{
    struct wish wish = {book, .granted = approved, .id = call->id};
    bool approves = !one_in(4);
    uint64_t person = roll(1000000);
    if (approves && plan_offers(WITH_EDITS) && one_in(3))
        wish.text = TEXT("{\"for\":", person, "}");
    wish.json =
        COMMAND("approve", book, ",\"call_id\":", quoted(call->id), ",\"approved\":", approves,
                TEXT(",\"reason\":\"as I said\",\"by\":\"", person, "\""),
                wish.text.len > 0 ? ",\"input\":" : "", wish.text);
    wish_for(delay_ms, wish);
}

/* What has waited since before the first page, and still does, has been on one of them. */
static void check_listing(const struct wish *wish)
{
    for (const struct book *book = books; book != NULL; book = book->next) {
        for (const struct call *call = book->fold.calls; call != NULL && !book->removed;
             call = call->next) {
            REQUIRE(!call_awaits_approval(call) || call->asked->landed_at >= wish->began_at ||
                        call->asked->author == NULL || (call->asked->listings & wish->cursor) != 0,
                    "approvals: ", call->id, " waits, and is not listed");
        }
    }
}

static void listed(struct wish *wish, yyjson_val *page)
{
    JSON_EACH (approval, page) {
        const struct book *book = ledger_book(json_get_string(approval, "session"));
        struct slice id = json_get_string(approval, "call_id");
        if (book->removed) continue;
        struct entry *asked = find_entry(book, RECORD_APPROVAL_REQUESTED, id, NULL,
                                         TEXT(json_get(approval, "input")));
        REQUIRE(entry_is_synced(asked), "approvals: nobody asked for ", approval);
        const struct call *call = book_call(book, id);
        REQUIRE(call->answer == NULL || call->answer->landed_at >= wish->sent_at, "approvals: ", id,
                " is listed after its answer");
        asked->listings |= wish->cursor;
    }
    if (yyjson_arr_size(page) == 0) {
        check_listing(wish);
        return;
    }
    if (slice_contains(wish->json, "after")) COVER(LISTING);
    wish->json = TEXT("{\"approvals\":{\"limit\":", between(1, 3),
                      ",\"after\":", yyjson_arr_get_last(page), "}}");
    wish_for(roll(10), *wish);
}

static void list_approvals(struct book *book)
{
    uint64_t delay_ms = roll(30);
    wish_for(delay_ms, (struct wish){book, slice_of("{\"approvals\":{\"limit\":1}}"), listed,
                                     .cursor = 1U << listings++, .began_at = world.now + delay_ms});
}

static void tend_approval(struct book *book, struct call *call)
{
    call->has_approver = true;
    bool takes_days = one_in(8);
    approve(book, call, roll(takes_days ? 3 * DAY_MS : 150));
    if (one_in(4)) approve(book, call, roll(500));
    if (takes_days && plan.is_serving) later(roll(DAY_MS), NULL, replicas_redeploy, NULL);
    if (listings < MOST_LISTINGS && one_in(3)) list_approvals(book);
}

static void resolved(struct wish *wish, yyjson_val *ok)
{
    const struct entry *answer =
        find_entry(wish->book, RECORD_CALL_ANSWERED, wish->id, NULL, wish->text);
    REQUIRE(!yyjson_is_true(ok) || entry_is_synced(answer), "commit, then act: an answer to ",
            wish->id, " was acknowledged and is not on disk");
    if (!yyjson_is_true(ok) && answer == NULL) COVER(REFUSED_ANSWER);
}

static void resolve(struct book *book, const struct call *call, uint64_t delay_ms)
{
    struct mark *mark = mark_new();
    mark->call_id = call->id;
    mark->is_answer = mark->is_delivered = true;
    struct wish wish = {book, .granted = resolved, .id = call->id,
                        .text = TEXT(quoted(mark->label))};
    wish.json = COMMAND("resolve", book, ",\"call_id\":", quoted(call->id),
                        one_in(4) ? ",\"error\":" : ",\"output\":", wish.text);
    wish_for(delay_ms, wish);
}

static void tend_suspension(struct book *book, struct call *call)
{
    call->has_answerer = true;
    uint64_t deadline = json_get_number(call->suspended->fields, "deadline");
    uint64_t left = deadline - MIN_OF(deadline, wall_clock());
    if (deadline != 0 && left < 2 * FAR_MS && !one_in(3)) {
        if (one_in(2)) resolve(book, call, left - MIN_OF(left, 10) + roll(20));
        return;
    }
    resolve(book, call, roll(deadline == 0 && one_in(8) ? 3 * DAY_MS : 150));
    if (one_in(4)) resolve(book, call, roll(300));
}

void answerers_tend(struct book *book)
{
    if (!plan_has(WITH_APPROVALS | WITH_ANSWERS)) return;
    for (struct call *call = book->fold.calls; call != NULL; call = call->next) {
        if (call_is_asking(call) && !call->has_approver) tend_approval(book, call);
        if (call->suspended != NULL && !call->has_answerer) tend_suspension(book, call);
    }
}

bool answerers_intrude(struct book *book)
{
    const struct call *asked = book->fold.calls;
    while (asked != NULL && asked->asked == NULL) asked = asked->next;
    const struct call *open = plan_offers(WITH_ANSWERS) ? book->fold.calls : NULL;
    while (open != NULL && (open->result != NULL ||
                            tools_find(json_get_string(open->made->fields, "tool")) == NULL))
        open = open->next;

    if (asked != NULL && asked->result == NULL && strikes(FAULT_APPROVE)) {
        approve(book, asked, 0);
    } else if (open != NULL && strikes(FAULT_RESOLVE)) {
        resolve(book, open, 0);
    } else {
        return false;
    }
    return true;
}
