/* `rewind`: takes a turn and all later ones out of the context. The log keeps them.
 *
 *   find the turns --> read them, for their calls --> fold the context as it was and is --> commit
 *
 * It is one more rewrite, so the context goes back even past a summary. It needs no config and no
 * driver. If another writer gets in first, it begins again. */
#include "commands/order.h"
#include "journal/index.h"
#include "model/context/effects.h"

struct rewinding {
    struct command command;
    struct slice *ids; /* Of the turns that leave. */
    size_t id_count;
    uint64_t scope_id; /* Of the log that is read, */
    uint64_t until;    /* and its end by then. */
    uint64_t cut;      /* Where the first of those turns began to run, or 0 until that is found. */
    uint64_t context_at;
    uint64_t conversation_at;
    struct slice undone; /* What the host has undone, in words for the model. */
    struct effects effects;
    struct conversation conversation; /* As it is. */
    struct context before;            /* As it was at the cut. */
};

static void release_rewinding(struct command *command)
{
    struct rewinding *rewinding = (struct rewinding *)command;
    context_clear(&rewinding->before);
    context_clear(&rewinding->conversation.context);
    values_clear(&rewinding->conversation.values, command->scratch->heap);
}

static void check_rewind(struct command *command)
{
    struct rewinding *rewinding = (struct rewinding *)command;
    command_read_scope(command);
    command_read_request_id(command, true);
    rewinding->undone = arena_keep(&command->arena, fields_text(&command->fields, "undone"));
    rewinding->before.arena.heap = rewinding->conversation.context.arena.heap =
        command->scratch->heap;
    command->release = release_rewinding;
}

static bool is_same_message(const struct message *a, const struct message *b)
{
    bool is_same = a->role == b->role && a->part_count == b->part_count && a->failed == b->failed &&
                   slice_equals(a->stored, b->stored) && slice_equals(a->call_id, b->call_id);
    for (size_t i = 0; is_same && i < a->part_count; i++)
        is_same = slice_equals(a->parts[i].data, b->parts[i].data);
    return is_same;
}

static void stage_rewind(struct rewinding *rewinding)
{
    struct command *command = &rewinding->command;
    struct context *before = &rewinding->before;
    const struct context *now = &rewinding->conversation.context;
    for (size_t i = 0; i < MIN_OF(before->count, now->count) &&
                       is_same_message(&before->messages[i], &now->messages[i]);
         i++) {
        before->messages[i].origin = i + 1;
    }
    struct part note = {.data = effects_describe(&rewinding->effects, rewinding->undone)};
    if (note.data.len > 0)
        context_add(before, &(struct message){.role = ROLE_USER, .parts = &note, .part_count = 1});
    struct rewritten_record head = {
        slice_of("rewind"), JOIN(command->scratch, "turns taken back: ", rewinding->id_count),
        .bound = before->bound_to};
    conversation_stage_rewrite(command->scope, &rewinding->conversation, command->request_id,
                               before, head);
    command->scope->draft.synced = true; /* It is acknowledged. */
}

static void context_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    (void)tables;
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    if (fault != NULL) {
        command_fail(command, fault);
    } else {
        order_rejoin(command);
    }
}

static bool context_found(struct scan *scan, const struct commit *commit)
{
    struct rewinding *rewinding = CONTAINER_OF(scan, struct rewinding, command.scan);
    struct conversation *conversation = &rewinding->conversation;
    struct arena *scratch = rewinding->command.scratch;
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        if (!record_is(record->kind, IS_CONTEXT) ||
            !slice_equals(record->session, conversation->key) ||
            values_apply(&conversation->values, scratch, record))
            continue;
        context_apply(&conversation->context, scratch, record);
        if (commit->position < rewinding->cut) context_apply(&rewinding->before, scratch, record);
    }
    return true;
}

static void turns_read(struct scan *scan, const struct tables *tables, const struct fault *fault)
{
    struct command *command = CONTAINER_OF(scan, struct command, scan);
    struct rewinding *rewinding = (struct rewinding *)command;
    if (fault != NULL || rewinding->conversation.key.len == 0) {
        context_read(scan, tables, fault);
        return;
    }
    if (rewinding->cut == 0) rewinding->cut = rewinding->until;
    command_scan(command,
                 (struct scan){
                     .scope_id = rewinding->scope_id,
                     .from = rewinding->context_at < rewinding->cut ? rewinding->context_at
                                                                    : rewinding->conversation_at,
                     .until = rewinding->until,
                     .context_only = true,
                     .found = context_found,
                     .ended = context_read,
                 });
}

static bool is_leaving(const struct rewinding *rewinding, struct slice request_id)
{
    for (size_t i = 0; i < rewinding->id_count; i++) {
        if (slice_equals(rewinding->ids[i], request_id)) return true;
    }
    return false;
}

/* Turns that an earlier rewind took out count too, since what that told the model leaves now. */
static bool turn_found(struct scan *scan, const struct commit *commit)
{
    struct rewinding *rewinding = CONTAINER_OF(scan, struct rewinding, command.scan);
    for (const struct record *record = commit->records;
         record < commit->records + commit->record_count; record++) {
        if (rewinding->cut == 0 && record->kind == RECORD_RUNNING &&
            is_leaving(rewinding, record->request_id))
            rewinding->cut = commit->position;
        if (rewinding->cut != 0)
            effects_apply(&rewinding->effects, rewinding->command.scratch, record);
    }
    return true;
}

static bool wants_no_blobs(struct scan *scan, const struct record *record)
{
    (void)scan;
    (void)record;
    return false;
}

static void look_up(struct command *command, struct buffer *out)
{
    uint64_t scope_id = command->scope->id;
    index_put_find_turn(out, scope_id, command->request_id);
    PUT_SQL(out, SQL_LIST_FROM_TURN, scope_id, scope_id, command->request_id);
    PUT_SQL(out, SQL_FIND_LATEST_ROOT, scope_id);
}

static void read_turns(struct rewinding *rewinding, const struct tables *lookups)
{
    struct command *command = &rewinding->command;
    struct table leaving = sql_table(lookups, 1);
    rewinding->ids = ARENA_ARRAY(&command->arena, struct slice, leaving.count);
    for (size_t i = 0; i < leaving.count; i++)
        rewinding->ids[i] = arena_keep(&command->arena, leaving.rows[i].cells[0]);
    rewinding->id_count = leaving.count;
    rewinding->scope_id = command->scope->id;
    rewinding->until = command->scope->position;
    rewinding->cut = 0;
    release_rewinding(command);
    rewinding->effects = (struct effects){&command->arena};
    const struct row *root = sql_first_row(lookups, 2);
    if (root != NULL) {
        rewinding->conversation.key = arena_keep(&command->arena, root->cells[0]);
        rewinding->context_at = sql_number(root, 1);
        rewinding->conversation_at = sql_number(root, 2);
    }
    command_scan(command, (struct scan){.scope_id = command->scope->id,
                                        .from = sql_number(sql_first_row(lookups, 0), 0),
                                        .until = command->scope->position,
                                        .wants = wants_no_blobs,
                                        .found = turn_found,
                                        .ended = turns_read});
}

static void decide_rewind(struct command *command, const struct tables *lookups)
{
    struct rewinding *rewinding = (struct rewinding *)command;
    const struct state *state = &command->scope->state;
    if (sql_first_row(lookups, 0) == NULL) {
        command_refuse(command, "invalid", slice_of("rewind: `request_id` names no turn"));
        return;
    }
    const struct turn *unfinished = state_find_turn(state, command->request_id, NO_SLICE);
    if (unfinished == NULL && sql_first_row(lookups, 1) == NULL) {
        command_reply(command, slice_of("false")); /* It has left already. */
        return;
    }
    if (unfinished == NULL) unfinished = state_next_turn(state);
    if (unfinished != NULL) {
        command_refuse(command, "conflict",
                       slice_of("rewind: a turn is unfinished, so cancel it or wait for its end"));
    } else if (rewinding->scope_id == command->scope->id &&
               rewinding->until == command->scope->position) {
        stage_rewind(rewinding);
    } else {
        read_turns(rewinding, lookups);
    }
}

static void rewound(struct command *command)
{
    command_reply(command, slice_of("true"));
}

const struct command_kind rewind_command = {"rewind",
                                            "scope request_id undone",
                                            sizeof(struct rewinding),
                                            check_rewind,
                                            .put_lookups = look_up,
                                            .decide = decide_rewind,
                                            .committed = rewound};
