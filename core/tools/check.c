#include "tools/check.h"

#include "base/fields.h"
#include "base/text.h"
#include "model/config/validate.h"
#include "tools/call_run.h"
#include "tools/toolbox.h"
#include "turn/trace.h"

enum { REFUSAL_BYTES = 16384, INPUT_NESTING = 1024 };

struct slice check_schema(struct turn_run *run, const struct call *call, const struct tool *tool)
{
    struct call_run *call_run = call_is_committed(call) ? call_run_get(run->driver, call) : NULL;
    if (call_run != NULL && call_run->is_valid) return NO_SLICE;
    struct slice fault = validate_json(run->scratch, json_parse(run->scratch, tool->parameters),
                                       json_parse(run->scratch, call->input));
    if (call_run != NULL) call_run->is_valid = fault.len == 0;
    return fault;
}

static void refuse(struct check *check, struct slice reason)
{
    check->phase = CHECK_DONE;
    check->result.refusal = reason.len > 0
                                ? arena_keep(&check->arena, text_head(reason, REFUSAL_BYTES))
                                : slice_of("The tool refused its input.");
}

static void take_answer(struct check *check, struct fields fields, bool may_change_input)
{
    yyjson_val *input = fields_object(&fields, "input", INPUT_NESTING);
    if (input != NULL && may_change_input) check->result.input = JOIN(&check->arena, input);
    check->result.needs_approval |= fields_flag(&fields, "approval", false);
    check->phase++;
    if (fields.error.len > 0) refuse(check, fields.error);
}

static void host_answered(struct host_wait *wait, const struct answer *answer)
{
    struct check *check = CONTAINER_OF(wait, struct check, wait);
    if (answer->kind == ANSWER_ERROR) {
        refuse(check, answer->bytes);
        return;
    }
    struct slice what = slice_of("the answer to tool_check");
    /* A hand's tool has a schema of its own, so the host may only add a need for approval. */
    take_answer(check, fields_open(&check->arena, answer->value, what, "input approval"),
                !check->is_for_hand);
}

bool check_receive(const struct peer *peer, yyjson_val *frame)
{
    const struct scope *scope = peer->code->driver->scope;
    for (const struct turn *turn = scope != NULL ? scope->state.turns : NULL; turn != NULL;
         turn = turn->next) {
        const struct call *call = turn_find_call(turn, json_get_string(frame, "call_id"));
        const struct call_run *call_run = call_run_find(peer->code->driver, call);
        struct check *check = call_run != NULL ? call_run->check : NULL;
        if (check == NULL || check->phase != CHECK_ON_HAND || check->epoch != peer->epoch) continue;
        if (json_present(json_get(frame, "error"))) {
            refuse(check, json_get_string(frame, "error"));
        } else {
            take_answer(check, (struct fields){&check->arena, frame, slice_of("checked")}, true);
        }
    }
    return json_get_string(frame, "call_id").len > 0;
}

/* What the request to the host and the frame to a hand both end with. */
static struct slice describe(struct turn_run *run, const struct call *call, struct check *check)
{
    check->deadline = run->driver->bridge->now + run->limits->tool_ms;
    return JOIN(run->scratch, ",\"call_id\":", quoted(call->id), ",\"session\":\"",
                run->conversation->id, "\",\"batch\":", call->made_at,
                ",\"timeout_ms\":", run->limits->tool_ms, ",\"input\":", check->result.input, "}");
}

static void ask_hand(struct turn_run *run, const struct call *call, struct check *check)
{
    struct peer *peer = code_find_peer(code_of(run->driver), run->turn->root->placement.hand);
    if (peer == NULL || peer->epoch == check->epoch) return;
    check->epoch = peer->epoch;
    struct slice frame = JOIN(run->scratch, "{\"type\":\"check\",\"tool\":", quoted(call->tool),
                              describe(run, call, check));
    if (peer_send(peer, frame, FRAME_CONTINUES)) return;
    refuse(check, slice_of("The call was not dispatched: it is larger than max_frame_bytes."));
}

static void ask_host(struct turn_run *run, const struct call *call, struct check *check)
{
    if (check->wait.id != 0) return;
    bridge_dispatch(run->driver->bridge, &check->wait,
                    JOIN(run->scratch, "{\"op\":\"tool_check\",\"name\":", quoted(call->tool),
                         call->for_hand ? ",\"hand\":true" : "",
                         trace_describe(run->scratch, run, call), describe(run, call, check)),
                    NO_SLICE);
}

const struct check_result *check_poll(struct turn_run *run, const struct call *call,
                                      const struct tool *tool)
{
    struct bridge *bridge = run->driver->bridge;
    if (run->driver->orders.closing) return NULL;
    struct call_run *call_run = call_run_get(run->driver, call);
    if (call_run->check == NULL) {
        call_run->check = HEAP_NEW(&bridge->heap, struct check);
        *call_run->check = (struct check){.arena.heap = &bridge->heap,
                                          .wait.answered = host_answered,
                                          .is_for_hand = call->for_hand,
                                          .result.input = call->input};
    }
    struct check *check = call_run->check;
    if (check->phase == CHECK_ON_HAND && !tool->hand_checks) check->phase++;
    if (check->phase == CHECK_ON_HOST && !tool->check) check->phase++;
    if (check->phase == CHECK_ON_HAND) ask_hand(run, call, check);
    if (check->phase == CHECK_ON_HOST) ask_host(run, call, check);
    if (check->phase != CHECK_DONE && bridge_due(bridge, check->deadline)) {
        bridge_cancel(bridge, &check->wait);
        refuse(check, JOIN(run->scratch, "The tool did not run: checking its input took more than ",
                           run->limits->tool_ms, " ms."));
    }
    if (check->phase == CHECK_DONE) return &check->result;
    driver_note_busy(run->driver);
    return NULL;
}

void check_free(struct check *check, struct bridge *bridge)
{
    if (check == NULL) return;
    bridge_cancel(bridge, &check->wait);
    arena_free(&check->arena);
    heap_free(&bridge->heap, check);
}
