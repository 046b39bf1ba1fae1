#include "sim/checks/ledger.h"

#include "sim/checks/rules.h"
#include "sim/checks/scheduling.h"
#include "sim/host/disk.h"
#include "sim/plan.h"

struct book *books;
uint64_t kinds_written;

void ledger_begin(void)
{
    books = NULL;
    kinds_written = 0;
}

struct book *ledger_book(struct slice name)
{
    unsigned number = 0;
    struct book **link = &books;
    for (; *link != NULL && !slice_equals((*link)->name, name); link = &(*link)->next) number++;
    if (*link != NULL) return *link;
    REQUIRE(number < MOST_BOOKS, "a scope that nobody asked for: ", name);
    *link = NEW(struct book);
    **link = (struct book){.name = arena_keep(&world.arena, name), .number = number};
    return *link;
}

static void check_seq(const struct book *book, const struct record *record)
{
    const struct record *last = book->last != NULL ? &book->last->record : NULL;
    REQUIRE(last == NULL || record->seq >= last->seq + record_is(last->kind, IS_EVENT),
            "seq went back to ", record->seq);
    if (!record_is(record->kind, IS_EVENT)) return;
    for (const struct entry *lost = book->lost; lost != NULL; lost = lost->next) {
        REQUIRE(record->seq > lost->record.seq, "cursor: seq ", record->seq,
                " was written after a power cut, and a reader has seen ", lost->event);
    }
}

/* A power cut could strike now, whether or not this run has one. */
static void check_tail(const struct book *book, const struct commit *commit)
{
    const struct entry *entry = book->entries;
    while (entry_is_synced(entry)) entry = entry->next;
    REQUIRE(entry == NULL || commit->next_position - entry->record.position <= UNSYNCED_SPAN,
            "cursor: more positions are unsynced than a restart skips");
}

void ledger_append(struct book *book, const struct commit *commit, struct node *author,
                   uint64_t write)
{
    for (size_t i = 0; i < commit->record_count && !book->removed; i++) {
        const struct record *record = &commit->records[i];
        if (author != NULL) {
            TRACE(author, disk_has_synced(write) ? "stores " : "logs   ", book->name, "@",
                  record->seq, " ", record_name(record->kind), " ",
                  TEXT(record->session, " ", record->request_id, " ", record->fields, " ",
                       record->notes, " ", record->payload));
        }
        check_seq(book, record);
        struct entry *entry = NEW(struct entry);
        *entry = (struct entry){NULL,
                                *record,
                                parse(record->fields),
                                parse(record->notes),
                                author,
                                write,
                                author != NULL ? author->heard_by_write : 0,
                                commit->next_position,
                                world.now};
        scheduling_check_record(book, entry);
        *(book->last != NULL ? &book->last->next : &book->entries) = entry;
        book->last = entry;
        kinds_written |= UINT64_C(1) << record->kind;
        rules_apply(book, entry);
    }
    if (book->removed) return;
    if (!disk_has_synced(write)) check_tail(book, commit);
    if (rules_is_rewinding(book, book->last)) rules_check_rewind(book);
}

static void truncate_book(struct book *book, uint64_t write)
{
    struct entry **link = &book->entries;
    book->fold = (struct fold){0};
    book->last = NULL;
    for (; *link != NULL && (*link)->write <= write; link = &(*link)->next) {
        book->last = *link;
        rules_apply(book, *link);
    }
    while (*link != NULL) {
        struct entry *entry = *link;
        *link = entry->next;
        if (entry->event.len == 0) continue;
        entry->next = book->lost;
        book->lost = entry;
    }
}

void ledger_truncate(uint64_t write)
{
    for (struct book *book = books; book != NULL; book = book->next) {
        if (!book->removed && book->last != NULL && book->last->write > write) {
            truncate_book(book, write);
        }
    }
}

struct turn *book_turn(const struct book *book, struct slice id, struct slice agent)
{
    struct turn *turn = book->fold.turns;
    while (turn != NULL && !(slice_equals(turn->id, id) && slice_equals(turn->agent, agent))) {
        turn = turn->next;
    }
    return turn;
}

struct node *book_driver(const struct book *book)
{
    const struct turn *turn = book->fold.head;
    bool is_running = turn != NULL && turn->running != NULL && turn->parked == NULL;
    return is_running && turn->running->write > book->fold.open->write ? turn->running->author
                                                                       : NULL;
}

bool has_rival_since(const struct entry *after, const struct node *node)
{
    for (const struct entry *entry = after; entry != NULL; entry = entry->next) {
        if (entry->record.kind == RECORD_OPEN && entry->author != NULL &&
            entry->author->process != node->process) {
            return true;
        }
    }
    return false;
}

bool turn_waits_for_person(const struct turn *turn)
{
    return turn->parked != NULL && !turn->is_woken &&
           slice_is_among(json_get_string(turn->parked->notes, "reason"), "approval result") &&
           json_get_number(turn->parked->notes, "until") == 0;
}

struct call *book_call(const struct book *book, struct slice id)
{
    struct call *call = book->fold.calls;
    while (call != NULL && !slice_equals(call->id, id)) call = call->next;
    return call;
}

uint64_t book_effects(const struct book *book, struct slice call_id)
{
    uint64_t count = 0;
    for (const struct effect *effect = book->effects; effect != NULL; effect = effect->next) {
        count += slice_equals(effect->call_id, call_id);
    }
    return count;
}

bool entry_is_synced(const struct entry *entry)
{
    return entry != NULL && disk_has_synced(entry->write);
}

bool call_is_asking(const struct call *call)
{
    return call->asked != NULL && call->answer == NULL && call->result == NULL;
}

bool call_denies_running(const struct call *call)
{
    if (call->result == NULL) return false;
    struct slice output = call->result->record.payload;
    return mark_in(output) == NULL && !slice_contains(output, "have taken effect") &&
           !slice_contains(output, "may still take effect") &&
           !slice_contains(output, "the tool ran");
}
