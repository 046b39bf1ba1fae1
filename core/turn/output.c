#include "turn/output.h"

#include "base/text.h"
#include "model/output/answer.h"
#include "turn/ending.h"

enum { ERROR_BYTES = 2000 };

bool output_is_pending(const struct turn_run *run)
{
    return run->settings.output != NULL && run->turn->replies.concluded && !run_expects_input(run);
}

static void reject(struct turn_run *run, struct slice error)
{
    error = text_head(error, ERROR_BYTES);
    if (run->turn->repairs >= run->limits->repairs) {
        run_fail(run, "output",
                 JOIN(run->scratch, "the answer does not fit `output` (limits.repairs is ",
                      run->limits->repairs, "): ", error));
        return;
    }
    run_stage(run,
              record_write_output_rejected(run->scratch, &(struct output_rejected_record){error}));
    run_stage_note(run, JOIN(run->scratch, "Your answer was not accepted: ", escaped(error),
                             "\\nGive it again, corrected, as JSON alone."));
}

void output_step(struct turn_run *run)
{
    const struct turn *turn = run->turn;
    struct arena *scratch = run->scratch;
    yyjson_val *text = json_parse(scratch, JOIN(scratch, "\"", turn->last_text, "\""));
    struct typed_answer answer = answer_read(scratch, run->settings.output, json_string(text),
                                             as_size(run->limits->nesting));
    struct slice error = answer.error;
    if (error.len == 0 && run->driver->config->checks_output) {
        const struct question *question =
            question_ask(run, turn->replies.count + 1, "output_check",
                         JOIN(scratch, ",\"schema\":", turn->output, ",\"output\":", answer.json));
        if (question == NULL) return;
        error = buffer_slice(&question->answer);
        if (question->failed) {
            run_fail(run, "output", JOIN(scratch, "checking the answer failed: ", error));
            return;
        }
    }
    if (error.len > 0) {
        reject(run, error);
    } else {
        ending_stage_output(run, answer.json);
    }
}
