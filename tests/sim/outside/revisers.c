#include "sim/outside/revisers.h"

#include "sim/checks/coverage.h"
#include "sim/checks/setup.h"
#include "sim/checks/witness.h"
#include "sim/faults.h"
#include "sim/host/disk.h"
#include "sim/outside/users.h"
#include "sim/outside/wish.h"
#include "sim/plan.h"

enum { MOST_REVISIONS = 3 };

static unsigned revisions_left;
static uint64_t prunes_before; /* There is one `prune` to a run. 0 until then. */

void revisers_begin(void)
{
    revisions_left = MOST_REVISIONS;
    prunes_before = 0;
}

void revisers_stop(void)
{
    revisions_left = 0;
}

static void retried(struct wish *wish, yyjson_val *ok)
{
    REQUIRE(slice_is_among(json_get_string(ok, "submitted"), "accepted existing"),
            "a retry was turned away: ", ok);
    yyjson_val *view = json_get(ok, "turn");
    witness_view(wish->book, view);
    const struct turn *failed = book_turn(wish->book, wish->id, NO_SLICE);
    const struct turn *retry =
        book_turn(wish->book, json_get_string(json_get(view, "report"), "request_id"), NO_SLICE);
    REQUIRE(slice_equals(json_get_string(retry->queued->fields, "retry_of"), wish->id),
            "retry: the reply names another turn");
    if (retry->queued->author == NULL) return; /* It came with a copy. */
    yyjson_val *context = json_get(retry->queued->notes, "context");
    yyjson_val *wanted =
        wish->text.len > 0 ? parse(wish->text) : json_get(failed->queued->notes, "context");
    REQUIRE(wanted != NULL ? yyjson_equals(context, wanted) : context == NULL,
            "context: a retry has the wrong one");
}

static void retry(struct book *book, struct slice id)
{
    struct wish wish = {book, .granted = retried, .id = id};
    if (plan_has(WITH_CONTEXTS) && one_in(2)) wish.text = slice_of("\"" SECRET "again\"");
    wish.json = COMMAND("retry", book, ",\"request_id\":", quoted(id),
                        wish.text.len > 0 ? ",\"context\":" : "", wish.text);
    wish_for(roll(50), wish);
    if (one_in(3)) wish_for(roll(50), wish);
}

static void rewound(struct wish *wish, yyjson_val *ok)
{
    const struct turn *turn = book_turn(wish->book, wish->id, NO_SLICE);
    REQUIRE(turn->is_rewound ? entry_is_synced(wish->book->fold.rewind)
                             : !yyjson_is_true(ok) && turn->place == 0,
            "commit, then act: a rewind was answered ", ok, ", and the disk says otherwise");
    if (one_in(2)) users_submit(wish->book, roll(20), true);
}

static void rewind_some(struct book *book, uint64_t delay_ms)
{
    struct wish wish = {book, .granted = rewound, .is_given_up = true};
    uint64_t choices = 0;
    for (const struct turn *turn = book->fold.turns; turn != NULL; turn = turn->next) {
        if (one_in(++choices)) wish.id = turn->id;
    }
    wish.json = COMMAND("rewind", book, ",\"request_id\":", quoted(wish.id));
    wish_for(delay_ms, wish);
}

static bool is_unused(const struct book *book)
{
    return book_any_turn(book) == NULL &&
           (book->last == NULL || book->last->record.time < prunes_before);
}

void revisers_note_pruning(void)
{
    for (struct book *book = books; book != NULL; book = book->next) {
        if (book->removed || book->entries == NULL) continue;
        book->removed = true;
        sqlite3_stmt *row = disk_query(
            "SELECT 1 FROM cairn_scopes WHERE id = ? AND name IS NOT NULL", book->scope_id);
        while (disk_next_row(row)) book->removed = false;
        REQUIRE(!book->removed || is_unused(book), "prune: ", book->name,
                " is unfinished or recent");
        if (book->removed) COVER(PRUNING);
    }
}

static void pruned(struct wish *wish, yyjson_val *ok)
{
    (void)ok;
    for (const struct book *book = books; book != NULL; book = book->next) {
        /* A copy counts as used when it is made. */
        REQUIRE(book->removed || book->last == NULL || !is_unused(book) ||
                    book->last->author == NULL || book->entries->author == NULL ||
                    book->last->landed_at >= wish->sent_at || world.set_back > 0,
                "prune: ", book->name, " is unused, and stays");
    }
}

static void prune(struct book *book, uint64_t delay_ms)
{
    prunes_before = wall_clock() - 100 + roll(200);
    wish_for(delay_ms,
             (struct wish){book, TEXT("{\"prune\":{\"before\":", prunes_before, "}}"), pruned});
}

void revisers_tend(struct book *book)
{
    const struct entry *result = book->fold.result;
    if (result == book->reviewed || !entry_is_synced(result) || revisions_left == 0) return;
    if (!plan_offers(WITH_REVISIONS | WITH_PRUNING)) return;
    book->reviewed = result;
    if (plan_has(WITH_PRUNING) && prunes_before == 0 && one_in(2)) prune(book, roll(100));
    if (!plan_has(WITH_REVISIONS)) return;
    if (!json_get_is(result->fields, "status", "completed") && !one_in(4)) {
        revisions_left--;
        retry(book, result->record.request_id);
    } else if (book_unfinished_turn(book) == NULL && !one_in(4)) {
        revisions_left--;
        rewind_some(book, roll(30));
    }
}

bool revisers_intrude(struct book *book)
{
    if (plan_offers(WITH_REVISIONS) && strikes(FAULT_REWIND)) {
        rewind_some(book, 0);
    } else if (plan_offers(WITH_PRUNING) && prunes_before == 0 && strikes(FAULT_PRUNE)) {
        prune(book, 0);
    } else {
        return false;
    }
    return true;
}
