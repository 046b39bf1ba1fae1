/* The commands that move a turn on, and then exit. */
#include "cli/approval/approval.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/retry.h"
#include "cli/session.h"
#include "cli/turn.h"

int cli_run(struct program *program)
{
    struct slice input = JOIN(&program->arena, "\"prompt\":", input_prompt(program));
    session_choose(program);
    session_open(program, false);
    if (turn_recall(program, DISPLAY_SILENT))
        SAY(program, "this prompt is queued: finishing an earlier turn first");
    return retry_suggest(program, turn_run(program, input), NO_SLICE);
}

/* The session that is named, or else the latest unfinished one. False if there is none. */
static bool find_unfinished(struct program *program)
{
    const char *name = program->options.session;
    if (name == NULL) name = yyjson_get_str(yyjson_arr_get_first(session_list_unfinished(program)));
    if (name == NULL && program->host.database == NULL && program->options.db != NULL) {
        FAIL(program, EXIT_FAILED, "there is no database at ", program->options.db);
    }
    if (name != NULL) session_find(program, name);
    return name != NULL && turn_recall(program, DISPLAY_SILENT);
}

static struct slice why_none(struct program *program)
{
    struct slice passed_over = session_passed_over(program);
    return passed_over.len > 0 ? passed_over : slice_of("no turn is unfinished");
}

int cli_resume(struct program *program)
{
    if (!find_unfinished(program)) {
        SAY(program, "nothing to resume: ", why_none(program));
        return EXIT_DONE;
    }
    session_open(program, false);
    return retry_suggest(program, turns_finish(program), NO_SLICE);
}

int cli_cancel(struct program *program)
{
    if (find_unfinished(program) && turns_cancel(program) > 0) {
        program->display.mode = DISPLAY_SILENT;
        if (session_open_to_end(program)) turn_end_cancelled(program);
        SAY(program, "cancelled the turn of session ", program->session);
    } else {
        SAY(program, "nothing to cancel: ", why_none(program));
    }
    return EXIT_DONE;
}

/* Only the first unfinished turn can have begun. */
static yyjson_val *waiting_calls(struct program *program)
{
    JSON_EACH (view, ASK_SESSION(program, "pending", "")) {
        if (yyjson_arr_size(json_get(view, "approvals")) > 0) return json_get(view, "approvals");
    }
    return NULL;
}

static bool has_call(yyjson_val *calls, const char *id)
{
    JSON_EACH (call, calls) {
        if (id == NULL || slice_is(json_get_string(call, "call_id"), id)) return true;
    }
    return false;
}

/* Chooses the session in which call `id` waits, or for NULL any call, and returns its calls. */
static yyjson_val *find_waiting(struct program *program, const char *id)
{
    if (program->options.session != NULL) {
        session_find(program, program->options.session);
        return waiting_calls(program);
    }
    JSON_EACH (name, session_list_unfinished(program)) {
        program->session = arena_keep(&program->arena, json_string(name));
        yyjson_val *calls = waiting_calls(program);
        if (has_call(calls, id)) return calls;
    }
    return NULL;
}

static void record(struct program *program, struct slice id, bool approved)
{
    const char *reason = program->options.reason;
    if (!approval_record(program, id, approved, reason != NULL ? slice_of(reason) : NO_SLICE))
        FAIL(program, EXIT_FAILED, "call ", id, " has just been answered or cancelled");
}

static int answer(struct program *program, bool approved)
{
    const struct options *options = &program->options;
    size_t named = options->argument_count;
    if (named > 0 && options->all != NULL)
        FAIL(program, EXIT_USAGE, "give call ids or --all, not both");
    yyjson_val *calls = find_waiting(program, named > 0 ? options->arguments[0] : NULL);
    struct slice passed_over = calls == NULL ? session_passed_over(program) : NO_SLICE;
    if (passed_over.len > 0) FAIL(program, EXIT_FAILED, "nothing to answer: ", passed_over);
    for (size_t i = 0; i < named; i++) {
        if (has_call(calls, options->arguments[i])) continue;
        FAIL(program, EXIT_FAILED, "call ", options->arguments[i], " is not waiting for an answer");
    }
    if (calls == NULL) FAIL(program, EXIT_FAILED, "no call is waiting for an answer");
    if (named == 0 && options->all == NULL && yyjson_arr_size(calls) > 1) {
        approval_explain(program, calls);
        FAIL(program, EXIT_USAGE, "several calls are waiting: name some, or give --all");
    }

    calls = json_parse(&program->arena, JOIN(&program->scratch, calls));
    turn_recall(program, DISPLAY_SILENT);
    /* The call is for its owner's tool, which this program does not have. */
    bool drives = !session_is_foreign(program, program->session) && session_open(program, true);
    for (size_t i = 0; i < named; i++) record(program, slice_of(options->arguments[i]), approved);
    JSON_EACH (call, named == 0 ? calls : NULL)
        record(program, json_get_string(call, "call_id"), approved);
    if (!drives) {
        SAY(program, "the answer is recorded for the agent that runs this turn");
        return EXIT_DONE;
    }
    return retry_suggest(program, turns_finish(program), NO_SLICE);
}

int cli_approve(struct program *program)
{
    return answer(program, true);
}

int cli_deny(struct program *program)
{
    return answer(program, false);
}
