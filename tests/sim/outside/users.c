#include "sim/outside/users.h"

#include "sim/checks/setup.h"
#include "sim/checks/witness.h"
#include "sim/faults.h"
#include "sim/host/replicas.h"
#include "sim/outside/answerers.h"
#include "sim/outside/application.h"
#include "sim/outside/copies.h"
#include "sim/outside/hand.h"
#include "sim/outside/revisers.h"
#include "sim/outside/tools.h"
#include "sim/outside/wish.h"
#include "sim/plan.h"

enum { PROMPT_GAP_MS = 150 };

static uint64_t last_id;

static void submitted(struct wish *wish, yyjson_val *ok)
{
    REQUIRE(json_get_is(ok, "submitted", "accepted") || json_get_is(ok, "submitted", "existing"),
            "a prompt was turned away: ", ok);
    witness_view(wish->book, json_get(ok, "turn"));
    const struct turn *turn = book_turn(wish->book, wish->id, NO_SLICE);
    REQUIRE(turn != NULL && slice_equals(turn->queued->record.payload, wish->text),
            "the prompt of ", wish->id, " is not the one that was sent");
    uint64_t at = json_get_number(json_get(parse(wish->json), "submit"), "at");
    REQUIRE(at <= turn->queued->record.time + world.set_back ||
                at == json_get_number(turn->queued->fields, "at"),
            "time: ", wish->id, " has lost its own");
    REQUIRE(slice_contains(wish->json, SECRET) ==
                slice_equals(json_get_string(json_get(turn->queued->notes, "context"), "user"),
                             TEXT(SECRET, wish->id)),
            "context: ", wish->id, " has lost its own");
}

static void put_options(struct buffer *members, const struct wish *wish, uint64_t delay_ms)
{
    if (plan_offers(WITH_CONTEXTS) && !one_in(4))
        PUT(members, ",\"context\":{\"user\":\"" SECRET, wish->id, "\"}");
    /* An upgrade may drop a tool, whose name is then refused. */
    if (plan_offers(WITH_CONTEXTS) && !plan_has(WITH_UPGRADES) && one_in(2))
        PUT(members, ",\"tools\":[", tools_pick_some(), "]");
    if (plan_offers(WITH_OUTPUT) && wish->text.len > 0 && !one_in(3))
        PUT(members, ",\"output\":" OUTPUT_SCHEMA);
    if (plan_offers(WITH_LATER) && one_in(2))
        PUT(members, ",\"at\":", wall_clock() + delay_ms + plan_choose_wait_ms());
}

struct slice users_submit(struct book *book, uint64_t delay_ms, bool may_be_odd)
{
    struct wish wish = {book, .granted = submitted, .id = TEXT("r", ++last_id)};
    struct buffer members = buffer_in(&world.arena);
    PUT(&members, ",\"request_id\":", quoted(wish.id));
    if (may_be_odd && plan_has(WITH_SMALL_WINDOW) && one_in(5)) {
        PUT(&members, ",\"compact\":true");
    } else {
        wish.text = TEXT(quoted(mark_prose(mark_new(), plan_has(WITH_SMALL_WINDOW) ? 400 : 15)));
        if (may_be_odd && plan_has(WITH_TIGHT_LIMITS) && one_in(4)) {
            wish.text = TEXT(
                "[{\"type\":\"text\",\"text\":", wish.text,
                "},{\"type\":\"image\",\"mimeType\":\"image/png\",\"data\":\"" LARGE_IMAGE "\"}]");
        }
        PUT(&members, ",\"prompt\":", wish.text);
    }
    if (plan.rounds > 0) put_options(&members, &wish, delay_ms);
    if (plan_has(WITH_HAND) && !one_in(4)) PUT(&members, ",\"hand\":\"" HAND_NAME "\"");
    /* An instance that serves puts its own in its place. */
    if (plan_has(WITH_MIGRATION) && !one_in(4)) {
        PUT(&members, ",\"owner\":", quoted(slice_of(one_in(4) ? SECOND_OWNER : FIRST_OWNER)));
    }
    wish.json = COMMAND("submit", book, buffer_slice(&members));
    wish_for(delay_ms, wish);
    if (may_be_odd && one_in(6)) wish_for(delay_ms + roll(100), wish);
    return wish.id;
}

static void cancelled(struct wish *wish, yyjson_val *ok)
{
    const struct turn *turn = book_turn(wish->book, wish->id, NO_SLICE);
    witness_view(wish->book, json_get(ok, "turn"));
    REQUIRE(entry_is_synced(turn->cancel) || entry_is_synced(turn->result),
            "commit, then act: a cancel of ", wish->id, " was acknowledged and is not on disk");
}

static void cancel(struct book *book)
{
    struct wish wish = {book, .granted = cancelled, .id = book_unfinished_turn(book)->id};
    if (one_in(4)) wish.id = book->fold.turns->id;
    wish.json = COMMAND("cancel", book, ",\"request_id\":", quoted(wish.id));
    wish_for(0, wish);
}

static void steered(struct wish *wish, yyjson_val *ok)
{
    const struct entry *entry = wish->book->entries;
    while (entry != NULL && !slice_equals(json_get_string(entry->fields, "id"), wish->id)) {
        entry = entry->next;
    }
    REQUIRE(yyjson_is_true(ok) == entry_is_synced(entry), "steer ", wish->id, " was answered ", ok,
            ", and the disk says otherwise");
}

static void steer(struct book *book)
{
    struct wish wish = {book, .granted = steered, .id = TEXT("steer", ++last_id)};
    wish.json = COMMAND("steer", book, ",\"id\":", quoted(wish.id),
                        ",\"prompt\":", quoted(mark_new()->label));
    wish_for(0, wish);
}

static void taken_over(struct wish *wish, yyjson_val *ok)
{
    wish->book->is_being_taken_over = false;
    if (json_get(ok, "error") != NULL) witness_error(wish->node, ok);
}

/* A turn with no owner needs only to be asked for. */
static void take_over(struct book *book, uint64_t delay_ms)
{
    struct wish wish = {book, .granted = taken_over, .resumes = true};
    wish.takes_over = book_any_turn(book)->owner.len > 0;
    wish.json = COMMAND("resume", book, ",\"take_over\":", wish.takes_over);
    book->is_being_taken_over = true;
    wish_for(delay_ms, wish);
}

static void watching(struct wish *wish, yyjson_val *ok)
{
    (void)ok;
    const struct entry *last = wish->book->last;
    struct presence *presence = &wish->node->books[wish->book->number];
    if (world.now >= presence->watched_until) {
        presence->watched = last;
        presence->watched_from =
            last == NULL ? 0 : last->record.seq - !record_is(last->record.kind, IS_EVENT);
    }
    presence->watched_until = MAX_OF(presence->watched_until, wish->sent_at + wish->cursor);
}

static void watch(struct book *book, uint64_t delay_ms)
{
    struct wish wish = {book, .granted = watching, .cursor = between(100, 5000)};
    wish.json = COMMAND("watch", book, ",\"milliseconds\":", wish.cursor);
    wish_for(delay_ms, wish);
}

bool users_intrude(struct book *book)
{
    if (!book->is_in_use || book_unfinished_turn(book) == NULL) return false;

    if (strikes(FAULT_SUBMIT)) {
        users_submit(book, 0, true);
    } else if (strikes(FAULT_CANCEL)) {
        cancel(book);
    } else if (strikes(FAULT_STEER)) {
        steer(book);
    } else if (plan.is_serving && strikes(FAULT_TAKE_OVER)) {
        take_over(book, 0);
    } else if (plan.is_serving && strikes(FAULT_WATCH)) {
        watch(book, 0);
    } else {
        return answerers_intrude(book) || revisers_intrude(book);
    }
    return true;
}

void users_tend(void)
{
    for (struct book *book = books; book != NULL; book = book->next) {
        const struct turn *turn = book_any_turn(book);
        if (book->is_in_use && !book->removed) revisers_tend(book);
        /* A scheduler drives an import even if nobody heard that it landed. */
        if (turn != NULL && (book->is_in_use || plan.is_serving)) answerers_tend(book);
        if (turn == NULL || !book->is_in_use) continue;
        if (plan.is_serving && turn->at <= wall_clock() && !book->removed &&
            !book->is_being_taken_over && !replicas_drive_for(turn->owner)) {
            take_over(book, between(10, 200));
        }
    }
}

static void ask_for_page(struct wish wish, uint64_t delay_ms)
{
    wish.node = NULL;
    wish.json =
        COMMAND("page", wish.book, ",\"after\":", wish.cursor, ",\"limit\":", between(5, 90),
                wish.id.len > 0 ? TEXT(",\"request_id\":", quoted(wish.id)) : NO_SLICE);
    wish_for(delay_ms, wish);
}

static void paged(struct wish *wish, yyjson_val *page)
{
    witness_page(wish->book, page, wish->cursor, wish->id, wish->newest);
    wish->cursor = json_get_number(page, "next_cursor");
    if (json_get_true(page, "has_more")) ask_for_page(*wish, 0);
}

void users_read(struct book *book)
{
    ask_for_page((struct wish){book, .granted = paged}, 0);
}

static void viewed(struct wish *wish, yyjson_val *views)
{
    if (yyjson_is_obj(views)) witness_view(wish->book, views);
    JSON_EACH (view, views) witness_view(wish->book, view);
}

static void look(struct book *book, struct slice id, uint64_t delay_ms)
{
    switch (roll(6)) {
    case 0:
        wish_for(delay_ms, (struct wish){book, COMMAND("pending", book, ""), viewed});
        break;
    case 1:
        wish_for(
            delay_ms,
            (struct wish){book, COMMAND("turn", book, ",\"request_id\":", quoted(id)), viewed});
        break;
    case 2:
        ask_for_page((struct wish){book, .granted = paged, .id = one_in(2) ? id : NO_SLICE},
                     delay_ms);
        break;
    case 3:
        if (plan.is_serving) watch(book, delay_ms - MIN_OF(delay_ms, PROMPT_GAP_MS));
        break;
    default:
        break;
    }
}

void users_begin(void)
{
    last_id = 0;
    answerers_begin();
    revisers_begin();
    uint64_t at = 0;
    for (unsigned i = 0; i < plan.prompts; i++) {
        unsigned session = i % MAX_OF(plan.sessions, 1);
        struct book *book = ledger_book(session == 0 ? slice_of("main") : TEXT("chat\"", session));
        book->is_in_use = true;
        struct slice id = users_submit(book, at, i > 0);
        look(book, id, at + roll(PROMPT_GAP_MS));
        bool is_rush = plan.is_serving && (plan.sessions > USUAL_SESSIONS || !one_in(3));
        at += roll(is_rush ? 3 : PROMPT_GAP_MS);
    }
    if (plan_has(WITH_COPIES)) copies_begin(books, at);
}
