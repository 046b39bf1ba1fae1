#include "turn/question.h"

#include "turn/trace.h"

static void fail(struct question *question, struct slice why)
{
    question->failed = true;
    PUT(&question->answer, why);
}

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct question *question = CONTAINER_OF(wait, struct question, wait);
    if (answer->kind == ANSWER_ERROR) {
        fail(question, answer->bytes);
    } else if (answer->kind == ANSWER_VALUE &&
               (yyjson_is_str(answer->value) || !json_present(answer->value))) {
        PUT(&question->answer, json_string(answer->value));
    } else {
        fail(question, slice_of("its value is not a string"));
    }
}

const struct question *question_ask(struct turn_run *run, uint64_t number, const char *op,
                                    struct slice members)
{
    struct bridge *bridge = run->driver->bridge;
    struct question *question = &run->question;
    if (question->number != number) {
        question_free(question, bridge);
        *question = (struct question){.wait.answered = answered,
                                      .number = number,
                                      .deadline = bridge->now + run->limits->tool_ms,
                                      .answer = buffer_on_heap(&bridge->heap)};
        bridge_dispatch(bridge, &question->wait,
                        JOIN(run->scratch, "{\"op\":\"", op, "\"",
                             trace_describe(run->scratch, run, NULL), members, "}"),
                        NO_SLICE);
    }
    if (question->wait.id != 0 && bridge_due(bridge, question->deadline)) {
        bridge_cancel(bridge, &question->wait);
        fail(question, slice_of("it took longer than limits.tool_ms"));
    }
    if (question->wait.id == 0) return question;
    driver_note_busy(run->driver);
    return NULL;
}

void question_free(struct question *question, struct bridge *bridge)
{
    bridge_cancel(bridge, &question->wait);
    buffer_free(&question->answer);
}
