/* host.h: one core on a reactor, with SQLite, the network and timers behind it.
 *
 * The core's requests are queued, and carried out once it has returned (B2 of cairn.h). So a hook
 * may answer at once or later, and may send commands. Only host_call must not be used in one. */
#ifndef CAIRN_HOST_HOST_H
#define CAIRN_HOST_HOST_H

#include "base/hash_table.h"
#include "cairn.h"
#include "host/database.h"
#include "host/routes.h"
#include "host/sqlite/lock_file.h"

struct host;

/* How long a turn waits for a database that fails. */
enum { STORAGE_PATIENCE_MINUTES = 2 };

enum { PANIC_BYTES = 256 };

/* A request that is still being worked on. */
struct job {
    /* The core has cancelled the request, or the host is closing. The job is already released. */
    void (*abort)(struct job *job);
    struct host *host;
    uint32_t id;
    struct list_node in_jobs;
    struct hash_node in_jobs_by_id;
};

/* Carries out one kind of request. `request` lasts for the call. */
struct handler {
    void (*start)(void *context, struct host *host, uint32_t id, yyjson_val *request);
    void *context;
};

/* A command and its reply, which is in `arena`. */
struct command {
    struct arena *arena;
    void (*answered)(struct command *command); /* An optional hook. */
    bool done;
    yyjson_val *ok;     /* NULL if it was refused, */
    struct slice error; /* and then why, */
    struct slice kind;  /* and of which kind that is. */
    struct slice json;  /* The whole reply. */
    struct list_node in_list;
    struct hash_node in_commands_by_id;
};

struct host {
    /* The owner sets these. */
    struct database *database;
    struct service service;   /* Unless it has `routes`. */
    struct handler tools;     /* `tool_check` and `tool_call` */
    struct handler remote;    /* The four `remote_*` */
    struct handler released;  /* A `session` whose executor is no longer needed */
    struct handler published; /* Each event in turn, as `request`, with an id of 0 */
    struct handler noticed;   /* Each `session` and `error` */
    bool outlasts_outages;    /* It waits for a failing database with no limit of time. */
    bool retries_on_timer;    /* No step waits for another writer's lock. */
    bool yields;              /* A step that has taken long leaves the rest to the next. */

    struct slice scope; /* That of the request which a hook is given. */

    bool is_due;           /* The resting session can go on. Whoever acts on it clears it. */
    uint64_t outage_began; /* On the loop's clock. 0 unless a turn waits for the database, */
    struct buffer outage;  /* and then why, with a NUL after it. */
    bool has_given_up;     /* It has closed the core, since the database stayed away. */
    struct list blocked;   /* Transactions that wait for another writer, oldest first. */
    struct lock_file session_lock;
    struct lock_file worker_lock;

    struct reactor *reactor;
    cairn *core;
    const struct routes *routes;
    char panic[PANIC_BYTES]; /* Why the core has stopped, or empty. */
    struct arena arena;      /* Lasts as long as the host. */
    struct arena scratch;    /* Lasts for one request. */
    struct buffer rows;
    struct request *first;
    struct request **last;
    struct list jobs;
    struct hash_table jobs_by_id;
    struct list commands; /* That wait for their reply, */
    struct list replied;  /* and then for their hook. */
    struct hash_table commands_by_id;
    uint32_t last_command;
    bool needs_poll;
    uv_idle_t *awake;
    uv_check_t *pump;
    uv_timer_t *retry; /* For `blocked`. */
    uv_timer_t *watch; /* Checks an idle database. */
};

/* With `routes`, which the owner fills in before `serve`, a config may have fallbacks. */
void host_init(struct host *host, struct reactor *reactor, const struct routes *routes);

/* Where that request to a model goes. */
const struct service *host_service(const struct host *host, yyjson_val *request);

/* Sends `command`, whose `arena` is set. It must last until it is answered or abandoned. */
void host_send(struct host *host, struct command *command, struct slice json);

/* Sends a command whose reply does not matter. */
void host_tell(struct host *host, struct slice json);

/* Its reply, if it is still due, will be ignored. */
void host_abandon(struct host *host, struct command *command);

/* Refuses every command that waits for its reply or its hook. It allocates nothing. */
void host_refuse_commands(struct host *host, const char *kind, const char *error);

/* Replaces a core that has answered `close` by a new one, which can be given other settings. The
 * database, the session's lock and the handlers stay. */
void host_renew(struct host *host);

/* Aborts every job and closes the database, as a crash would. Send `close` first to be gentle. */
void host_close(struct host *host);

/* Runs before each step of the reactor, and may call the host. */
struct watcher {
    void (*look)(void *context);
    void *context;
};

/* Steps the reactor until `*flag` is set or the reactor fails. */
void host_step_until(struct host *host, const bool *flag, struct watcher watcher);

/* Sends a command and steps the reactor until it is done. It is refused with no reason if the
 * reactor fails. */
struct command host_call(struct host *host, struct arena *arena, struct slice json);
struct command host_call_watching(struct host *host, struct arena *arena, struct slice json,
                                  struct watcher watcher);

/* Takes the lock `name` until the host closes. Returns why it cannot, or nothing, which is also
 * the case if another holds it. Then `*is_taken` is set. */
struct slice host_lock(struct host *host, struct arena *arena, struct lock_file *lock,
                       struct slice name, bool *is_taken);

/* Registers `job`, whose `abort` is set, as the work behind request `id`. */
void host_hold(struct host *host, struct job *job, uint32_t id);

/* NULL if no job is behind that request. */
struct job *host_find_job(struct host *host, uint64_t id);

/* Call before a job's last answer. */
void host_release(struct job *job);

/* Answers request `id` with a whole `{"ok": ...}` or `{"error": ...}`. */
void host_complete(struct host *host, uint32_t id, struct slice json);

void host_answer(struct host *host, uint32_t id, struct slice json_value);
void host_answer_bytes(struct host *host, uint32_t id, struct slice bytes);
void host_refuse(struct host *host, uint32_t id, struct slice detail);

#endif
