#include "host/session.h"

enum { REQUEST_ID_LENGTH = 12 };

struct slice session_add_config(struct buffer *more, struct arena *arena, struct slice config)
{
    static const char *const reserved[] = {"scope", "provider", "endpoint",    "gateway",
                                           "model", "tools",    "instructions"};
    yyjson_val *object = json_parse(arena, config);
    if (!yyjson_is_obj(object)) return slice_of("the configuration is not a JSON object");
    JSON_EACH_MEMBER (key, object) {
        for (size_t i = 0; i < COUNT_OF(reserved); i++) {
            if (!slice_is(json_string(key), reserved[i])) continue;
            return JOIN(arena, "\"", reserved[i], "\" cannot be set in the configuration here");
        }
        if (slice_is(json_string(key), "headers")) continue; /* They are the service's. */
        PUT(more, ",", key, ":", json_member(key));
    }
    return NO_SLICE;
}

struct slice session_serve(struct host *host, struct arena *arena,
                           const struct session_settings *settings)
{
    struct routes only = {&(struct route){host->service, settings->model}, 1};
    struct buffer json = buffer_in(arena);
    PUT(&json, "{\"serve\":{\"liveness\":\"lock\"", settings->serving);
    if (settings->owner != NULL) {
        PUT(&json, ",\"owner\":\"", settings->owner,
            "\",\"on_request\":true,\"idle_ms\":false,\"config\":{\"scope\":",
            quoted(settings->name), ",");
    } else {
        PUT(&json, ",\"config\":{");
    }
    routes_put_config(&json, host->routes != NULL ? host->routes : &only);
    PUT(&json, ",\"tools\":[", settings->tools, "]", settings->more);
    if (settings->instructions.len > 0) {
        PUT(&json, ",\"instructions\":", quoted(settings->instructions));
    }
    PUT(&json, "}}}");
    return host_call(host, arena, buffer_slice(&json)).error;
}

static struct command failure(struct slice kind, struct slice error)
{
    return (struct command){.done = true, .error = error, .kind = kind};
}

static struct command busy(struct arena *arena, struct slice name)
{
    return failure(slice_of("busy"),
                   JOIN(arena, "session \"", name, "\" is busy: another process is running it"));
}

struct command session_lock(struct host *host, struct arena *arena, struct slice name)
{
    bool is_taken = false;
    struct slice error = host_lock(host, arena, &host->session_lock, name, &is_taken);
    if (error.len > 0) return failure(slice_of("storage"), error);
    return is_taken ? busy(arena, name) : (struct command){.done = true};
}

struct command session_reserve(struct host *host, struct arena *arena, struct slice name)
{
    struct command locked = session_lock(host, arena, name);
    if (locked.error.len > 0) return locked;
    struct command asked = session_resume(host, arena, name, 0, false, (struct watcher){0});
    if (!json_get_is(asked.ok, "reason", "busy")) return asked;
    lock_file_release(&host->session_lock);
    return busy(arena, name);
}

struct command session_resume(struct host *host, struct arena *arena, struct slice name,
                              uint64_t through, bool takes_over, struct watcher watcher)
{
    struct slice limit = through != EVERY_TURN ? JOIN(arena, ",\"through\":", through) : NO_SLICE;
    struct slice json = JOIN(arena, "{\"resume\":{\"scope\":", quoted(name), limit,
                             ",\"take_over\":", takes_over, "}}");
    for (;; host_step_until(host, &host->is_due, watcher)) {
        host->is_due = false;
        struct command rested = host_call_watching(host, arena, json, watcher);
        struct slice error = json_get_string(rested.ok, "error");
        host->outage_began = 0;
        if (host->has_given_up) return failure(slice_of("storage"), buffer_slice(&host->outage));
        if (error.len > 0) return failure(json_get_string(rested.ok, "kind"), error);
        if (!json_get_is(rested.ok, "reason", "retry")) return rested;
    }
}

struct slice new_request_id(struct arena *arena)
{
    return random_name(arena, REQUEST_ID_LENGTH);
}
