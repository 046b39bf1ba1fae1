/* `cancel`: ends a queued turn at once, and asks a running one to stop. */
#include "commands/viewing.h"

struct cancelling {
    struct viewing viewing;
    struct record result; /* For use if the turn is still queued. */
    bool dequeues;
};

static void check_cancel(struct command *command)
{
    static const char *const reserved[] = {"type",      "request_id", "status",
                                           "cancelled", "agent",      "ok"};
    struct cancelling *cancelling = (struct cancelling *)command;
    command_read_scope(command);
    command_read_request_id(command, true);
    yyjson_val *extra = fields_object(&command->fields, "fields", FIELD_NESTING);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (json_get(extra, reserved[i]) == NULL) continue;
        fields_refuse(&command->fields, "fields",
                      JOIN(command->scratch, "may not set `", reserved[i], "`"));
    }
    struct slice members = extra != NULL ? json_inside(JOIN(command->scratch, extra)) : NO_SLICE;
    cancelling->result =
        record_write_result(&command->arena, RECORD_RESULT,
                            &(struct result_record){STATUS_CANCELLED, .extra = members});
    const cairn *instance = command->instance;
    if (members.len > MIN_OF(instance->limits.prompt_bytes, instance->store.value_limit / 2)) {
        fields_refuse(&command->fields, "fields", slice_of("is too large"));
    }
}

static void reply_cancelled(struct viewing *viewing, struct slice view)
{
    const struct cancelling *cancelling = (struct cancelling *)viewing;
    command_reply(&viewing->command,
                  JOIN(viewing->command.scratch, "{\"turn\":", view,
                       ",\"dequeued\":", (bool)(viewing->wrote && cancelling->dequeues), "}"));
}

static void decide_cancel(struct command *command, const struct tables *lookups)
{
    struct cancelling *cancelling = (struct cancelling *)command;
    const struct turn *turn = viewing_unfinished(command);
    if (turn == NULL || turn->cancel_requested) {
        viewing_start(&cancelling->viewing, sql_first_row(lookups, 0), reply_cancelled);
        return;
    }
    cancelling->dequeues = turn->running_at == 0;
    struct record record = cancelling->dequeues ? cancelling->result
                                                : (struct record){.kind = RECORD_CANCEL_REQUESTED};
    record.session = turn->conversation;
    record.request_id = turn->request_id;
    scope_stage(command->scope, &record);
}

const struct command_kind cancel_command = {"cancel",
                                            "scope request_id fields",
                                            sizeof(struct cancelling),
                                            check_cancel,
                                            .wakes = true,
                                            .put_lookups = viewing_look_up,
                                            .decide = decide_cancel,
                                            .committed = viewing_decide_again};
