#include "journal/overview.h"

#include "base/text.h"
#include "journal/records/attempts.h"
#include "journal/records/turns.h"
#include "store/sql.h"

enum { MODEL_BYTES = 256 };

/* A server may report any number, and one that overflowed a column would fail the commit. */
static uint64_t bounded(uint64_t tokens)
{
    return MIN_OF(tokens, UINT32_MAX);
}

static void add_usage(struct draft *draft, const struct record *record)
{
    struct usage_record request = record_read_usage(draft->scratch, record);
    const struct usage *used = &request.usage;
    PUT_SQL(&draft->index, SQL_ADD_USAGE, draft->time / DAY_MS, draft->scope_id,
            escaped(text_head(request.model, MODEL_BYTES)), bounded(used->input),
            bounded(used->cache_read), bounded(used->cache_write), bounded(used->output),
            bounded(used->reasoning),
            used->is_unpriced ? NO_SLICE : JOIN(draft->scratch, used->cost));
}

static struct escaped call_of(struct draft *draft, const struct record *record)
{
    return escaped(json_get_string(json_parse(draft->scratch, record->fields), "call_id"));
}

void overview_record(struct draft *draft, const struct record *record)
{
    struct buffer *out = &draft->index;
    uint64_t scope = draft->scope_id;
    if (record->kind == RECORD_USAGE && !draft->is_copy) { /* OV2 */
        add_usage(draft, record);
    } else if (record->kind == RECORD_RESULT) {
        bool failed = record_read_result(draft->scratch, record).status == STATUS_FAILED;
        PUT_SQL(out, failed ? SQL_ADD_FAILURE : SQL_END_FAILURE, scope);
    } else if (record->kind == RECORD_CALL_SUSPENDED) {
        PUT_SQL(out, SQL_ADD_APPROVAL, scope, call_of(draft, record),
                JOIN(draft->scratch, "-", draft->position), draft->time);
    } else if (record->kind == RECORD_CALL_ANSWERED || record->kind == RECORD_CALL_RESULT) {
        /* An answer may have come before the suspension, so the result ends it too. */
        PUT_SQL(out, SQL_END_APPROVAL, scope, call_of(draft, record));
    }
}
