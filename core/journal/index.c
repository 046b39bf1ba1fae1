#include "journal/index.h"

#include "base/text.h"
#include "store/due.h"

enum { TITLE_BYTES = 120 };

/* Steer ids share the table of turns. No request id holds a tab. Their `last_at` is a digest of the
 * prompt, negated so that it is no position, or 0 from release 0.1.0. */
#define STEER_PREFIX "\t"

#define WHERE_TURN " WHERE scope = " NUMBER " AND request_id = ?"
#define WHERE_SESSION " WHERE scope = " NUMBER " AND session = ?"
#define FIND_TURN \
    SQL "SELECT CAST(first_at AS TEXT), CAST(last_at AS TEXT) FROM cairn_turns" WHERE_TURN

/* The start of the prompt's first text, escaped. */
static struct escaped title_of(struct arena *scratch, struct slice prompt)
{
    yyjson_val *content = json_parse(scratch, prompt);
    struct slice text = json_string(content);
    JSON_EACH (part, content) {
        if (text.len == 0) text = json_get_string(part, "text");
    }
    return escaped(text_head(text, TITLE_BYTES));
}

static struct slice note_of(struct draft *draft, const struct record *record, const char *key)
{
    return JOIN(draft->scratch,
                escaped(json_get_string(json_parse(draft->scratch, record->notes), key)));
}

static void index_queued(struct draft *draft, const struct record *record, struct turn_key turn)
{
    struct buffer *out = &draft->index;
    due_put_queued(out, turn, draft->position, note_of(draft, record, "owner"));
    if (!draft->marks_use) return;
    draft->marked_use = true;
    PUT(out,
        SQL "UPDATE cairn_scopes SET title = coalesce(title, ?), used_at = " NUMBER
            " WHERE id = " NUMBER BIND,
        title_of(draft->scratch, record->payload), BIND, draft->time, BIND, draft->scope_id);
}

static uint64_t due_when_parked(struct draft *draft, const struct record *record)
{
    yyjson_val *notes = json_parse(draft->scratch, record->notes);
    uint64_t until = json_get_number(notes, "until");
    return until == 0 && json_get_is(notes, "reason", "hand") ? DUE_WHEN_ASKED : until;
}

static uint64_t digest_of(struct slice prompt)
{
    return slice_hash(prompt) % UINT32_MAX + 1;
}

static struct escaped field_of(struct draft *draft, const struct record *record, const char *key)
{
    return escaped(json_get_string(json_parse(draft->scratch, record->fields), key));
}

void index_record(struct draft *draft, const struct record *record)
{
    struct buffer *out = &draft->index;
    uint64_t scope = draft->scope_id;
    uint64_t at = draft->position;

    struct turn_key turn = {scope, record->request_id, draft->time};
    switch (record->kind) {
    case RECORD_OPEN:
        due_put_opened(out, scope, note_of(draft, record, "worker"));
        break;
    case RECORD_QUEUED:
        index_queued(draft, record, turn);
        break;
    case RECORD_CLAIMED:
        due_put_claimed(out, turn, note_of(draft, record, "owner"));
        break;
    case RECORD_RUNNING:
        due_put_running(out, turn, note_of(draft, record, "worker"));
        break;
    case RECORD_PARKED:
        due_put_parked(out, turn, due_when_parked(draft, record));
        break;
    case RECORD_APPROVAL_RESOLVED:
    case RECORD_CANCEL_REQUESTED:
        due_put_woken(out, turn);
        break;
    case RECORD_RESULT:
        due_put_finished(out, turn, at);
        break;
    case RECORD_STEER_QUEUED:
        PUT(out,
            SQL "INSERT OR IGNORE INTO cairn_turns VALUES (" NUMBER ", ?, 0, -" NUMBER
                ", '', '', NULL)" BIND,
            scope, BIND STEER_PREFIX, field_of(draft, record, "id"), BIND,
            digest_of(record->payload));
        break;
    case RECORD_SESSION:
        PUT(out,
            SQL "INSERT INTO cairn_sessions VALUES (" NUMBER ", ?, ?, ?, " NUMBER ", " NUMBER
                ", NULL)" BIND,
            scope, BIND, record->session, BIND, field_of(draft, record, "session_id"), BIND,
            record->notes, BIND, at, BIND, at);
        break;
    case RECORD_REWRITTEN:
        PUT(out, SQL "UPDATE cairn_sessions SET context_at = " NUMBER WHERE_SESSION BIND, at, BIND,
            scope, BIND, record->session);
        break;
    case RECORD_AGENT_CLOSED:
        PUT(out, SQL "UPDATE cairn_sessions SET closed = 1" WHERE_SESSION BIND, scope, BIND,
            record->session);
        break;
    default:
        break;
    }
}

void index_put_mark_use(struct buffer *out, uint64_t scope_id, uint64_t time)
{
    PUT(out, SQL "UPDATE cairn_scopes SET used_at = " NUMBER " WHERE id = " NUMBER BIND, time, BIND,
        scope_id);
}

void index_put_find_turn(struct buffer *out, uint64_t scope_id, struct slice request_id)
{
    PUT(out, FIND_TURN BIND, scope_id, BIND, request_id);
}

void index_put_find_latest_turn(struct buffer *out, uint64_t scope_id)
{
    PUT(out,
        SQL "SELECT CAST(first_at AS TEXT), CAST(last_at AS TEXT), request_id FROM cairn_turns "
            "WHERE scope = " NUMBER " AND first_at > 0 ORDER BY first_at DESC LIMIT 1" BIND,
        scope_id);
}

void index_put_find_steer(struct buffer *out, uint64_t scope_id, struct slice id)
{
    PUT(out, FIND_TURN BIND, scope_id, BIND STEER_PREFIX, id);
}

bool index_steer_differs(const struct row *steer, struct slice prompt)
{
    uint64_t digest = 0;
    return slice_to_number(slice_from(steer->cells[1], 1), &digest) && digest != digest_of(prompt);
}

void index_put_find_context(struct buffer *out, uint64_t scope_id, struct slice key)
{
    PUT(out,
        SQL "SELECT session_id, CAST(context_at AS TEXT) FROM cairn_sessions" WHERE_SESSION BIND,
        scope_id, BIND, key);
}

#define ROOTS_OF(scope) " FROM cairn_sessions WHERE scope = " scope " AND session > 's'"
#define LATEST " ORDER BY first_at DESC LIMIT 1"

void index_put_find_root(struct buffer *out, uint64_t scope_id, struct slice id)
{
    /* clang-format off */
    PUT(out,
        SQL "SELECT (SELECT session" ROOTS_OF(NUMBER) " AND ? IN ('', session_id)" LATEST "), "
            "CAST(coalesce(max(CAST(substr(session, 2) AS INTEGER)), 0) + 1 AS TEXT)"
            ROOTS_OF(NUMBER) BIND,
        scope_id, BIND, id, BIND, scope_id);
    /* clang-format on */
}

void index_put_list_agents(struct buffer *out, uint64_t scope_id, size_t count)
{
    PUT(out,
        SQL "SELECT session, notes FROM cairn_sessions WHERE scope = " NUMBER
            " AND session < 's' AND closed IS NULL ORDER BY first_at DESC LIMIT " NUMBER BIND,
        scope_id, BIND, count);
}

void index_put_locate(struct buffer *out, struct slice scope, struct slice request_id,
                      bool with_latest)
{
    PUT(out, SQL "SELECT CAST(id AS TEXT), CAST(first_at AS TEXT), CAST(last_at AS TEXT)",
        with_latest ? ", (SELECT CAST(max(last_at) AS TEXT) FROM cairn_turns WHERE scope = id)"
                    : "",
        " FROM cairn_scopes LEFT JOIN cairn_turns ON scope = id AND request_id = ?"
        " WHERE name = ?" BIND,
        request_id, BIND, scope);
}

void index_put_list_unfinished(struct buffer *out, uint64_t scope_id, uint64_t position)
{
    PUT(out,
        SQL "SELECT request_id FROM cairn_turns WHERE scope = " NUMBER " AND first_at <= " NUMBER
            " AND (last_at IS NULL OR last_at > " NUMBER ")" BIND,
        scope_id, BIND, position, BIND, position);
}

#define UNFINISHED " FROM cairn_turns INDEXED BY cairn_turns_unfinished WHERE last_at IS NULL"

void index_put_list_scopes(struct buffer *out, uint64_t count, bool only_unfinished)
{
    /* clang-format off */
    PUT(out,
        SQL "SELECT name, (SELECT session_id" ROOTS_OF("id") LATEST "), title, "
            "CAST(used_at AS TEXT), (SELECT 'yes'" UNFINISHED " AND scope = id) "
            "FROM cairn_scopes WHERE ",
        only_unfinished ? "id IN (SELECT scope" UNFINISHED ")" : "used_at IS NOT NULL",
        " ORDER BY used_at DESC, id DESC LIMIT " NUMBER BIND, count);
    /* clang-format on */
}
