/* A host's commands to its core, from host_send until their replies. */
#include "host/commands.h"

#include "host/exhaustion.h"

void host_tell(struct host *host, struct slice json)
{
    cairn_command(host->core, ++host->last_command, json.ptr, json.len);
    host_ask_for_poll(host);
}

void host_send(struct host *host, struct command *command, struct slice json)
{
    *command = (struct command){command->arena, command->answered};
    hash_table_add(&host->commands_by_id, &host->reactor->heap, &command->in_commands_by_id,
                   host->last_command + 1);
    list_append(&host->commands, &command->in_list);
    host_tell(host, json);
}

void host_abandon(struct host *host, struct command *command)
{
    if (command->in_list.list == &host->commands)
        hash_table_remove(&host->commands_by_id, &command->in_commands_by_id);
    list_remove(&command->in_list);
}

static void read_reply(void *context)
{
    struct command *command = context;
    command->json = arena_keep(command->arena, command->json);
    yyjson_val *root = json_parse(command->arena, command->json);
    command->ok = json_get(root, "ok");
    command->error = json_get_string(root, "error");
    command->kind = json_get_string(root, "kind");
}

void commands_reply(void *context, uint32_t id, const char *json, size_t length)
{
    struct host *host = context;
    struct hash_node *node = hash_table_chain(&host->commands_by_id, id);
    while (node != NULL && node->hash != id) node = node->next;
    if (node == NULL) return;
    struct command *command = CONTAINER_OF(node, struct command, in_commands_by_id);
    host_abandon(host, command);
    command->json = (struct slice){json, length};
    reactor_try(host->reactor, read_reply, command);
    command->done = true;
    if (command->answered != NULL) list_append(&host->replied, &command->in_list);
}

bool commands_call_hook(struct host *host)
{
    if (host->replied.first == NULL) return false;
    struct command *command = CONTAINER_OF(host->replied.first, struct command, in_list);
    list_remove(&command->in_list);
    command->answered(command);
    return true;
}

static void refuse(struct host *host, struct command *command, const char *kind, const char *error)
{
    host_abandon(host, command);
    *command = (struct command){command->arena, command->answered, .done = true,
                                .error = slice_of(error), .kind = slice_of(kind)};
    if (command->answered != NULL) command->answered(command);
}

void host_refuse_commands(struct host *host, const char *kind, const char *error)
{
    while (host->replied.count + host->commands.count > 0) {
        struct list *list = host->replied.count > 0 ? &host->replied : &host->commands;
        refuse(host, CONTAINER_OF(list->first, struct command, in_list), kind, error);
    }
}

void host_step_until(struct host *host, const bool *flag, struct watcher watcher)
{
    while (!*flag && host->reactor->failure == NULL && host->panic[0] == '\0') {
        if (watcher.look != NULL) watcher.look(watcher.context);
        if (!*flag) reactor_step(host->reactor);
    }
}

struct command host_call_watching(struct host *host, struct arena *arena, struct slice json,
                                  struct watcher watcher)
{
    /* Not on the stack, which a panic may unwind while the host still knows the command. */
    struct command *command = ARENA_NEW(arena, struct command);
    command->arena = arena;
    host_send(host, command, json);
    host_step_until(host, &command->done, watcher);
    if (!command->done && host->panic[0] != '\0') refuse(host, command, "closed", host->panic);
    host_abandon(host, command);
    return *command;
}

struct command host_call(struct host *host, struct arena *arena, struct slice json)
{
    return host_call_watching(host, arena, json, (struct watcher){0});
}
