#include "cli/turn.h"

#include "cli/approval.h"
#include "cli/session.h"
#include "hand/remote.h"
#include "host/session.h"

/* How often a turn that waits for long looks for a cancel from another process. */
enum { LOOK_AGAIN_MS = 500 };

static struct slice request_id_of(yyjson_val *view)
{
    return json_get_string(json_get(view, "report"), "request_id");
}

size_t turns_cancel(struct program *program)
{
    yyjson_val *views = ASK_SESSION(program, "pending", "");
    /* The last goes first, so that none starts as the one before it ends. */
    for (size_t i = yyjson_arr_size(views); i-- > 0;) {
        ASK_SESSION(program, "cancel",
                    ",\"request_id\":", quoted(request_id_of(yyjson_arr_get(views, i))));
    }
    return yyjson_arr_size(views);
}

bool turn_recall(struct program *program, enum display_mode mode)
{
    struct display *display = &program->display;
    yyjson_val *view = yyjson_arr_get_first(ASK_SESSION(program, "pending", ""));
    if (view == NULL) return false;
    enum display_mode before = display->mode;
    display->mode = mode;
    session_replay(program, request_id_of(view), 0);
    display->mode = before;
    display->turn_began = 0;
    return true;
}

static yyjson_val *drive(struct program *program)
{
    struct command command = {.arena = &program->scratch};
    host_send(&program->host, &command, slice_of("{\"drive\":{}}"));
    while (!command.done) {
        if (program->interrupted) {
            program->interrupted = false;
            turns_cancel(program);
        } else {
            reactor_step(&program->reactor);
            program_heed_signals(program);
        }
    }
    if (command.ok == NULL) program_fail(program, EXIT_FAILED, command.error);
    if (json_get_true(command.ok, "retry"))
        FAIL(program, EXIT_FAILED, json_get_string(command.ok, "error"));
    return command.ok;
}

/* Says why a turn failed, and gives the exit status that it deserves. */
static int conclude(struct program *program, yyjson_val *report)
{
    const struct service *service = &program->host.service;
    struct slice status = json_get_string(report, "status");
    struct slice kind = json_get_string(report, "kind");
    struct slice error = json_get_string(report, "error");
    if (slice_is(status, "completed")) return EXIT_DONE;
    if (slice_is(status, "cancelled")) return EXIT_CANCELLED;
    display_animate(&program->display, false);
    if (slice_is(kind, "auth")) {
        SAY(program, error, " (check ", service->key_variable, ")");
    } else if (slice_is(kind, "unreachable") || slice_is(kind, "configuration")) {
        SAY(program, error, " (at ", service->endpoint, ")");
    } else {
        program_say(program, error);
    }
    return EXIT_FAILED;
}

/* Asks about one call, which then runs before the next is shown, so that a diff is of the file as
 * it is. False if nobody answers. */
static bool seek_approval(struct program *program, struct slice request_id)
{
    yyjson_val *view = ASK_SESSION(program, "turn", ",\"request_id\":", quoted(request_id));
    yyjson_val *calls = json_get(view, "approvals");
    if (yyjson_arr_size(calls) == 0) return true;
    display_animate(&program->display, false);
    enum asked asked = approval_ask(program, yyjson_arr_get_first(calls));
    if (asked == ASKED_CANCEL) turns_cancel(program);
    if (asked == ASKED_NOBODY) approval_explain(program, calls);
    return asked != ASKED_NOBODY;
}

static int finish_through(struct program *program, struct slice last_id)
{
    int status = EXIT_DONE;
    for (bool done = false; !done; arena_reset(&program->scratch)) {
        display_animate(&program->display, true);
        yyjson_val *outcome = drive(program);
        yyjson_val *finished = json_get(outcome, "finished");
        if (finished != NULL) {
            status = conclude(program, json_get(finished, "report"));
            done = slice_equals(request_id_of(finished), last_id);
        } else if (json_get_true(outcome, "idle")) {
            done = true;
            if (last_id.len > 0) status = EXIT_CANCELLED; /* It was taken off the queue. */
        } else if (json_get_is(outcome, "reason", "owner")) {
            display_animate(&program->display, false);
            SAY(program, "the next turn of this session is another agent's, and is left to it");
            done = true;
            if (last_id.len > 0) status = EXIT_WAITING;
        } else if (slice_is(json_get_string(outcome, "reason"), "approval")) {
            done = !seek_approval(program, json_get_string(outcome, "request_id"));
            if (done) status = EXIT_WAITING;
        } else if (slice_is(json_get_string(outcome, "reason"), "hand") &&
                   !remote_is_expected_back(program->remote)) {
            display_animate(&program->display, false);
            SAY(program, "the turn waits for the machine that it runs on. To try again: ",
                program_hint(program, "resume"));
            done = true;
            status = EXIT_WAITING;
        } else {
            program_wait(program, -1, LOOK_AGAIN_MS);
        }
    }
    display_animate(&program->display, false);
    return status;
}

int turns_finish(struct program *program)
{
    return finish_through(program, NO_SLICE);
}

void turn_end_cancelled(struct program *program)
{
    yyjson_val *view = yyjson_arr_get_first(ASK_SESSION(program, "pending", ""));
    if (json_get_true(view, "cancel_requested")) drive(program);
}

int turn_run(struct program *program, struct slice input)
{
    struct slice id = new_request_id(&program->arena);
    yyjson_val *result = ASK_SESSION(
        program, "submit", ",\"request_id\":\"", id,
        "\",\"owner\":\"" PROGRAM_OWNER "\",\"metadata\":", program->settings, ",", input);
    if (slice_is(json_get_string(result, "submitted"), "too_large")) {
        SAY(program, "the prompt is larger than ", json_get_number(result, "limit"), " bytes");
        return EXIT_FAILED;
    }
    program->display.only_reply_to = id;
    return finish_through(program, id);
}
