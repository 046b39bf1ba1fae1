#include "journal/index.h"

#include "base/text.h"
#include "journal/records/conversations.h"
#include "journal/records/turns.h"
#include "store/approvals.h"
#include "store/due.h"

enum { TITLE_BYTES = 120 };

/* Steer ids share the table of turns. No request id holds a tab. Their `last_at` is a digest of the
 * prompt, negated so that it is no position, or 0 from release 0.1.0. */
#define STEER_PREFIX "\t"

static struct slice escape(struct draft *draft, struct slice text)
{
    return JOIN(draft->scratch, escaped(text));
}

static void index_queued(struct draft *draft, const struct record *record, struct turn_key turn)
{
    struct buffer *out = &draft->index;
    struct queued_record queued = record_read_queued(draft->scratch, record);
    if (queued.at != 0) {
        due_put_later(out, turn, draft->position, queued.at, escape(draft, queued.owner));
    } else {
        due_put_queued(out, turn, draft->position, draft->next_seq, escape(draft, queued.owner));
    }
    if (!draft->marks_use) return;
    draft->marked_use = true;
    struct slice title = text_head(prompt_text(draft->scratch, record->payload), TITLE_BYTES);
    PUT_SQL(out, SQL_MARK_TITLE, escaped(title), draft->time, draft->scope_id);
}

static void index_rewrite(struct draft *draft, const struct record *record)
{
    uint64_t scope = draft->scope_id;
    if (json_get_is(json_parse(draft->scratch, record->fields), "reason", "rewind")) {
        PUT_SQL(&draft->index, SQL_SET_REWOUND, draft->position, scope, scope, record->request_id);
    }
    if (json_get_true(json_parse(draft->scratch, record->notes), "keeps")) return;
    PUT_SQL(&draft->index, SQL_SET_CONTEXT, draft->position, scope, record->session);
}

static void index_approvals(struct draft *draft, const struct record *record, struct turn_key turn)
{
    approvals_put_news(
        &draft->index, draft->scratch, turn, draft->position,
        (struct approval_news){record_stored_name(record), record->session, record->fields});
}

static uint64_t prompt_hash(struct slice prompt)
{
    return slice_hash(prompt) % UINT32_MAX + 1;
}

void index_record(struct draft *draft, const struct record *record)
{
    struct buffer *out = &draft->index;
    uint64_t scope = draft->scope_id;
    uint64_t at = draft->position;

    struct turn_key turn = {scope, record->request_id, draft->time};
    switch (record->kind) {
    case RECORD_OPEN:
        due_put_opened(out, scope, escape(draft, record_read_open(draft->scratch, record).worker));
        break;
    case RECORD_QUEUED:
        index_queued(draft, record, turn);
        break;
    case RECORD_DUE:
        due_put_joined(out, turn, draft->next_seq);
        break;
    case RECORD_CLAIMED:
        due_put_claimed(out, turn,
                        escape(draft, record_read_claimed(draft->scratch, record).owner));
        break;
    case RECORD_RUNNING:
        due_put_running(out, turn,
                        escape(draft, record_read_running(draft->scratch, record).worker));
        break;
    case RECORD_PARKED:
        due_put_parked(out, turn, due_when_parked(json_parse(draft->scratch, record->notes)));
        break;
    case RECORD_APPROVAL_REQUESTED:
    case RECORD_CALL_RESULT:
        index_approvals(draft, record, turn);
        break;
    case RECORD_APPROVAL_RESOLVED:
    case RECORD_CANCEL_REQUESTED:
        index_approvals(draft, record, turn);
        due_put_woken(out, turn);
        break;
    case RECORD_CALL_ANSWERED:
        due_put_woken(out, turn);
        break;
    case RECORD_RESULT:
        due_put_finished(out, turn, at);
        break;
    case RECORD_STEER_QUEUED:
        PUT_SQL(out, SQL_ADD_STEER, scope,
                JOIN(draft->scratch, STEER_PREFIX,
                     escaped(record_read_steer(draft->scratch, record).id)),
                prompt_hash(record->payload));
        break;
    case RECORD_SESSION:
        PUT_SQL(out, SQL_ADD_SESSION, scope, record->session,
                escaped(record_read_session(draft->scratch, record).session_id), record->notes, at,
                at);
        break;
    case RECORD_REWRITTEN:
        index_rewrite(draft, record);
        break;
    case RECORD_AGENT_CLOSED:
        PUT_SQL(out, SQL_CLOSE_SESSION, scope, record->session);
        break;
    default:
        break;
    }
}

void index_put_find_turn(struct buffer *out, uint64_t scope_id, struct slice request_id)
{
    PUT_SQL(out, SQL_FIND_TURN, scope_id, request_id);
}

void index_put_find_latest_turn(struct buffer *out, uint64_t scope_id)
{
    PUT_SQL(out, SQL_FIND_LATEST_TURN, scope_id);
}

void index_put_list_placed(struct buffer *out, uint64_t scope_id, uint64_t before, uint64_t count)
{
    PUT_SQL(out, SQL_LIST_PLACED, scope_id, before, count);
}

void index_put_find_steer(struct buffer *out, uint64_t scope_id, struct slice id)
{
    PUT_SQL(out, SQL_FIND_TURN, scope_id, STEER_PREFIX);
    PUT(out, id);
}

bool index_steer_differs(const struct row *steer, struct slice prompt)
{
    uint64_t digest = 0;
    return slice_to_number(slice_from(steer->cells[1], 1), &digest) &&
           digest != prompt_hash(prompt);
}

void index_put_find_context(struct buffer *out, uint64_t scope_id, struct slice key)
{
    PUT_SQL(out, SQL_FIND_CONTEXT, scope_id, key);
}

void index_put_find_root(struct buffer *out, uint64_t scope_id, struct slice id)
{
    PUT_SQL(out, SQL_FIND_ROOT, scope_id, id, scope_id);
}

void index_put_list_agents(struct buffer *out, uint64_t scope_id, size_t count)
{
    PUT_SQL(out, SQL_LIST_AGENTS, scope_id, count);
}

void index_put_locate(struct buffer *out, struct slice scope, struct slice request_id,
                      bool with_latest)
{
    PUT_SQL(out, SQL_LOCATE, (unsigned)with_latest, scope, scope, request_id);
}

void index_put_list_unfinished(struct buffer *out, uint64_t scope_id, uint64_t position)
{
    PUT_SQL(out, SQL_LIST_UNFINISHED, scope_id, position, position);
}

void index_put_list_scopes(struct buffer *out, uint64_t count, bool only_unfinished)
{
    PUT_SQL(out, only_unfinished ? SQL_LIST_BUSY : SQL_LIST_SCOPES, count);
}
