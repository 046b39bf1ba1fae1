#include "store/approvals.h"

void approvals_put_news(struct buffer *out, struct arena *scratch, struct turn_key turn,
                        uint64_t position, struct approval_news news)
{
    /* Only the running turn can ask. A subagent's calls end soon after its cancel. */
    if (slice_is(news.kind, "cancel.requested") && !slice_starts_with(news.session, "a")) {
        PUT_SQL(out, SQL_END_APPROVALS, turn.scope_id);
    }
    if (!slice_is_among(news.kind, "approval.requested approval.resolved tool.result")) return;
    yyjson_val *fields = json_parse(scratch, news.fields);
    struct slice call_id = json_get_string(fields, "call_id");
    if (slice_is(news.kind, "approval.requested")) {
        PUT_SQL(out, SQL_ADD_APPROVAL, turn.scope_id, escaped(call_id), position, turn.time);
    } else if (!json_get_is(fields, "status", "completed")) { /* Such a call was not waiting. */
        PUT_SQL(out, SQL_END_APPROVAL, turn.scope_id, escaped(call_id));
    }
}
