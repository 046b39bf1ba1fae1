#include "model/context/effects.h"

#include "base/text.h"
#include "journal/records/calls.h"

enum { VALUE_BYTES = 400, LINES_BYTES = 24000 };

struct effect {
    struct effect *next;
    struct slice id;    /* Of the call, or the name of the tool that is counted. */
    struct slice input; /* Escaped. */
    uint64_t starts;
};

static struct effect **find(struct effect **link, struct slice id)
{
    while (*link != NULL && !slice_equals((*link)->id, id)) link = &(*link)->next;
    return link;
}

static struct effect *get(struct effects *effects, struct effect **list, struct slice id)
{
    struct effect **link = find(list, id);
    if (*link == NULL) {
        *link = ARENA_NEW(effects->arena, struct effect);
        (*link)->id = arena_keep(effects->arena, id);
    }
    return *link;
}

static struct slice shown(struct arena *arena, struct slice json)
{
    struct buffer text = buffer_in(arena);
    text_put_json_clipped(&text, json, VALUE_BYTES);
    return json.len > 0 ? buffer_slice(&text) : slice_of("(a large value)");
}

static void add_line(struct effects *effects, struct slice tool, struct slice input,
                     struct slice outcome)
{
    if (effects->lines.len > LINES_BYTES) {
        get(effects, &effects->counted, tool)->starts++;
    } else {
        effects->lines = JOIN(effects->arena, effects->lines, "\\n- ", escaped(tool), "(", input,
                              "): ", outcome);
    }
}

void effects_apply(struct effects *effects, struct arena *scratch, const struct record *record)
{
    enum record_kind kind = record->kind;
    if (kind == RECORD_PROVIDER_CALL) {
        add_line(effects, json_get_string(json_parse(scratch, record->fields), "tool"),
                 shown(scratch, record->payload), slice_of("run by the provider"));
    } else if (kind == RECORD_CALL_RESULT) {
        struct call_result_record result = record_read_call_result(scratch, record);
        struct effect **link = find(&effects->open, result.call_id);
        const struct effect *call = *link;
        if (call == NULL) return;
        *link = call->next;
        if (call->starts == 0) return;
        add_line(effects, result.tool, call->input,
                 JOIN(scratch, escaped(result.status), ", ", shown(scratch, result.output)));
    } else if (kind == RECORD_CALL || kind == RECORD_APPROVAL_REQUESTED ||
               kind == RECORD_APPROVAL_RESOLVED || kind == RECORD_CALL_STARTED) {
        /* Each of these may change the input. */
        struct effect *call = get(effects, &effects->open,
                                  json_get_string(json_parse(scratch, record->fields), "call_id"));
        if (record->payload.len + record->pieces.len > 0)
            call->input = arena_keep(effects->arena, shown(scratch, record->payload));
        call->starts += kind == RECORD_CALL_STARTED;
    }
}

struct slice effects_describe(const struct effects *effects, struct slice undone)
{
    if (effects->lines.len == 0) return NO_SLICE;
    struct buffer text = buffer_in(effects->arena);
    PUT(&text,
        "[The user has taken back the part of the conversation that followed. You made these tool "
        "calls in it, and whatever they did has not been undone",
        undone.len > 0 ? ", except " : "", escaped(undone), ":", effects->lines);
    for (const struct effect *tool = effects->counted; tool != NULL; tool = tool->next) {
        PUT(&text, "\\n- ", tool->starts, " more calls of ", escaped(tool->id));
    }
    PUT(&text, "]");
    return buffer_slice(&text);
}
