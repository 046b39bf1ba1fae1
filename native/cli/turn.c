#include "cli/turn.h"

#include "cli/approval/approval.h"
#include "cli/keyboard/typing.h"
#include "cli/session.h"
#include "hand/remote.h"
#include "host/session.h"

/* One wait for the session's turns. */
struct finishing {
    struct program *program;
    struct slice last_id; /* Of the last turn to wait for. Empty for all. */
    bool is_done;         /* That turn has ended. */
    int status;
    uint64_t known_outage;
};

struct slice request_id_of(yyjson_val *view)
{
    return json_get_string(json_get(view, "report"), "request_id");
}

size_t turns_cancel(struct program *program)
{
    typing_stop(program->typing);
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
    enum asked asked = approval_ask(program, calls);
    if (asked == ASKED_CANCEL) turns_cancel(program);
    if (asked == ASKED_NOBODY) approval_explain(program, calls);
    return asked != ASKED_NOBODY;
}

static void publish(void *context, struct host *host, uint32_t id, yyjson_val *logged)
{
    (void)host, (void)id;
    struct finishing *finishing = context;
    struct program *program = finishing->program;
    yyjson_val *event = json_get(logged, "event");
    typing_publish(program, logged);
    if (!json_get_is(event, "type", "result") || finishing->is_done) return;
    finishing->status = conclude(program, event);
    finishing->is_done = slice_equals(json_get_string(event, "request_id"), finishing->last_id);
    display_animate(&program->display, true);
}

static void heed(void *context)
{
    struct finishing *finishing = context;
    struct program *program = finishing->program;
    const struct host *host = &program->host;
    typing_attend(program->typing);
    program_heed_signals(program);
    if (host->outage_began > finishing->known_outage && !host->has_given_up) {
        finishing->known_outage = host->outage_began;
        SAY(program, buffer_slice(&host->outage), "; trying again for up to ",
            STORAGE_PATIENCE_MINUTES, " min");
    }
    if (!program->interrupted) return;
    program->interrupted = false;
    turns_cancel(program);
}

/* Acts on why the session rests. False if it is not to be resumed. */
static bool attend(struct finishing *finishing, yyjson_val *outcome)
{
    struct program *program = finishing->program;
    struct slice reason = json_get_string(outcome, "reason");
    if (slice_is(reason, "hand") && remote_is_expected_back(program->remote)) {
        host_step_until(&program->host, &program->host.is_due, (struct watcher){heed, finishing});
        return true;
    }
    if (slice_is(reason, "approval") &&
        seek_approval(program, json_get_string(outcome, "request_id")))
        return true;
    display_animate(&program->display, false);
    if (slice_is(reason, "hand")) {
        SAY(program, "the turn waits for the machine that it runs on. To try again: ",
            program_hint(program, "resume"));
    } else if (slice_is(reason, "result")) {
        SAY(program, "a tool call of this session waits for its result from outside");
    } else if (slice_is(reason, "time")) {
        SAY(program, "the next turn of this session is for a later time");
        if (finishing->last_id.len > 0) return false;
    } else if (slice_is_among(reason, "owner busy")) {
        SAY(program, "the next turn of this session is another agent's, and is left to it");
        if (finishing->last_id.len == 0) return false;
    } else if (!slice_is(reason, "approval")) {
        if (finishing->last_id.len > 0) finishing->status = EXIT_CANCELLED; /* It was removed. */
        return false;
    }
    finishing->status = EXIT_WAITING;
    return false;
}

/* `last` is the view of the last turn to finish, or NULL for all. */
static int finish_through(struct program *program, yyjson_val *last)
{
    struct host *host = &program->host;
    struct finishing finishing = {program, arena_keep(&program->arena, request_id_of(last))};
    uint64_t through = last != NULL ? json_get_number(last, "first_seq") : EVERY_TURN;
    struct handler usual = host->published;
    host->published = (struct handler){publish, &finishing};
    typing_begin_turn(program);
    for (bool goes_on = true; goes_on; arena_reset(&program->scratch)) {
        display_animate(&program->display, true);
        struct command rested =
            session_resume(host, &program->scratch, program->session, through,
                           program->options.session != NULL, (struct watcher){heed, &finishing});
        if (!finishing.is_done) program_check(program, EXIT_FAILED, rested.error);
        goes_on = !finishing.is_done && attend(&finishing, rested.ok);
    }
    host->published = usual;
    display_animate(&program->display, false);
    typing_end_turn(program->typing);
    return finishing.status;
}

int turns_finish(struct program *program)
{
    return finish_through(program, NULL);
}

void turn_end_cancelled(struct program *program)
{
    yyjson_val *view = yyjson_arr_get_first(ASK_SESSION(program, "pending", ""));
    if (json_get_true(view, "cancel_requested")) finish_through(program, view);
}

int turn_finish(struct program *program, yyjson_val *view)
{
    program->display.only_reply_to = arena_keep(&program->arena, request_id_of(view));
    return finish_through(program, view);
}

int turn_run(struct program *program, struct slice input)
{
    struct slice id = new_request_id(&program->arena);
    yyjson_val *result = ASK_SESSION(program, "submit", ",\"request_id\":\"", id,
                                     "\",\"metadata\":", program->settings, ",", input);
    if (slice_is(json_get_string(result, "submitted"), "too_large")) {
        SAY(program, "the prompt is larger than ", json_get_number(result, "limit"), " bytes");
        return EXIT_FAILED;
    }
    return turn_finish(program, json_get(result, "turn"));
}
