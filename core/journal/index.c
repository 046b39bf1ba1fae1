#include "journal/index.h"

#include "base/text.h"
#include "journal/sql.h"

enum { TITLE_BYTES = 120 };

/* Steer ids share the table of turns. No request id holds a tab. */
#define STEER_PREFIX "\t"

#define WHERE_TURN " WHERE scope = " NUMBER " AND request_id = ?"
#define WHERE_SESSION " WHERE scope = " NUMBER " AND session = ?"
#define FIND_TURN \
    SQL "SELECT CAST(first_at AS TEXT), CAST(last_at AS TEXT) FROM cairn_turns" WHERE_TURN

/* The start of the prompt's first text, escaped. */
static struct json_text title_of(struct arena *scratch, struct slice prompt)
{
    yyjson_val *content = json_parse(scratch, prompt);
    struct slice text = json_string(content);
    JSON_EACH (part, content) {
        if (text.len == 0) text = json_get_string(part, "text");
    }
    return escaped(text_head(text, TITLE_BYTES));
}

static void index_queued(struct draft *draft, const struct record *record)
{
    struct buffer *out = &draft->index;
    PUT(out, SQL "INSERT INTO cairn_turns VALUES (" NUMBER ", ?, " NUMBER ", NULL)" BIND,
        draft->scope_id, BIND, record->request_id, BIND, draft->position);
    if (!draft->marks_use) return;
    PUT(out,
        SQL "UPDATE cairn_scopes SET title = coalesce(title, ?), used_at = " NUMBER
            " WHERE id = " NUMBER BIND,
        title_of(draft->scratch, record->payload), BIND, draft->time, BIND, draft->scope_id);
}

static struct json_text field_of(struct draft *draft, const struct record *record, const char *key)
{
    return escaped(json_get_string(json_parse(draft->scratch, record->fields), key));
}

void index_record(struct draft *draft, const struct record *record)
{
    struct buffer *out = &draft->index;
    uint64_t scope = draft->scope_id;
    uint64_t at = draft->position;

    switch (record->kind) {
    case RECORD_QUEUED:
        index_queued(draft, record);
        break;
    case RECORD_RESULT:
        PUT(out, SQL "UPDATE cairn_turns SET last_at = " NUMBER WHERE_TURN BIND, at, BIND, scope,
            BIND, record->request_id);
        break;
    case RECORD_STEER_QUEUED:
        PUT(out, SQL "INSERT OR IGNORE INTO cairn_turns VALUES (" NUMBER ", ?, 0, 0)" BIND, scope,
            BIND STEER_PREFIX, field_of(draft, record, "id"));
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

void index_put_find_turn(struct buffer *out, uint64_t scope_id, struct slice request_id)
{
    PUT(out, FIND_TURN BIND, scope_id, BIND, request_id);
}

void index_put_find_steer(struct buffer *out, uint64_t scope_id, struct slice id)
{
    PUT(out, FIND_TURN BIND, scope_id, BIND STEER_PREFIX, id);
}
