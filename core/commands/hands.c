/* The commands that bring hands to a session and take them away. None touches the log. */
#include "commands/order.h"
#include "tools/catalog.h"
#include "tools/tools.h"

enum { CONNECTION_BYTES = 256 };

static struct slice read_name(struct command *command, const char *key, size_t longest)
{
    fields_require(&command->fields, key);
    return fields_id(&command->fields, key, longest);
}

static void catalog(struct command *command)
{
    struct fields *fields = &command->fields;
    fields_require(fields, "frame");
    struct slice frame = fields_text(fields, "frame");
    uint64_t frame_limit = fields_number(fields, "max_frame_bytes", 1, UINT64_MAX);
    const struct scheduler *scheduler = &command->instance->scheduler;
    if (scheduler->is_serving && !scheduler->serving.drives)
        fields->error = slice_of(
            "an agent with `drive: false` runs no turns, so attach the hand to one that does");
    if (fields->error.len > 0) return;

    struct catalog read = {.offer.arena.heap = command->scratch->heap};
    fields->error = catalog_read(&read, command->scratch, frame, frame_limit);
    struct slice name = JOIN(command->scratch, quoted(read.name));
    if (fields->error.len == 0) command_reply(command, read.name.len > 0 ? name : slice_of("null"));
    arena_free(&read.offer.arena);
}

const struct command_kind catalog_command = {"catalog", "frame max_frame_bytes", .check = catalog};

static void read_session(struct command *command)
{
    if (command->instance->scheduler.is_serving) {
        command_read_scope(command);
    } else if (fields_value(&command->fields, "scope") != NULL) {
        fields_refuse(&command->fields, "scope", slice_of("needs `serve`"));
    } else {
        command_use_open_scope(command);
    }
}

static void check_attach(struct command *command)
{
    read_name(command, "hand", HAND_BYTES);
    read_name(command, "connection", CONNECTION_BYTES);
    read_session(command);
}

static void link_hand(struct command *command, const struct tables *tables)
{
    (void)tables;
    yyjson_val *fields = command->fields.object;
    struct scope_queue *queue = command->queue;
    tools_attach(scope_queue_driver(queue), command->id, json_get_string(fields, "hand"),
                 json_get_string(fields, "connection"));
    order_retire(command);
}

static void attach(struct command *command)
{
    struct scope_queue *queue = command->queue;
    if (!queue->scheduler->is_serving && queue != command->instance->opened) {
        command_refuse(command, "invalid", slice_of("attach: the session did not open"));
        return;
    }
    struct buffer statements = buffer_in(command->scratch);
    home_put_record(&statements, queue); /* HM1 */
    if (statements.len > 0) {
        command_query(command, false, buffer_slice(&statements), link_hand);
    } else {
        link_hand(command, NULL);
    }
}

const struct command_kind attach_command = {"attach", "scope hand connection",
                                            .check = check_attach, .start = attach};

/* It queues behind any `attach` of the same connection. */
static void check_detach(struct command *command)
{
    read_name(command, "connection", CONNECTION_BYTES);
    if (command->instance->is_configured) {
        read_session(command);
    } else if (command->fields.error.len == 0) {
        command_reply(command, slice_of("null"));
    }
}

static void detach(struct command *command)
{
    struct driver *driver = command->queue->driver;
    if (driver != NULL) tools_detach(driver, json_get_string(command->fields.object, "connection"));
    command_reply(command, slice_of("null"));
}

const struct command_kind detach_command = {"detach", "scope connection", .check = check_detach,
                                            .start = detach};
