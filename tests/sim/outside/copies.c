#include "sim/outside/copies.h"

#include "sim/checks/witness.h"
#include "sim/faults.h"
#include "sim/outside/application.h"
#include "sim/outside/users.h"
#include "sim/outside/wish.h"

static void remove_copy(void *subject)
{
    struct book *copy = subject;
    copy->removed = true;
    wish_for(0, (struct wish){copy, COMMAND("remove", copy, "")});
}

static void copied(struct wish *wish, yyjson_val *ok)
{
    (void)ok;
    struct book *copy = ledger_book(wish->id);
    if (wish->text.len > 0 && !slice_contains(wish->text, "records")) return; /* It was empty. */
    witness_copy(copy, wish->book, slice_is(wish->id, "fork"));
    copy->is_in_use = true;
    users_submit(copy, roll(20), true);
    if (one_in(4)) later(roll(200), NULL, remove_copy, copy);
}

static void not_copied(struct wish *wish)
{
    REQUIRE(ledger_book(wish->id)->entries == NULL ||
                struck(FAULT_SQL_FAILS) + struck(FAULT_LATE_WRITE) > 0,
            "a copy landed, and was reported as failed");
}

/* An export's cursor does not outlast a power cut, so its pages all come from one process. */
static void exported(struct wish *wish, yyjson_val *page)
{
    struct wish next = *wish;
    next.text = TEXT(wish->text, json_get_string(page, "lines"));
    REQUIRE(!slice_contains(next.text, OWN_INSTRUCTIONS),
            "context: an export has a turn's instructions");
    if (json_get_true(page, "has_more")) {
        next.json = COMMAND("export", wish->book, ",\"after\":", json_get(page, "next_cursor"));
    } else {
        next.json = COMMAND("import", ledger_book(wish->id), ",\"lines\":", quoted(next.text));
        next.granted = copied;
    }
    wish_for(0, next);
}

void copies_begin(struct book *source, uint64_t delay_ms)
{
    wish_for(delay_ms + between(20, 200),
             (struct wish){source, COMMAND("export", source, ""), exported, not_copied, true,
                           .id = slice_of("import")});
    wish_for(delay_ms + between(150, 500),
             (struct wish){source, COMMAND("fork", source, ",\"to\":\"fork\""), copied, not_copied,
                           true, .id = slice_of("fork")});
}
