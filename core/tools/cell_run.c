/* A cell_run's life, and the frames that come back from it. cell_step.c drives it. */
#include "tools/cell_run.h"

#include "base/text.h"
#include "tools/toolbox.h"

enum { ERROR_BYTES = 8192, NAME_BYTES = 128, STATUS_LINES_BYTES = 1024 };

struct cell_run *cell_run_find(const struct code *code, struct slice id)
{
    struct cell_run *cell_run = code->cell_runs;
    while (cell_run != NULL && !slice_equals(cell_run->cell_id, id)) cell_run = cell_run->next;
    return cell_run;
}

struct cell_run *cell_run_get(struct turn_run *run, const struct cell *cell)
{
    struct code *code = code_of(run->driver);
    struct cell_run *cell_run = cell_run_find(code, cell->id);
    if (cell_run != NULL) return cell_run;

    struct heap *heap = run->scratch->heap;
    cell_run = HEAP_NEW(heap, struct cell_run);
    cell_run->code = code;
    cell_run->arena.heap = heap;
    cell_run->cell_id = arena_keep(&cell_run->arena, cell->id);
    cell_run->hand = arena_keep(&cell_run->arena, run->turn->root->placement.hand);
    cell_run->calls = cell_run->error = cell_run->changes = cell_run->observer =
        buffer_on_heap(heap);
    /* Room is left for escapes and the status, so that the result is seldom cut a second time. */
    uint64_t room = run->limits->tool_output_bytes / 8 * 7;
    cell_run->fresh = cell_run->reported =
        output_new(heap, as_size(room - MIN_OF(room / 2, STATUS_LINES_BYTES)));
    cell_run->next = code->cell_runs;
    code->cell_runs = cell_run;
    return cell_run;
}

static void stop_run(struct cell_run *cell_run)
{
    struct peer *peer = code_find_peer(cell_run->code, cell_run->hand);
    if (peer == NULL || cell_run->number == 0) return;
    cell_run->number = 0;
    peer_send(peer,
              JOIN(&peer->bridge->scratch,
                   "{\"type\":\"cell.stop\",\"cell\":", quoted(cell_run->cell_id), "}"),
              FRAME_TIDIES);
}

void cell_run_free(struct cell_run *cell_run)
{
    if (cell_run == NULL) return;
    stop_run(cell_run);
    struct cell_run **link = &cell_run->code->cell_runs;
    while (*link != cell_run) link = &(*link)->next;
    *link = cell_run->next;

    output_clear(&cell_run->fresh);
    output_clear(&cell_run->reported);
    buffer_free(&cell_run->calls);
    buffer_free(&cell_run->error);
    buffer_free(&cell_run->changes);
    buffer_free(&cell_run->observer);
    arena_free(&cell_run->arena);
    heap_free(cell_run->arena.heap, cell_run);
}

void cell_run_end(struct cell_run *cell_run, const char *status, struct slice error)
{
    if (cell_run->status != NULL) return;
    stop_run(cell_run);
    cell_run->status = status;
    PUT(&cell_run->error, text_head(error, ERROR_BYTES));
}

bool cell_run_is_current(const struct cell_run *cell_run, const struct cell *cell)
{
    const struct peer *peer =
        cell_run != NULL ? code_find_peer(cell_run->code, cell_run->hand) : NULL;
    return peer != NULL && peer->epoch == cell_run->epoch && cell_run->status == NULL &&
           cell_run->steps >= cell_run->replayed && cell_run->matched == cell->call_count;
}

bool cell_awaits_answer(const struct turn *turn, const struct cell *cell)
{
    for (const struct call *call = turn->calls; call != NULL; call = call->next) {
        if (call_awaits_answer(call) && slice_equals(call->parent, cell->id)) return true;
    }
    return false;
}

static void take_end(struct cell_run *cell_run, struct slice end, yyjson_val *frame)
{
    cell_run->number = 0;
    if (slice_is(end, "lost")) {
        cell_run->epoch = 0;
    } else if (slice_is(end, "completed") || slice_is(end, "failed")) {
        cell_run_end(cell_run, slice_is(end, "completed") ? "completed" : "failed",
                     json_get_string(frame, "error"));
        if (yyjson_is_obj(json_get(frame, "store")))
            PUT(&cell_run->changes, json_get(frame, "store"));
        for (struct slice rest = slice_from(buffer_slice(&cell_run->calls), cell_run->calls_until);
             rest.len > 0; slice_split(&rest, '\n')) {
            cell_run->stopped_calls++;
        }
    } else {
        cell_run_end(cell_run, "unknown",
                     slice_of("running it again did not repeat what it had done"));
    }
}

static void take_step(struct cell_run *cell_run, yyjson_val *frame)
{
    struct slice end = json_get_string(frame, "end");
    if (cell_run->steps++ >= cell_run->shown) {
        output_add(&cell_run->fresh, json_get_string(frame, "text"),
                   json_get_number(frame, "omitted"), json_get_string(frame, "tail"));
        cell_run->yields |= json_get_true(frame, "yield");
    }
    cell_run->deadline = 0;
    cell_run->wake_at = json_get_number(frame, "wake_at");
    if (end.len > 0) {
        take_end(cell_run, end, frame);
        return;
    }
    cell_run->calls_until = cell_run->calls.len;
    if (cell_run->steps >= cell_run->replayed) cell_run->losses = 0;
}

bool cell_runs_receive(struct peer *peer, struct slice type, yyjson_val *frame)
{
    bool is_call = slice_is(type, "cell.call");
    bool is_step = slice_is(type, "cell.step");
    uint64_t run = json_get_number(frame, "run");
    if (run == 0 || !(is_call || is_step || slice_is(type, "cell.image"))) return false;

    struct cell_run *cell_run = peer->code->cell_runs;
    while (cell_run != NULL && (cell_run->number != run || cell_run->epoch != peer->epoch)) {
        cell_run = cell_run->next;
    }
    if (cell_run == NULL) return true; /* It has ended or started again since. */
    if (cell_run->steps == cell_run->sent) return false;

    size_t before = cell_run->calls.len + cell_run->fresh.images.len;
    if (is_step) {
        take_step(cell_run, frame);
    } else if (is_call) {
        PUT(&cell_run->calls, escaped(text_head(json_get_string(frame, "tool"), NAME_BYTES)), "\t",
            json_get(frame, "input"), "\n");
    } else if (cell_run->steps >= cell_run->shown) {
        PUT(&cell_run->fresh.images,
            ",{\"type\":\"image\",\"mimeType\":", quoted(json_get_string(frame, "mimeType")),
            ",\"data\":", quoted(json_get_string(frame, "data")), "}");
    }
    /* The peer enforces this too, with a better error. */
    cell_run->received_bytes += cell_run->calls.len + cell_run->fresh.images.len - before;
    if (cell_run->received_bytes / 2 > peer->code->driver->config->limits.cell_bytes) {
        cell_run_end(cell_run, "failed", slice_of("its calls and images pass limits.cell_bytes"));
    }
    return true;
}

void cell_runs_refuse(struct peer *peer, uint64_t batch, struct slice reason)
{
    for (struct cell_run *cell_run = peer->code->cell_runs; cell_run != NULL;
         cell_run = cell_run->next) {
        if (cell_run->epoch != peer->epoch || cell_run->start_batch != batch) continue;
        cell_run->number = 0;
        cell_run_end(cell_run, "failed",
                     JOIN(&peer->bridge->scratch, "the script was not dispatched: ", reason));
    }
}
