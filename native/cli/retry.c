#include "cli/retry.h"

#include "cli/commands.h"
#include "cli/session.h"
#include "cli/settings/settings.h"
#include "cli/turn.h"

yyjson_val *last_turn(struct program *program)
{
    yyjson_val *view = ASK_SESSION(program, "turn", ",\"latest\":true,\"in_context\":true");
    return json_present(view) ? view : NULL;
}

static struct slice find_obstacle(struct program *program, yyjson_val *view)
{
    struct slice status = json_get_string(json_get(view, "report"), "status");
    if (view == NULL) return slice_of("the session has no turn");
    if (slice_is_among(status, "failed cancelled")) return NO_SLICE;
    if (slice_is(status, "completed")) return slice_of("the last turn succeeded");
    return JOIN(&program->scratch,
                "the last turn is unfinished. To finish it: ", program_hint(program, "resume"));
}

struct slice retry_run(struct program *program, int *status)
{
    yyjson_val *view = last_turn(program);
    struct slice obstacle = find_obstacle(program, view);
    if (obstacle.len > 0) return obstacle;
    /* The session remembers the settings of the retry, which may have another model. */
    yyjson_val *result = ASK_SESSION(
        program, "retry", ",\"request_id\":", json_get(json_get(view, "report"), "request_id"),
        ",\"metadata\":", json_get(settings_as_turn(program), "metadata"));
    if (!json_get_is(result, "submitted", "accepted"))
        return slice_of("the last turn has had its retry. Send a message instead");
    *status = turn_finish(program, json_get(result, "turn"));
    return NO_SLICE;
}

int retry_suggest(struct program *program, int status, struct slice command)
{
    if (status != EXIT_FAILED) return status;
    if (command.len == 0) command = program_hint(program, "retry");
    if (!json_get_is(json_get(last_turn(program), "report"), "status", "failed")) return status;
    struct stream *err = &program->err;
    begin_style(err, DIM);
    put_text(&err->pending, JOIN(&program->scratch, "To carry on: ", command));
    end_style(err);
    PUT(&err->pending, "\n");
    stream_flush(err);
    return status;
}

int cli_retry(struct program *program)
{
    session_find(program, program->options.session);
    yyjson_val *view = last_turn(program);
    struct slice obstacle = find_obstacle(program, view);
    /* It would go on here with the wrong tools. */
    if (obstacle.len == 0 && is_foreign_turn(view) && program->options.session == NULL)
        obstacle = slice_of("the last turn is another agent's, and needs --session");
    int status = EXIT_DONE;
    if (obstacle.len == 0) {
        session_open(program, false);
        obstacle = retry_run(program, &status);
    }
    if (obstacle.len > 0)
        FAIL(program, EXIT_FAILED, "nothing to retry in session ", program->session, ": ",
             obstacle);
    return retry_suggest(program, status, NO_SLICE);
}
