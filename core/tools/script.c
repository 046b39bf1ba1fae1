/* A script's life, and the frames that come back from it. step.c drives it. */
#include "tools/script.h"

#include "base/text.h"

enum { ERROR_BYTES = 8192, NAME_BYTES = 128, STATUS_LINES_BYTES = 1024 };

struct script *script_find(const struct code *code, struct slice id)
{
    struct script *script = code->scripts;
    while (script != NULL && !slice_equals(script->id, id)) script = script->next;
    return script;
}

struct script *script_get(struct run *run, const struct cell *cell)
{
    struct code *code = &run->driver->code;
    struct script *script = script_find(code, cell->id);
    if (script != NULL) return script;

    struct heap *heap = run->scratch->heap;
    script = HEAP_NEW(heap, struct script);
    script->code = code;
    script->arena.heap = heap;
    script->id = arena_keep(&script->arena, cell->id);
    script->hand = arena_keep(&script->arena, run->turn->root->hand);
    script->calls = script->error = script->changes = script->observer = buffer_on_heap(heap);
    /* Room is left for escapes and the status, so that the result is seldom cut a second time. */
    uint64_t room = run->limits->tool_output_bytes / 8 * 7;
    script->fresh = script->reported =
        output_new(heap, as_size(room - MIN_OF(room / 2, STATUS_LINES_BYTES)));
    script->next = code->scripts;
    code->scripts = script;
    return script;
}

static void stop_run(struct script *script)
{
    struct peer *peer = code_find_peer(script->code, script->hand);
    if (peer == NULL || script->run == 0) return;
    script->run = 0;
    peer_send(
        peer,
        JOIN(&peer->bridge->scratch, "{\"type\":\"cell.stop\",\"cell\":", quoted(script->id), "}"),
        FRAME_TIDIES);
}

void script_free(struct script *script)
{
    if (script == NULL) return;
    stop_run(script);
    struct script **link = &script->code->scripts;
    while (*link != script) link = &(*link)->next;
    *link = script->next;

    output_clear(&script->fresh);
    output_clear(&script->reported);
    buffer_free(&script->calls);
    buffer_free(&script->error);
    buffer_free(&script->changes);
    buffer_free(&script->observer);
    arena_free(&script->arena);
    heap_free(script->arena.heap, script);
}

void script_end(struct script *script, const char *status, struct slice error)
{
    if (script->status != NULL) return;
    stop_run(script);
    script->status = status;
    PUT(&script->error, text_head(error, ERROR_BYTES));
}

bool script_is_current(const struct script *script, const struct cell *cell)
{
    const struct peer *peer = script != NULL ? code_find_peer(script->code, script->hand) : NULL;
    return peer != NULL && peer->epoch == script->epoch && script->status == NULL &&
           script->steps >= script->replayed && script->matched == cell->call_count;
}

bool cell_is_asking(const struct turn *turn, const struct cell *cell)
{
    for (const struct call *call = turn->calls; call != NULL; call = call->next) {
        if (call->state == CALL_ASKING && slice_equals(call->parent, cell->id)) return true;
    }
    return false;
}

static void take_end(struct script *script, struct slice end, yyjson_val *frame)
{
    script->run = 0;
    if (slice_is(end, "lost")) {
        script->epoch = 0;
    } else if (slice_is(end, "completed") || slice_is(end, "failed")) {
        script_end(script, slice_is(end, "completed") ? "completed" : "failed",
                   json_get_string(frame, "error"));
        if (yyjson_is_obj(json_get(frame, "store")))
            PUT(&script->changes, json_get(frame, "store"));
        for (struct slice rest = slice_from(buffer_slice(&script->calls), script->calls_until);
             rest.len > 0; slice_split(&rest, '\n')) {
            script->stopped_calls++;
        }
    } else {
        script_end(script, "unknown", slice_of("running it again did not repeat what it had done"));
    }
}

static void take_step(struct script *script, yyjson_val *frame)
{
    struct slice end = json_get_string(frame, "end");
    if (script->steps++ >= script->shown) {
        output_add(&script->fresh, json_get_string(frame, "text"),
                   json_get_number(frame, "omitted"), json_get_string(frame, "tail"));
        script->yields |= json_get_true(frame, "yield");
    }
    script->deadline = 0;
    script->wake_at = json_get_number(frame, "wake_at");
    if (end.len > 0) {
        take_end(script, end, frame);
        return;
    }
    script->calls_until = script->calls.len;
    if (script->steps >= script->replayed) script->losses = 0;
}

bool scripts_receive(struct peer *peer, struct slice type, yyjson_val *frame)
{
    bool is_call = slice_is(type, "cell.call");
    bool is_step = slice_is(type, "cell.step");
    uint64_t run = json_get_number(frame, "run");
    if (run == 0 || !(is_call || is_step || slice_is(type, "cell.image"))) return false;

    struct script *script = peer->code->scripts;
    while (script != NULL && (script->run != run || script->epoch != peer->epoch)) {
        script = script->next;
    }
    if (script == NULL) return true; /* It has ended or started again since. */
    if (script->steps == script->sent) return false;

    size_t before = script->calls.len + script->fresh.images.len;
    if (is_step) {
        take_step(script, frame);
    } else if (is_call) {
        PUT(&script->calls, escaped(text_head(json_get_string(frame, "tool"), NAME_BYTES)), "\t",
            json_get(frame, "input"), "\n");
    } else if (script->steps >= script->shown) {
        PUT(&script->fresh.images,
            ",{\"type\":\"image\",\"mimeType\":", quoted(json_get_string(frame, "mimeType")),
            ",\"data\":", quoted(json_get_string(frame, "data")), "}");
    }
    /* The peer enforces this too, with a better error. */
    script->received_bytes += script->calls.len + script->fresh.images.len - before;
    if (script->received_bytes / 2 > peer->code->driver->config->limits.cell_bytes) {
        script_end(script, "failed", slice_of("its calls and images pass limits.cell_bytes"));
    }
    return true;
}

void scripts_refuse(struct peer *peer, uint64_t batch, struct slice reason)
{
    for (struct script *script = peer->code->scripts; script != NULL; script = script->next) {
        if (script->epoch != peer->epoch || script->start_batch != batch) continue;
        script->run = 0;
        script_end(script, "failed",
                   JOIN(&peer->bridge->scratch, "the script was not dispatched: ", reason));
    }
}
