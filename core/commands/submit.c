/* `submit`: queues a turn, once for each `request_id`. */
#include "commands/submit.h"

#include "base/text.h"
#include "journal/event.h"
#include "state/later_turns.h"

enum { CONTEXT_BYTES = 65536 };

static struct slice settings_of(struct command *command)
{
    struct buffer settings = buffer_in(command->scratch);
    model_settings_put(&settings, &command->fields);
    return settings.len > 0 ? JOIN(&command->arena, "{", buffer_slice(&settings), "}") : NO_SLICE;
}

/* No error may quote it. */
struct slice submit_read_context(struct command *command)
{
    yyjson_val *context = fields_value(&command->fields, "context");
    if (context == NULL) return NO_SLICE;
    if (!json_nests_within(command->scratch, context, FIELD_NESTING)) {
        fields_refuse(&command->fields, "context", slice_of("nests too deeply"));
        return NO_SLICE;
    }
    struct slice json = JOIN(&command->arena, context);
    if (json.len > CONTEXT_BYTES)
        fields_refuse(&command->fields, "context",
                      JOIN(command->scratch, "is over ", CONTEXT_BYTES, " bytes"));
    return json;
}

struct slice submit_read_traceparent(struct command *command)
{
    struct fields *fields = &command->fields;
    struct slice traceparent = fields_text(fields, "traceparent");
    if (fields_value(fields, "traceparent") != NULL && !text_is_traceparent(traceparent))
        fields_refuse(fields, "traceparent", slice_of("must be 00-<trace id>-<span id>-<flags>"));
    return traceparent;
}

void submit_check_tool_names(struct command *command)
{
    const struct scheduler *scheduler = &command->instance->scheduler;
    if (scheduler->serving.drives) config_check_tool_names(&scheduler->config, &command->fields);
}

static struct record queued_record_of(struct command *command)
{
    struct record queued =
        record_write_queued(command->scratch, &((struct submitting *)command)->turn);
    queued.request_id = command->request_id;
    return queued;
}

static void check_submit(struct command *command)
{
    const struct scheduler *scheduler = &command->instance->scheduler;
    struct fields *fields = &command->fields;
    command_read_scope(command);
    command_read_request_id(command, true);

    bool compacts = fields_flag(fields, "compact", false);
    struct slice prompt = compacts ? NO_SLICE : command_read_prompt(command);
    if (compacts && fields_value(fields, "prompt") != NULL) {
        fields_refuse(fields, "prompt", slice_of("cannot go with `compact`"));
    }
    yyjson_val *metadata = fields_object(fields, "metadata", FIELD_NESTING);
    struct slice hand = fields_id(fields, "hand", HAND_BYTES);
    struct slice owner = fields_id(fields, "owner", OWNER_BYTES);
    if (scheduler->is_serving) owner = scheduler->serving.owner;
    model_settings_read_turn(&(struct model_settings){0}, command->scratch, fields);
    submit_check_tool_names(command);
    yyjson_val *output = fields_object(fields, "output", FIELD_NESTING);
    if (compacts && output != NULL)
        fields_refuse(fields, "output", slice_of("cannot go with `compact`"));
    struct slice context = submit_read_context(command);
    struct slice traceparent = submit_read_traceparent(command);
    uint64_t at = command_read_time(command, "at");
    if (fields->error.len > 0) return;
    ((struct submitting *)command)->turn = (struct queued_record){
        .metadata =
            yyjson_obj_size(metadata) > 0 ? JOIN(&command->arena, metadata) : slice_of("{}"),
        .hand = hand,
        .compact = compacts,
        .at = at > bridge_wall_clock(&command->instance->bridge) ? at : 0,
        .owner = owner,
        .traceparent = traceparent,
        .settings = settings_of(command),
        .context = context,
        .output = output != NULL ? JOIN(&command->arena, output) : NO_SLICE,
        .prompt = prompt,
    };
    struct record queued = queued_record_of(command);

    uint64_t limit =
        MIN_OF(command->instance->limits.prompt_bytes, command->instance->store.value_limit);
    size_t bytes = event_size_past(command->scratch, &queued, limit);
    if (queued.notes.len > limit) bytes = queued.notes.len;
    if (bytes == 0) return;
    command_reply(command, JOIN(command->scratch, "{\"submitted\":\"too_large\",\"bytes\":", bytes,
                                ",\"limit\":", limit, "}"));
}

static void reply_submitted(struct command *command, const char *outcome, struct slice view)
{
    command_reply(command,
                  JOIN(command->scratch, "{\"submitted\":\"", outcome, "\",\"turn\":", view, "}"));
}

static void compare_input(struct viewing *viewing, struct slice prompt, struct slice hand)
{
    struct submitting *submitting = (struct submitting *)viewing;
    submitting->same_input =
        slice_equals(prompt, submitting->turn.prompt) && slice_equals(hand, submitting->turn.hand);
}

static void reply_known(struct viewing *viewing, struct slice view)
{
    bool same_input = ((struct submitting *)viewing)->same_input;
    reply_submitted(&viewing->command, same_input ? "existing" : "conflict", view);
}

static void reply_accepted(struct viewing *viewing, struct slice view)
{
    struct take_up *take_up = &viewing->command.queue->take_up;
    const struct turn *turn = viewing_unfinished(&viewing->command);
    if (take_up->submitted_from == 0 && turn != NULL) take_up->submitted_from = turn->first_seq;
    reply_submitted(&viewing->command, "accepted", view);
}

static void look_up(struct command *command, struct buffer *out)
{
    viewing_look_up(command, out);
    if (take_up_would_open(command->queue))
        opening_put_lookups(out, &command->instance->scheduler.config, command->scope);
}

static void release_opening(struct command *command)
{
    opening_end(&((struct submitting *)command)->opening, NULL, NULL, false);
}

static void stage_opening(struct command *command, const struct tables *lookups)
{
    struct opening *opening = &((struct submitting *)command)->opening;
    struct scope_queue *queue = command->queue;
    opening->arena.heap = command->scratch->heap;
    command->release = release_opening;
    release_opening(command);
    if (lookups->count < 2 || !take_up_would_open(queue)) return;
    scope_queue_close_driver(queue);
    opening_stage(opening, scope_queue_driver(queue), queue->scope,
                  &(struct tables){lookups->tables + 1, lookups->count - 1}, NO_SLICE);
}

void submit_committed(struct command *command)
{
    opening_end(&((struct submitting *)command)->opening, command->queue->driver, command->scope,
                true);
    viewing_decide_again(command);
}

void submit_decide(struct command *command, const struct tables *lookups)
{
    struct viewing *viewing = (struct viewing *)command;
    const struct row *row = sql_first_row(lookups, 0);
    if (row != NULL || viewing_unfinished(command) != NULL) {
        if (!viewing->wrote) viewing->sees_input = compare_input;
        viewing_start(viewing, row, viewing->wrote ? reply_accepted : reply_known);
        return;
    }
    uint64_t queued = 0;
    for (const struct turn *turn = command->scope->state.turns; turn != NULL; turn = turn->next) {
        queued += turn->agent == NULL;
    }
    uint64_t limit = command->instance->limits.queued_turns;
    if (queued >= limit) {
        command_refuse(command, "limit",
                       JOIN(command->scratch, "the session has ", limit,
                            " unfinished turns, which is all that queued_turns allows"));
        return;
    }
    stage_opening(command, lookups);
    later_turns_stage_due(command->scope, 0); /* They were in the queue first. */
    struct record record = queued_record_of(command);
    scope_stage(command->scope, &record);
}

const struct command_kind submit_command = {
    "submit",
    "scope request_id prompt compact metadata hand owner context output at "
    "traceparent " TURN_SETTINGS_FIELDS,
    sizeof(struct submitting),
    check_submit,
    .wakes = true,
    .creates_scope = true,
    .put_lookups = look_up,
    .decide = submit_decide,
    .committed = submit_committed};
