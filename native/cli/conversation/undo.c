/* /undo: takes back the last turn, and what its write and edit did.
 *
 *   put the files back --> forget the reads --> rewind --> drop the copies
 *
 * A file that is back already is passed over, so after a crash before the rewind, /undo finishes
 * the work. After the rewind there is none left. */
#include "cli/conversation/copies.h"
#include "cli/conversation/slash.h"
#include "cli/keyboard/editor.h"
#include "cli/retry.h"
#include "cli/screen/notice.h"
#include "cli/turn.h"
#include "tools/seen.h"

/* It also has to be true of turns that were undone before, whose calls the core lists again. */
#define UNDONE_FOR_MODEL                                                                       \
    "that files changed by write and edit were put back where that was possible. Read a file " \
    "again before you rely on it"

/* The path is as it was resolved then, so a link in it has been put there since. */
static bool find_unlinked(struct program *program, struct arena *arena, struct slice path,
                          struct file *out)
{
    return file_find(&program->workspace, arena, path, out).len == 0 && slice_is(path, out->path);
}

/* Gives the bytes to put back. Returns why the file has to be left, or NULL. */
static const char *find_obstacle(struct program *program, struct arena *arena,
                                 const struct changed_file *changed, struct slice version,
                                 struct slice *bytes)
{
    if (slice_equals(version, changed->original)) return NULL;
    if (changed->is_mixed) return "something else changed it during the turn";
    if (!slice_equals(version, changed->written) && !slice_equals(version, changed->previous))
        return version.len > 0 ? "it has changed since" : "it has been removed since";
    if (changed->original.len == 0 || copies_load(program, arena, changed, bytes)) return NULL;
    return changed->is_secret ? "it may hold secrets, so no copy was kept"
                              : "its copy has made room for newer ones";
}

/* Says what becomes of the file. False if another try may do better. */
static bool put_back(struct program *program, struct arena *arena,
                     const struct changed_file *changed)
{
    struct slice name = slice_from(changed->path, changed->root.len + (changed->root.len > 1));
    struct file file;
    if (!find_unlinked(program, arena, changed->path, &file)) {
        NOTICE(program, YELLOW, "Left ", name, ": its path no longer leads to that file.");
        return true;
    }
    struct slice bytes = NO_SLICE;
    struct slice error = NO_SLICE;
    file.name = name;
    /* What is larger than this is nothing that the tools wrote. */
    if (file.exists) error = file_load(&file, arena, LARGEST_FILE_BYTES * (size_t)4, &bytes);
    struct slice version = copies_version(arena, &file, bytes);
    const char *obstacle =
        error.len == 0 ? find_obstacle(program, arena, changed, version, &bytes) : NULL;
    if (obstacle != NULL) {
        NOTICE(program, YELLOW, "Left ", name, ": ", obstacle, ".");
        return true;
    }

    bool was_made = changed->original.len == 0;
    bool is_back = slice_equals(version, changed->original);
    if (error.len == 0 && was_made) error = file_remove(&file, arena, changed->old_folder);
    if (error.len == 0 && !was_made && !is_back) error = file_check_access(&file, arena);
    if (error.len == 0 && !was_made && !is_back) error = file_replace(&file, arena, bytes);
    if (error.len > 0) {
        SAY(program, "cannot put back ", error);
    } else if (is_back) {
        NOTICE(program, DIM, name, " is as it was before the turn.");
    } else {
        NOTICE(program, GREEN, was_made ? "Removed " : "Restored ", name);
    }
    return error.len == 0;
}

/* The last first, so that a folder is empty by the time that its first file goes. */
static bool put_all_back(struct program *program, const struct changed_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (slice_is(files[i].root, program->workspace.root)) continue;
        SAY(program, "that turn changed files in ", files[i].root, ": undo it from there");
        return false;
    }
    bool is_done = true;
    while (count-- > 0) {
        struct arena arena = {.heap = &program->reactor.heap};
        is_done &= put_back(program, &arena, &files[count]);
        arena_free(&arena);
    }
    if (!is_done)
        NOTICE(program, YELLOW, "The turn is not undone yet. /undo tries the rest again.");
    return is_done;
}

static yyjson_val *queued_event(struct program *program, struct slice request_id)
{
    yyjson_val *page = ASK_SESSION(program, "page",
                                   ",\"after\":0,\"limit\":1,\"request_id\":", quoted(request_id));
    return json_get(yyjson_arr_get_first(json_get(page, "events")), "event");
}

/* What the person typed, which is the first text of the prompt. */
static struct slice prompt_of(yyjson_val *queued)
{
    JSON_EACH (part, json_get(queued, "prompt")) {
        if (json_get_is(part, "type", "text")) return json_get_string(part, "text");
    }
    return json_get_string(queued, "prompt");
}

/* Adds the number of its files to `*total`. False if the turn has to stay. */
static bool undo_turn(struct program *program, struct slice id, size_t *total)
{
    size_t count = 0;
    struct changed_file *files = copies_list(program, id, &count);
    if (!put_all_back(program, files, count)) return false;
    *total += count;

    program->workspace.reads = program->host.database;
    seen_forget_reads(
        &(struct tool_call){&program->workspace, &program->scratch, .scope = program->session});
    program->display.mode = DISPLAY_SILENT;
    ASK_SESSION(program, "rewind", ",\"request_id\":", quoted(id),
                program->options.executor != NULL ? "" : ",\"undone\":\"" UNDONE_FOR_MODEL "\"");
    program->display.mode = DISPLAY_LIVE;
    copies_forget(program, id);
    return true;
}

void slash_undo(struct conversation *conversation, struct slice argument)
{
    (void)argument;
    struct program *program = conversation->program;
    yyjson_val *view = last_turn(program);
    if (view == NULL || !json_present(json_get(view, "last_seq"))) {
        NOTICE(program, DIM, "Nothing to undo", view == NULL ? "." : ": the turn is unfinished.");
        return;
    }
    /* To the person, a retry and the turn that it carried on are one. */
    size_t count = 0;
    yyjson_val *queued = NULL;
    do {
        if (!undo_turn(program, request_id_of(view), &count)) return;
        queued = queued_event(program, request_id_of(view));
        view = last_turn(program);
    } while (view != NULL &&
             slice_equals(request_id_of(view), json_get_string(queued, "retry_of")));

    struct slice prompt = prompt_of(queued);
    NOTICE(program, DIM, prompt.len > 0 ? "Undid the last turn. " : "Undid the last summary. ",
           count == 0 ? "No file was put back. " : "", "What commands did",
           program->options.executor != NULL ? ", and any change on the executor," : "",
           " is not undone.");
    editor_offer(program, prompt);
}
