/* The commands about one open call: `call`, `approve`, `resolve` and `progress`. */
#include "commands/command.h"
#include "model/config/validate.h"
#include "state/view.h"
#include "tools/tools.h"

enum { ID_BYTES = 256, REASON_BYTES = 16384, VALUE_NESTING = 1024, PROGRESS_BYTES = 65536 };

struct answering {
    struct command command;
    struct slice call_id;
    struct record record;
};

static void check_call(struct command *command)
{
    command_read_scope(command);
    fields_require(&command->fields, "call_id");
    ((struct answering *)command)->call_id = fields_name(&command->fields, "call_id", ID_BYTES);
}

/* The call that the command names and its turn, unless that would do nothing with an answer. */
static const struct call *find_call(struct command *command, const struct turn **turn)
{
    const struct state *state = &command->scope->state;
    struct slice id = ((struct answering *)command)->call_id;
    *turn = state_find_caller(state, id);
    return *turn != NULL && !state_is_ending(state, *turn) ? turn_find_call(*turn, id) : NULL;
}

static void stage_answer(struct command *command, const struct turn *turn)
{
    struct record *record = &((struct answering *)command)->record;
    record->session = turn->conversation;
    record->request_id = turn->request_id;
    scope_stage(command->scope, record);
}

static void reply_true(struct command *command)
{
    command_reply(command, slice_of("true"));
}

static void decide_call(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    const struct turn *turn = NULL;
    const struct call *call = find_call(command, &turn);
    if (call != NULL) view_put_call(&command->out, turn, call);
    command_reply(command, call != NULL ? buffer_slice(&command->out) : slice_of("null"));
}

const struct command_kind call_command = {"call", "scope call_id", sizeof(struct answering),
                                          check_call, .decide = decide_call};

static void check_approve(struct command *command)
{
    struct answering *answering = (struct answering *)command;
    struct fields *fields = &command->fields;
    check_call(command);
    fields_require(fields, "approved");
    yyjson_val *input = fields_object(fields, "input", VALUE_NESTING);
    struct approval_resolved_record resolved = {
        .call_id = answering->call_id,
        .approved = fields_flag(fields, "approved", false),
        .reason = fields_text(fields, "reason"),
        .by = fields_name(fields, "by", ID_BYTES),
        .input = input != NULL ? JOIN(&command->arena, input) : NO_SLICE,
    };
    if (resolved.reason.len > REASON_BYTES)
        fields_refuse(fields, "reason", JOIN(command->scratch, "is over ", REASON_BYTES, " bytes"));
    if (yyjson_is_null(json_get(fields->object, "input")))
        fields_refuse(fields, "input", slice_of("must be an object, or be left out"));
    if (input != NULL && !resolved.approved)
        fields_refuse(fields, "input", slice_of("needs `approved: true`"));
    answering->record = record_write_approval_resolved(&command->arena, &resolved);
    if (input != NULL && fields->error.len == 0)
        command_check_size(command, "the input", &answering->record);
}

/* The driver checks an edit in any case. Doing so here, where the tool is known, lets whoever made
 * a mistake put it right. */
static struct slice why_unfit(struct command *command, const struct turn *turn,
                              const struct call *call, yyjson_val *input)
{
    const struct scheduler *scheduler = &command->instance->scheduler;
    bool is_own = scheduler->is_serving ? slice_equals(turn->root->owner, scheduler->serving.owner)
                                        : command->queue == command->instance->opened;
    const struct tool *tool = config_find_tool(&scheduler->config, call->tool);
    if (!is_own || call->for_hand || tool == NULL ||
        !json_nests_within(command->scratch, input, as_size(scheduler->config.limits.nesting)))
        return NO_SLICE;
    return validate_json(command->scratch, json_parse(command->scratch, tool->parameters), input);
}

static void decide_approve(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    struct record *record = &((struct answering *)command)->record;
    const struct turn *turn = NULL;
    const struct call *call = find_call(command, &turn);
    if (call == NULL || call->state != CALL_ASKING) {
        command_reply(command, slice_of("false"));
        return;
    }
    /* A form may send back what it was shown, which is no edit. */
    if (slice_equals(record->payload, call_final_input(call))) record->payload = NO_SLICE;
    struct slice fault =
        record->payload.len > 0
            ? why_unfit(command, turn, call, fields_value(&command->fields, "input"))
            : NO_SLICE;
    if (fault.len > 0) {
        command_refuse(command, "invalid",
                       JOIN(command->scratch, "`input` does not fit the tool: ", fault));
    } else {
        stage_answer(command, turn);
    }
}

const struct command_kind approve_command = {"approve",
                                             "scope call_id approved reason input by",
                                             sizeof(struct answering),
                                             check_approve,
                                             .wakes = true,
                                             .decide = decide_approve,
                                             .committed = reply_true};

/* Null is a value here, though it stands for an absent field elsewhere. */
static struct slice read_value(struct command *command, const char *key)
{
    yyjson_val *value = json_get(command->fields.object, key);
    if (value != NULL && json_nests_within(command->scratch, value, VALUE_NESTING))
        return JOIN(&command->arena, value);
    fields_refuse(&command->fields, key,
                  slice_of(value == NULL ? "is required" : "nests too deeply"));
    return NO_SLICE;
}

static void check_resolve(struct command *command)
{
    struct answering *answering = (struct answering *)command;
    struct fields *fields = &command->fields;
    check_call(command);
    struct slice error = fields_name(fields, "error", REASON_BYTES);
    if (error.len > 0 && fields_value(fields, "output") != NULL)
        fields_refuse(fields, "output", slice_of("cannot go with `error`"));
    struct call_answered_record answered = {
        answering->call_id, error.len > 0, read_value(command, error.len > 0 ? "error" : "output")};
    answering->record = record_write_call_answered(&command->arena, &answered);
    if (fields->error.len == 0) command_check_size(command, "the output", &answering->record);
}

/* SU1 and SU2 of tools/suspension.h */
static void decide_resolve(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    const struct turn *turn = NULL;
    const struct call *call = find_call(command, &turn);
    if (call == NULL || call->answer.len > 0 || call->state == CALL_ASKING ||
        call->state == CALL_DENIED ||
        (call->answer_by != 0 &&
         bridge_wall_clock(&command->instance->bridge) >= call->answer_by)) {
        command_reply(command, slice_of("false"));
    } else {
        stage_answer(command, turn);
    }
}

const struct command_kind resolve_command = {
    "resolve",     "scope call_id output error", sizeof(struct answering), check_resolve,
    .wakes = true, .decide = decide_resolve,     .committed = reply_true};

/* It goes straight to the driver, so it cannot fall behind the call's result. */
static void take_progress(struct command *command)
{
    cairn *instance = command->instance;
    check_call(command);
    struct slice data = read_value(command, "data");
    if (data.len > PROGRESS_BYTES)
        fields_refuse(&command->fields, "data",
                      JOIN(command->scratch, "is over ", PROGRESS_BYTES, " bytes"));
    if (command->fields.error.len > 0) return;
    struct scope_queue *queue = scope_queue_find(&instance->scheduler, command->scope_name);
    bool is_taken =
        queue != NULL && queue->driver != NULL &&
        tools_note_progress(queue->driver, ((struct answering *)command)->call_id, data);
    if (is_taken) task_wake(&instance->bridge, &queue->task);
    command_reply(command, JOIN(command->scratch, is_taken));
}

const struct command_kind progress_command = {"progress", "scope call_id data",
                                              sizeof(struct answering), .check = take_progress};
