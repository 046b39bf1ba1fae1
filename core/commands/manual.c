/* The commands of a host that decides for itself when one scope is driven. */
#include "commands/order.h"
#include "state/view.h"

static void release_opening(struct command *command)
{
    cairn *instance = command->instance;
    if (instance->opened == NULL) instance->is_configured = false;
}

static void check_open(struct command *command)
{
    if (!command_configure(command, command->fields.object, true)) return;
    command->scope_name = command->instance->scheduler.config.scope;
    command->release = release_opening;
}

static void look_up_sessions(struct command *command, struct buffer *out)
{
    opening_put_lookups(out, &command->instance->scheduler.config, command->scope);
}

static void decide_open(struct command *command, const struct tables *lookups)
{
    struct scope_queue *queue = command->queue;
    if (opening_stage(&queue->take_up.opening, scope_queue_driver(queue), queue->scope, lookups,
                      NO_SLICE))
        return;
    command_fail(command, &damaged_journal);
}

static void put_outcome(struct buffer *out, const struct driver *driver,
                        const struct record *result)
{
    const struct turn *turn = driver->turn;
    const struct state *state = &driver->scope->state;
    const struct turn *later = state_next_later_turn(state);
    if (result != NULL) {
        PUT(out, "\"finished\":");
        view_put_finished(out, &driver->bridge->scratch, turn->first_seq, turn->metadata, result);
    } else if (driver->phase == DRIVER_STOPPED) {
        PUT(out, "\"retry\":true,");
        if (turn != NULL) PUT(out, "\"request_id\":\"", turn->request_id, "\",");
        PUT(out, "\"error\":", quoted(buffer_slice(&driver->stop_error)), ",\"kind\":\"",
            driver->stop_kind, "\"");
    } else if (turn == NULL && later != NULL && state_next_turn(state) == NULL) {
        PUT(out, "\"waiting\":true,\"request_id\":\"", later->request_id,
            "\",\"reason\":\"time\",\"retry_at\":", later->at);
    } else if (turn == NULL) {
        PUT(out, "\"idle\":true");
    } else {
        PUT(out, "\"waiting\":true,\"request_id\":\"", turn->request_id, "\",\"reason\":\"",
            wait_reason_name(turn->parked.reason), "\"");
        if (turn->parked.until != 0) PUT(out, ",\"retry_at\":", turn->parked.until);
    }
}

static void reply_to_drive(struct scope_queue *queue, const struct record *result)
{
    struct bridge *bridge = queue->scheduler->bridge;
    struct buffer reply = buffer_in(&bridge->scratch);
    PUT(&reply, "{");
    put_outcome(&reply, queue->driver, result);
    PUT(&reply, "}");
    bridge_reply(bridge, queue->take_up.manual_command, buffer_slice(&reply));
}

static void opened(struct command *command)
{
    struct scope_queue *queue = command->instance->opened = command->queue;
    opening_end(&queue->take_up.opening, queue->driver, queue->scope, true);
    queue->take_up.manual_end = reply_to_drive;
    command_reply(command, slice_of("null"));
}

const struct command_kind open_command = {
    .name = "open",
    .check = check_open,
    .creates_scope = true,
    .put_lookups = look_up_sessions,
    .decide = decide_open,
    .committed = opened,
};

static void check_drive(struct command *command)
{
    command->request_id = JOIN(&command->arena, escaped(fields_text(&command->fields, "next")));
    command_use_open_scope(command);
}

static void start_drive(struct command *command)
{
    struct scope_queue *queue = command->queue;
    if (queue != command->instance->opened) {
        command_refuse(command, "invalid", slice_of("drive: the session did not open"));
    } else if (queue->take_up.phase == TAKE_UP_DRIVING) {
        command_reply(command, slice_of("{\"waiting\":true,\"busy\":true}"));
    } else {
        queue->take_up.manual_command = command->id;
        take_up_drive(queue, command->request_id);
        order_retire(command);
    }
}

const struct command_kind drive_command = {"drive", "next", .check = check_drive,
                                           .start = start_drive};

static void check_settle(struct command *command)
{
    command_use_open_scope(command);
}

static void decide_settle(struct command *command, const struct tables *lookups)
{
    (void)lookups;
    bool settled = command->queue->take_up.phase != TAKE_UP_DRIVING &&
                   state_running_turn(&command->scope->state) == NULL;
    command_reply(command, JOIN(command->scratch, settled));
}

const struct command_kind settle_command = {"settle", "", .check = check_settle,
                                            .decide = decide_settle};
