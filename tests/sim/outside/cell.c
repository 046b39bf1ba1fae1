#include "sim/outside/cell.h"

#include "sim/outside/tools.h"
#include "sim/plan.h"

enum { SLEEP_MS = 60 };

struct cell {
    struct cell *next;
    struct slice id;
    uint64_t run; /* 0 once it has ended. */
    struct slice script;
    uint64_t seen;
    uint64_t now;
    uint64_t calls;
    uint64_t open;    /* A bit for each call. */
    uint64_t awaited; /* It goes on when the open calls are other than these. */
    uint64_t wake_at;
    bool stores;
};

struct slice cell_make_script(void)
{
    static const char *const words[] = {"all", "all", "any", "sleep", "yield", "store"};
    struct buffer script = buffer_in(&world.arena);
    for (uint64_t count = between(1, 4); count > 0; count--) {
        PUT(&script, " ", plan_has(WITH_SUBAGENTS) && one_in(8) ? "spawn_agent" : tools_pick());
        if (!one_in(3)) PUT(&script, " ", words[roll(COUNT_OF(words))]);
    }
    if (!one_in(6)) PUT(&script, " all");
    return buffer_slice(&script);
}

static void put_frame(struct buffer *out, const char *type, uint64_t run, struct slice members)
{
    buffer_comma(out);
    PUT(out, quoted(TEXT("{\"type\":\"", type, "\",\"run\":", run, members, "}")));
}

/* Returns false if the cell must wait at this word. */
static bool obey(struct cell *cell, struct slice word, struct buffer *step, struct buffer *out)
{
    if (slice_is(word, "all")) return cell->open == 0;
    if (slice_is(word, "any")) {
        bool waits = cell->open != 0 && (cell->awaited == 0 || cell->awaited == cell->open);
        cell->awaited = waits ? cell->open : 0;
        return !waits;
    }
    if (slice_is(word, "sleep")) {
        if (cell->wake_at == 0) cell->wake_at = cell->now + SLEEP_MS;
        if (cell->wake_at <= cell->now) cell->wake_at = 0;
        return cell->wake_at == 0;
    }
    if (slice_is(word, "yield")) {
        PUT(step, ",\"yield\":true");
    } else if (slice_is(word, "store")) {
        cell->stores = true;
    } else {
        cell->open |= UINT64_C(1) << ++cell->calls;
        put_frame(out, "cell.call", cell->run,
                  TEXT(",\"tool\":", quoted(word), ",\"input\":{\"task\":\"", cell->seen, "\"}"));
    }
    return true;
}

static void run_on(struct cell *cell, struct buffer *out)
{
    struct buffer step = buffer_in(&world.arena);
    PUT(&step, ",\"text\":\"step\\n\"");
    for (struct slice rest = cell->script; rest.len > 0; cell->script = rest) {
        if (!obey(cell, slice_split(&rest, ' '), &step, out)) break;
    }
    if (cell->wake_at != 0) PUT(&step, ",\"wake_at\":", cell->wake_at);
    if (cell->script.len == 0) PUT(&step, ",\"end\":\"completed\"");
    if (cell->script.len == 0 && cell->stores) {
        PUT(&step, ",\"store\":{\"key", cell->seen % 2, "\":\"", cell->seen % 1000, "\"}");
    }
    put_frame(out, "cell.step", cell->run, buffer_slice(&step));
    if (cell->script.len == 0) cell->run = 0;
}

static void see(struct cell *cell, yyjson_val *frame, const char *key)
{
    cell->seen = cell->seen * 31 + slice_hash(TEXT(json_get(frame, key)));
}

static void start(struct cell **cells, yyjson_val *frame, struct buffer *out)
{
    struct cell *cell = NEW(struct cell);
    *cell = (struct cell){*cells, json_get_string(frame, "cell"), json_get_number(frame, "run"),
                          json_get_string(frame, "code"), .now = json_get_number(frame, "now")};
    *cells = cell;
    slice_split(&cell->script, ' '); /* Its mark. */
    see(cell, frame, "seed");
    see(cell, frame, "now");
    see(cell, json_get(frame, "store"), "key0");
    see(cell, json_get(frame, "store"), "key1");
    run_on(cell, out);
}

static void take_input(struct cell *cell, yyjson_val *frame, struct buffer *out)
{
    uint64_t call = UINT64_C(1) << json_get_number(frame, "call");
    REQUIRE(call == 1 || (cell->open & call) != 0, "a cell got a result for no open call");
    cell->open &= ~call;
    cell->now = json_get_number(frame, "now");
    see(cell, frame, "now");
    see(cell, frame, "call");
    see(cell, frame, "status");
    see(cell, frame, "value");
    run_on(cell, out);
}

void cells_receive(struct cell **cells, yyjson_val *frame, struct buffer *out)
{
    uint64_t run = json_get_number(frame, "run");
    struct cell *running = NULL;
    for (struct cell *cell = *cells; cell != NULL; cell = cell->next) {
        if (slice_equals(cell->id, json_get_string(frame, "cell"))) cell->run = 0;
        if (cell->run == run) running = cell;
    }
    if (json_get_is(frame, "type", "cell.start")) {
        start(cells, frame, out);
    } else if (!json_get_is(frame, "type", "cell.input")) {
        REQUIRE(json_get_is(frame, "type", "cell.stop"), "an unknown frame: ", frame);
    } else if (running != NULL) {
        take_input(running, frame, out);
    } else {
        put_frame(out, "cell.step", run, slice_of(",\"end\":\"lost\""));
    }
}
