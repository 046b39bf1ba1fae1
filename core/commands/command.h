/* command.h: one command from the host, from its JSON to its one reply.
 *
 *   check --> wait in its scope's queue --> start --> ... --> reply
 *
 * A command that writes goes round one loop, and holds its scope from the first step to the last:
 *
 *   refresh --> decide --stages records--> commit --> committed
 *      ^           `--replies                 |
 *      `------ another writer came first -----'
 */
#ifndef CAIRN_COMMANDS_COMMAND_H
#define CAIRN_COMMANDS_COMMAND_H

#include "instance.h"

struct command;

struct command_kind {
    const char *name;
    const char *fields; /* Space-separated. NULL if `check` looks at them all. */
    size_t size;        /* Of a struct that begins with struct command, if it has one. */
    /* Reads the fields, and names a scope if the command has one. It may reply. */
    void (*check)(struct command *command);
    /* The database is ready and the scope is idle. NULL for command_refresh. */
    void (*start)(struct command *command);

    bool runs_alone;     /* CO1 of order.h */
    bool reads_log_only; /* SQ3 of scope_queue.h */
    bool wakes;          /* It may give the scheduler something to drive. */
    bool creates_scope;
    void (*put_lookups)(struct command *command, struct buffer *out);
    void (*decide)(struct command *command, const struct tables *lookups);
    void (*committed)(struct command *command);
};

struct command {
    struct list_node node;
    struct scope_job job;
    const struct command_kind *kind;
    cairn *instance;
    struct arena *scratch;
    struct scope_queue *queue;
    struct scope *scope;
    uint32_t id;
    bool replied; /* It is then freed by the next poll. */

    struct arena arena;
    struct fields fields;
    struct slice scope_name;
    struct slice request_id; /* Escaped. */

    struct scope_user user;
    unsigned tries;
    struct host_wait wait;
    void (*queried)(struct command *command, const struct tables *tables);
    struct scan scan;
    struct buffer out; /* The reply so far, for those that build one over time. */
    void (*release)(struct command *command); /* Optional: frees what its own struct holds. */
};

void command_accept(cairn *instance, uint32_t id, struct slice json);
void command_free(struct command *command);

void command_reply(struct command *command, struct slice json);
void command_refuse(struct command *command, const char *kind, struct slice error);
void command_fail(struct command *command, const struct fault *fault);

/* Read `scope` and `request_id` into the command. */
void command_read_scope(struct command *command);
void command_read_request_id(struct command *command, bool required);

/* Refuses the command if the event of `record` would be too large. */
void command_check_size(struct command *command, const char *what, const struct record *record);

/* Epoch milliseconds, or 0 if the field is absent. */
uint64_t command_read_time(struct command *command, const char *key);

/* The field `after`, which is the last entry of the page before. It must have the member `time`. */
struct fields command_read_after(struct command *command, const char *time);

/* Refuses the command and returns false unless the database keeps journal/overview.h. */
bool command_needs_overview(struct command *command);

/* The prompt as minified JSON. */
struct slice command_read_prompt(struct command *command);

/* Makes `json` the instance's config, or else refuses the command and returns false. */
bool command_configure(struct command *command, yyjson_val *json, bool has_scope);

/* Refuses the command and returns false unless `open` has been accepted. */
bool command_use_open_scope(struct command *command);

void command_refresh(struct command *command);

/* Runs statements apart from the scope. `then` is not called if they fail. */
void command_query(struct command *command, bool synced, struct slice statements,
                   void (*then)(struct command *command, const struct tables *tables));

/* Fills in what every scan of a command has in common, and starts it. */
void command_scan(struct command *command, struct scan scan);

/* The most that metadata and the like may nest. */
enum { FIELD_NESTING = 64 };

/* The longest name under which a hand is attached, and so the longest that a turn can ask for. */
enum { HAND_BYTES = 256 };

enum { OWNER_BYTES = 256 };

extern const struct command_kind configure_command, open_command, drive_command, settle_command,
    close_command, submit_command, turn_command, pending_command, cancel_command, steer_command,
    approve_command, page_command, scopes_command, remove_command, export_command, import_command,
    fork_command, catalog_command, attach_command, detach_command, next_command, serve_command,
    resume_command, watch_command, notify_command, check_command, resolve_command, call_command,
    progress_command, approvals_command, retry_command, rewind_command, prune_command,
    messages_command, usage_command, timeline_command, overview_command, daily_usage_command;

#endif
