#include "sim/checks/work_index.h"

#include "sim/host/disk.h"
#include "sim/host/workers.h"
#include "sim/plan.h"

enum { REQUEST_ID, FIRST_AT, LAST_AT, OWNER, WORKER, DUE_AT, PLACE_SIGN };

/* Later than any clock, for a turn that is looked at only when an agent is asked to. */
#define NEVER (UINT64_C(1) << 53)

bool work_index_follows(enum record_kind kind)
{
    if (kind == RECORD_APPROVAL_REQUESTED || kind == RECORD_CALL_RESULT)
        return plan_has(WITH_APPROVALS);
    return kind == RECORD_QUEUED || kind == RECORD_DUE || kind == RECORD_CALL_ANSWERED ||
           kind == RECORD_REWRITTEN || kind == RECORD_CLAIMED || kind == RECORD_OPEN ||
           kind == RECORD_RUNNING || kind == RECORD_PARKED || kind == RECORD_RESULT ||
           kind == RECORD_APPROVAL_RESOLVED || kind == RECORD_CANCEL_REQUESTED;
}

/* 0 is a null. */
static bool is_right_time(const struct turn *turn, uint64_t due_at)
{
    bool is_due = due_at != 0 && due_at <= wall_clock();
    if (turn->parked == NULL || turn->is_woken) return is_due;
    yyjson_val *notes = turn->parked->notes;
    uint64_t until = json_get_number(notes, "until");
    if (until != 0 && until <= turn->parked->record.time && is_due) return true;
    return due_at == (until == 0 && json_get_is(notes, "reason", "hand") ? NEVER : until);
}

/* A sweep clears the name of a worker that has ended, and the next is named once it runs. */
static bool is_right_worker(const struct book *book, const struct turn *turn, struct slice id)
{
    const struct worker *worker = workers_find(turn->worker);
    return slice_equals(id, turn->worker) ||
           (id.len == 0 &&
            (book_driver(book) == NULL || !worker_holds(worker) || worker->lapsed_until != 0));
}

static bool agrees(const struct book *book, const struct turn *turn, sqlite3_stmt *row)
{
    uint64_t last_at = turn->result != NULL ? turn->result->record.position : 0;
    if (disk_number(row, FIRST_AT) != turn->queued->record.position ||
        disk_number(row, LAST_AT) != last_at ||
        sqlite3_column_int(row, PLACE_SIGN) != (turn->is_rewound ? -1 : turn->place != 0)) {
        return false;
    }
    if (turn->result == NULL && !slice_equals(disk_text(row, OWNER), TEXT(escaped(turn->owner))))
        return false;
    if (turn != book_unfinished_turn(book)) {
        return disk_number(row, DUE_AT) == (turn->result == NULL ? turn->at : 0) &&
               disk_text(row, WORKER).len == 0;
    }
    return is_right_time(turn, disk_number(row, DUE_AT)) &&
           is_right_worker(book, turn, disk_text(row, WORKER));
}

static void check_approvals(const struct book *book)
{
    uint64_t missing = 0;
    for (const struct call *call = book->fold.calls; call != NULL; call = call->next) {
        missing += call_awaits_approval(call);
    }
    sqlite3_stmt *row =
        disk_query("SELECT call_id, position FROM cairn_approvals WHERE position > 0 AND scope = ?",
                   book->scope_id);
    for (; disk_next_row(row); missing--) {
        const struct call *call = book_call(book, disk_text(row, 0));
        REQUIRE(call != NULL && call_awaits_approval(call) &&
                    call->asked->record.position == disk_number(row, 1),
                "approvals: the index has ", disk_text(row, 0), ", which does not wait");
    }
    REQUIRE(missing == 0, "approvals: one of ", book->name, " is not in the index");

    row = disk_query("SELECT call_id FROM cairn_approvals WHERE position < 0 AND scope = ?",
                     book->scope_id);
    while (disk_next_row(row)) {
        const struct call *call = book_call(book, disk_text(row, 0));
        REQUIRE(call != NULL && call->suspended != NULL && call->result == NULL,
                "inbox: the index has ", disk_text(row, 0), ", which is not suspended");
    }
}

void work_index_check(const struct book *book)
{
    if (book->removed || book->entries == NULL) return;
    uint64_t missing = 0;
    for (const struct turn *turn = book->fold.turns; turn != NULL; turn = turn->next) {
        missing += turn->root == turn;
    }
    sqlite3_stmt *row = disk_query(
        "SELECT request_id, first_at, last_at, owner, worker, due_at, (place > 0) - (place < 0) "
        "FROM cairn_turns WHERE scope = ? AND first_at > 0",
        book->scope_id);
    for (; disk_next_row(row); missing--) {
        const struct turn *turn = book_turn(book, disk_text(row, REQUEST_ID), NO_SLICE);
        REQUIRE(turn != NULL && agrees(book, turn, row), "index: the log of ", book->name,
                " says otherwise of ", disk_text(row, REQUEST_ID), ": ",
                TEXT("owner \"", disk_text(row, OWNER), "\", worker \"", disk_text(row, WORKER),
                     "\", due at ", disk_number(row, DUE_AT)));
    }
    REQUIRE(missing == 0, "index: a turn of ", book->name, " has no row");
    if (plan_has(WITH_APPROVALS)) check_approvals(book);
}
