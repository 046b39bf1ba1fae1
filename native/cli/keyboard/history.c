#include "cli/keyboard/history.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_ENTRIES = 1000, ENTRY_BYTES = 16384, PAGE_EVENTS = 1000 };

/* NULL if the database is in memory. */
static const char *file_of(struct program *program)
{
    const char *database = database_path(program->host.database);
    if (database == NULL) return NULL;
    return c_string(&program->scratch, JOIN(&program->scratch, database, "-history"));
}

History *history_of(struct program *program)
{
    if (program->history != NULL) return program->history;
    HistEvent event;
    History *entries = program->history = history_init();
    const char *file = file_of(program);
    if (entries == NULL) heap_panic(&program->reactor.heap, "out of memory");
    history(entries, &event, H_SETSIZE, MOST_ENTRIES);
    history(entries, &event, H_SETUNIQUE, 1);
    if (file != NULL) history(entries, &event, H_LOAD, file);
    return entries;
}

void history_close(struct program *program)
{
    if (program->history != NULL) history_end(program->history);
}

void history_add(struct program *program, struct slice message)
{
    History *entries = history_of(program);
    HistEvent event;
    const char *file = file_of(program);
    if (trim_space(message).len == 0 || message.len > ENTRY_BYTES) return;
    /* Another process may have added to the file, or removed a session from it. */
    if (file != NULL) history(entries, &event, H_CLEAR);
    if (file != NULL) history(entries, &event, H_LOAD, file);
    history(entries, &event, H_ENTER, c_string(&program->scratch, message));
    if (file != NULL) history(entries, &event, H_SAVE, file);
}

/* The text of a !command begins with the line that was typed. */
static bool was_typed_for(const char *entry, struct slice text)
{
    struct slice line = trim_space(slice_of(entry));
    if (!slice_starts_with(line, "!")) return slice_is(text, entry);
    struct slice command = trim_space(slice_from(line, 1));
    return slice_starts_with(text, "!") && text.len > command.len + 1 &&
           slice_equals((struct slice){text.ptr + 1, command.len}, command) &&
           text.ptr[command.len + 1] == '\n';
}

static void forget(History *entries, struct slice prompt)
{
    HistEvent event;
    for (int status = history(entries, &event, H_FIRST); status == 0;) {
        if (!was_typed_for(event.str, prompt)) {
            status = history(entries, &event, H_NEXT);
            continue;
        }
        if (history(entries, &event, H_DEL, event.num) != 0) return;
        free((char *)event.str); /* H_DEL gives a copy. */
        status = history(entries, &event, H_FIRST);
    }
}

void history_forget_session(struct program *program)
{
    const char *file = file_of(program);
    if (file == NULL || access(file, F_OK) != 0) return;
    History *entries = history_of(program);
    struct arena arena = {.heap = &program->reactor.heap};
    uint64_t cursor = 0;
    /* A damaged session can still be removed, so a page that fails only ends the search. */
    for (bool more = true; more; arena_reset(&arena)) {
        struct slice ask = JOIN(&arena, "{\"page\":{\"scope\":", quoted(program->session),
                                ",\"after\":", cursor, ",\"limit\":", PAGE_EVENTS, "}}");
        yyjson_val *page = host_call(&program->host, &arena, ask).ok;
        JSON_EACH (logged, json_get(page, "events")) {
            yyjson_val *event = json_get(logged, "event");
            if (slice_is_among(json_get_string(event, "type"), "queued steer.queued"))
                forget(entries, json_get_string(event, "prompt"));
            JSON_EACH (part, json_get(event, "prompt"))
                forget(entries, json_get_string(part, "text"));
        }
        cursor = json_get_number(page, "next_cursor");
        more = json_get_true(page, "has_more");
    }
    arena_free(&arena);
    history(entries, &(HistEvent){0}, H_SAVE, file);
}
