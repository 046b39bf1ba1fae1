#include "turn/check.h"

#include "base/fields.h"
#include "base/text.h"

enum { REFUSAL_BYTES = 16384, INPUT_NESTING = 1024 };

static void refuse(struct check *check, struct slice reason)
{
    check->phase = CHECK_DONE;
    check->refusal = reason.len > 0 ? arena_keep(&check->arena, text_head(reason, REFUSAL_BYTES))
                                    : slice_of("The tool refused its input.");
}

static void take_answer(struct check *check, struct fields fields, bool may_change_input)
{
    yyjson_val *input = fields_object(&fields, "input", INPUT_NESTING);
    if (input != NULL && may_change_input) check->input = JOIN(&check->arena, input);
    check->needs_approval |= fields_flag(&fields, "approval", false);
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
        struct check *check = call != NULL ? call->check : NULL;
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
static struct slice describe(struct run *run, const struct call *call)
{
    call->check->deadline = run->driver->bridge->now + run->limits->tool_ms;
    return JOIN(run->scratch, ",\"call_id\":", quoted(call->id), ",\"session\":\"",
                run->session->id, "\",\"batch\":", call->made_at,
                ",\"timeout_ms\":", run->limits->tool_ms, ",\"input\":", call->check->input, "}");
}

static void ask_hand(struct run *run, const struct call *call)
{
    struct peer *peer = code_find_peer(&run->driver->code, run->turn->root->hand);
    if (peer == NULL || peer->epoch == call->check->epoch) return;
    call->check->epoch = peer->epoch;
    struct slice frame = JOIN(run->scratch, "{\"type\":\"check\",\"tool\":", quoted(call->tool),
                              describe(run, call));
    if (peer_send(peer, frame, FRAME_CONTINUES)) return;
    refuse(call->check,
           slice_of("The call was not dispatched: it is larger than max_frame_bytes."));
}

static void ask_host(struct run *run, const struct call *call)
{
    if (call->check->wait.id != 0) return;
    bridge_dispatch(run->driver->bridge, &call->check->wait,
                    JOIN(run->scratch, "{\"op\":\"tool_check\",\"name\":", quoted(call->tool),
                         call->for_hand ? ",\"hand\":true" : "", describe(run, call)),
                    NO_SLICE);
}

const struct check *check_poll(struct run *run, struct call *call, const struct tool *tool)
{
    struct bridge *bridge = run->driver->bridge;
    if (run->driver->orders.closing) return NULL;
    if (call->check == NULL) {
        call->check = HEAP_NEW(&bridge->heap, struct check);
        *call->check = (struct check){.arena.heap = &bridge->heap,
                                      .wait.answered = host_answered,
                                      .is_for_hand = call->for_hand,
                                      .input = call->input};
    }
    struct check *check = call->check;
    if (check->phase == CHECK_ON_HAND && !tool->hand_checks) check->phase++;
    if (check->phase == CHECK_ON_HOST && !tool->check) check->phase++;
    if (check->phase == CHECK_ON_HAND) ask_hand(run, call);
    if (check->phase == CHECK_ON_HOST) ask_host(run, call);
    if (check->phase != CHECK_DONE && bridge_due(bridge, check->deadline)) {
        bridge_cancel(bridge, &check->wait);
        refuse(check, JOIN(run->scratch, "The tool did not run: checking its input took more than ",
                           run->limits->tool_ms, " ms."));
    }
    if (check->phase == CHECK_DONE) return check;
    driver_note_busy(run->driver);
    return NULL;
}

void check_free(struct run *run, struct call *call)
{
    struct bridge *bridge = run->driver->bridge;
    if (call->check == NULL) return;
    bridge_cancel(bridge, &call->check->wait);
    arena_free(&call->check->arena);
    heap_free(&bridge->heap, call->check);
    call->check = NULL;
}
