#include "tools/exec.h"

#include "base/text.h"
#include "journal/records/cells.h"
#include "tools/cell_run.h"
#include "tools/placement.h"
#include "tools/toolbox.h"
#include "turn/calls.h"

enum { DEFAULT_YIELD_MS = 10000, BYTES_PER_OUTPUT_TOKEN = 4, ENTROPY_DIGITS = 32 };

#define PRAGMA "// @exec:"

/* What one `exec` or `wait` asks for. */
struct watch {
    uint64_t yield_ms;
    uint64_t tokens;
};

static void read_watch(struct fields *fields, const char *tokens_key, struct watch *watch)
{
    watch->yield_ms = fields_number(fields, "yield_time_ms", 0, watch->yield_ms);
    watch->tokens = fields_number(fields, tokens_key, 0, watch->tokens);
}

static void stage_about(struct turn_run *run, enum record_kind kind, const struct cell *cell,
                        struct slice values)
{
    run_stage(run, record_write_cell(run->scratch, kind, &(struct cell_record){cell->id, values}));
}

/* `heading` and `ending` are escaped. */
static void stage_report(struct turn_run *run, const struct call *call, struct cell_run *cell_run,
                         struct watch watch, struct slice heading, struct slice ending)
{
    /* More may be printed before this is committed, or it may have to be staged again. */
    output_join(&cell_run->reported, &cell_run->fresh);
    output_clear(&cell_run->fresh);
    cell_run->reported_steps = cell_run->steps;
    cell_run->yields = false;

    uint64_t limit = MIN_OF(watch.tokens * BYTES_PER_OUTPUT_TOKEN, cell_run->reported.limit);
    struct output shown = output_new(run->scratch->heap, as_size(limit));
    output_join(&shown, &cell_run->reported);
    bool has_images = shown.images.len > 0;
    struct buffer json = buffer_in(run->scratch);
    PUT(&json, has_images ? "{\"content\":[{\"type\":\"text\",\"text\":\"" : "\"", heading,
        "\\nOutput:\\n");
    output_put(&json, &shown);
    PUT(&json, ending, "\"");
    if (has_images) PUT(&json, "}", buffer_slice(&shown.images), "]}");
    output_clear(&shown);
    calls_stage_result(run, call, cell_run->status != NULL ? cell_run->status : "completed",
                       buffer_slice(&json));
}

/* False if they do not fit. Other cells keep the values that they began with. */
static bool stage_changes(struct turn_run *run, const struct cell *cell, struct slice changes)
{
    const struct values *values = &run->conversation->values;
    if (!values_would_fit(values, run->scratch, changes, run->limits->store_bytes)) return false;
    for (const struct cell *other = run->turn->cells; other != NULL; other = other->next) {
        if (other == cell || other->pinned.len > 0) continue;
        stage_about(run, RECORD_CELL_PINNED, other, values_json(values, run->scratch));
    }
    run_stage(run, values_record(changes));
    return true;
}

static void stage_end(struct turn_run *run, const struct call *call, const struct cell *cell,
                      struct watch watch, bool terminated)
{
    struct cell_run *cell_run = cell_run_get(run, cell);
    bool unknown = strcmp(cell_run->status, "unknown") == 0;
    struct buffer ending = buffer_in(run->scratch);
    if (cell_run->error.len > 0) {
        PUT(&ending, "Script error:\\n", escaped(buffer_slice(&cell_run->error)), "\\n");
    }
    if (unknown) {
        PUT(&ending, "It had made ", cell->call_count,
            " calls, which may have taken effect. Check before you repeat them.\\n");
    } else if (cell_run->stopped_calls + cell->open_calls > 0) {
        PUT(&ending, "Calls that were not awaited and were stopped, if they had started: ",
            cell_run->stopped_calls + cell->open_calls, "\\n");
    }
    if (cell_run->changes.len > 0 && !stage_changes(run, cell, buffer_slice(&cell_run->changes))) {
        PUT(&ending, "Nothing was stored: the session may keep ", MOST_STORED_KEYS, " keys and ",
            run->limits->store_bytes, " bytes (limits.store_bytes).\\n");
    }
    calls_abandon_nested(run, cell->id);
    stage_about(run, RECORD_CELL_ENDED, cell, NO_SLICE);
    const char *word = unknown ? "outcome unknown" : terminated ? "terminated" : cell_run->status;
    stage_report(run, call, cell_run, watch, JOIN(run->scratch, "Script ", word),
                 buffer_slice(&ending));
}

static void watch_cell(struct turn_run *run, const struct call *call, const struct cell *cell,
                       struct watch watch)
{
    struct bridge *bridge = run->driver->bridge;
    struct cell_run *cell_run = cell_run_get(run, cell);
    bool is_new = !slice_equals(buffer_slice(&cell_run->observer), call->id);
    if (is_new && turn_find_call(run->turn, buffer_slice(&cell_run->observer)) != NULL) {
        calls_stage_refusal(run, call, "failed",
                            slice_of("Another call is waiting for that cell."));
        return;
    }
    if (cell_run->status != NULL) {
        stage_end(run, call, cell, watch, false);
        return;
    }
    cell_run->observer.len = 0;
    PUT(&cell_run->observer, call->id);

    /* Its latest calls are in the log by now, or this step would have staged them. */
    bool is_held = !cell_run_is_current(cell_run, cell) || cell_awaits_answer(run->turn, cell);
    if (is_new || is_held || cell_run->observed_for != run->turn->root->running_at) {
        cell_run->observed_for = run->turn->root->running_at;
        cell_run->yield_at = 0;
    }
    if (is_held) return;
    if (cell_run->yield_at == 0) {
        cell_run->yield_at = bridge->now + MIN_OF(watch.yield_ms, run->limits->tool_ms);
    }
    if (!cell_run->yields && !bridge_due(bridge, cell_run->yield_at)) return;
    run_stage(run, record_write_cell_yielded(
                       run->scratch, &(struct cell_yielded_record){cell->id, cell_run->steps}));
    stage_report(run, call, cell_run, watch,
                 JOIN(run->scratch, "Script running with cell ID ", cell->number), NO_SLICE);
}

/* From the host, since a script may make a secret of it and bridge_random can be predicted. */
static struct slice new_entropy(struct turn_run *run)
{
    const cairn_host *host = &run->driver->bridge->host;
    char *digits = arena_alloc(run->scratch, ENTROPY_DIGITS);
    host->random(host->context, (uint8_t *)digits, ENTROPY_DIGITS);
    for (size_t i = 0; i < ENTROPY_DIGITS; i++)
        digits[i] = "0123456789abcdef"[(uint8_t)digits[i] % 16];
    return (struct slice){digits, ENTROPY_DIGITS};
}

static void begin_cell(struct turn_run *run, const struct call *call)
{
    uint64_t open = 0;
    for (const struct cell *cell = run->turn->cells; cell != NULL; cell = cell->next) open++;
    struct slice hand;
    const char *fault = placement_find(run->driver, run->turn, &hand);
    if (open >= run->limits->cells) fault = "wait for earlier cells or end them (limits.cells)";
    if (fault != NULL) {
        calls_stage_refusal(run, call, "failed",
                            JOIN(run->scratch, "The script was not dispatched: ", fault, "."));
        return;
    }
    /* Its catalog says which language the cell can begin under. */
    const struct peer *peer = placement_await(run, hand, 0);
    if (peer == NULL) return;
    uint64_t seed = bridge_random(run->driver->bridge) >> 12U;
    struct cell_started_record started = {
        .cell = call->id,
        .language = peer->catalog.language,
        .seed = seed,
        .entropy = new_entropy(run),
        .hand = hand,
        .remote = run->driver->config->remote,
    };
    run_stage(run, record_write_cell_started(run->scratch, &started));
}

static struct slice skip_space(struct slice text)
{
    while (text.len > 0 && (uint8_t)text.ptr[0] <= ' ') text = slice_from(text, 1);
    return text;
}

static void exec_cell(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    struct watch watch = {DEFAULT_YIELD_MS, UINT32_MAX};
    struct fields fields =
        fields_open(run->scratch, input, slice_of("exec"), "code yield_time_ms max_output_tokens");
    read_watch(&fields, "max_output_tokens", &watch);
    struct slice code = fields_text(&fields, "code");
    code = skip_space(code);
    if (code.len == 0) fields_refuse(&fields, "code", slice_of("must be JavaScript"));
    if (slice_starts_with(code, "```")) { /* The sandbox removes a fence. */
        slice_split(&code, '\n');
        code = skip_space(code);
    }
    if (slice_starts_with(code, PRAGMA)) {
        struct slice json = slice_from(slice_split(&code, '\n'), strlen(PRAGMA));
        struct fields pragma = fields_open(run->scratch, json_parse(run->scratch, json),
                                           slice_of("@exec"), "yield_time_ms max_output_tokens");
        read_watch(&pragma, "max_output_tokens", &watch);
        fields_merge(&fields, &pragma);
    }
    const struct cell *cell = turn_find_cell(run->turn, call->id);
    if (fields.error.len > 0) {
        calls_stage_refusal(run, call, "failed", fields.error);
    } else if (cell != NULL) {
        watch_cell(run, call, cell, watch);
    } else {
        begin_cell(run, call);
    }
}

static void wait_for_cell(struct turn_run *run, const struct call *call, yyjson_val *input)
{
    struct watch watch = {DEFAULT_YIELD_MS, UINT32_MAX};
    struct fields fields = fields_open(run->scratch, input, slice_of("wait"),
                                       "cell_id yield_time_ms max_tokens terminate");
    read_watch(&fields, "max_tokens", &watch);
    bool terminates = fields_flag(&fields, "terminate", false);
    uint64_t number = json_get_number(input, "cell_id");
    if (number == 0) slice_to_number(json_get_string(input, "cell_id"), &number);
    const struct cell *cell = run->turn->cells;
    while (cell != NULL && cell->number != number) cell = cell->next;
    if (cell == NULL) fields_refuse(&fields, "cell_id", slice_of("names no cell that is running"));
    if (cell == NULL || fields.error.len > 0) {
        calls_stage_refusal(run, call, "failed", fields.error);
        return;
    }
    struct cell_run *cell_run = cell_run_get(run, cell);
    struct slice observer = buffer_slice(&cell_run->observer);
    bool is_free = slice_equals(observer, call->id) || turn_find_call(run->turn, observer) == NULL;
    if (terminates && is_free && turn_find_call(run->turn, cell->id) == NULL) {
        cell_run->terminated = true;
        cell_run_end(cell_run, "completed", NO_SLICE);
        stage_end(run, call, cell, watch, true);
    } else {
        watch_cell(run, call, cell, watch);
    }
}

void exec_define(struct tool offered[2], struct slice description)
{
    static const struct builtin steps[] = {{exec_cell}, {wait_for_cell}};
    offered[0] = (struct tool){
        .name = slice_of("exec"),
        .description = description,
        .parameters =
            slice_of("{\"type\":\"object\",\"properties\":{\"code\":{\"type\":\"string\"}},"
                     "\"required\":[\"code\"]}"),
        .raw_field = "code",
        .builtin = &steps[0],
    };
    offered[1] = (struct tool){
        .name = slice_of("wait"),
        .description = slice_of("Wait for a script that is still running and get its newer output, "
                                "or end it with `terminate`."),
        .parameters = slice_of(
            "{\"type\":\"object\",\"properties\":{\"cell_id\":{\"type\":\"string\"},"
            "\"yield_time_ms\":{\"type\":\"integer\"},\"max_tokens\":{\"type\":\"integer\"},"
            "\"terminate\":{\"type\":\"boolean\"}},\"required\":[\"cell_id\"]}"),
        .builtin = &steps[1],
    };
}

const struct tool *exec_hand_tool(const struct config *config, const struct config *offer,
                                  struct slice name)
{
    const struct tool *own = config_find_tool(config, name);
    return own != NULL && own->builtin != NULL ? NULL : config_find_tool(offer, name);
}

static const struct tool *find_on_hand(struct turn_run *run, struct slice name)
{
    const struct peer *peer = code_find_peer(code_of(run->driver), run->turn->root->placement.hand);
    return peer != NULL ? exec_hand_tool(run->driver->config, &peer->catalog.offer, name) : NULL;
}

bool exec_is_for_hand(struct turn_run *run, const struct call *call)
{
    /* A hand that comes back with fewer tools must not leave them to the host's namesakes. */
    return find_on_hand(run, call->tool) != NULL || turn_used_on_hand(run->turn, call->tool);
}

static struct tool *copy_tool(struct turn_run *run, const struct tool *tool)
{
    return memcpy(ARENA_NEW(run->scratch, struct tool), tool, sizeof *tool);
}

/* Two cells of one reply would race just as two such calls would. */
static bool may_call_serial_tool(const struct driver *driver)
{
    const struct peer *peer = code_of(driver)->peers;
    while (peer != NULL && !peer->catalog.offer.has_serial_tool) peer = peer->next;
    return peer != NULL || driver->config->has_serial_tool;
}

/* Code Mode has been turned off under a cell. The model must still hear what that cell has done. */
static const struct tool *find_last_watcher(struct turn_run *run, const struct call *call)
{
    bool waits = slice_is(call->tool, "wait") && run->turn->cells != NULL;
    if (!waits && turn_find_cell(run->turn, call->id) == NULL) return NULL;
    struct tool *watchers = ARENA_ARRAY(run->scratch, struct tool, 2);
    exec_define(watchers, NO_SLICE);
    return &watchers[waits];
}

static const struct tool *find_tool(struct turn_run *run, const struct call *call)
{
    const struct code *code = code_of(run->driver);
    const struct tool *own = config_find_tool(run->driver->config, call->tool);
    if (call->for_hand) {
        const struct tool *offered = find_on_hand(run, call->tool);
        if (offered == NULL) return NULL;
        struct tool *merged = copy_tool(run, offered);
        merged->approval |= own != NULL && own->approval;
        merged->validate |= merged->approval && !offered->check;
        merged->hand_checks = offered->check;
        merged->check = own != NULL && own->check;
        merged->check_early &= !merged->check || own->check_early;
        return merged;
    }
    if (call->parent.len > 0) return own;
    if (!run->driver->config->code_mode) return own != NULL ? own : find_last_watcher(run, call);
    for (size_t i = 0; i < COUNT_OF(code->offered); i++) {
        if (!slice_equals(code->offered[i].name, call->tool)) continue;
        struct tool *watcher = copy_tool(run, &code->offered[i]);
        watcher->serial = may_call_serial_tool(run->driver);
        return watcher;
    }
    /* Run directly, a tool could land on another machine than it would from a cell. */
    return own != NULL && own->builtin != NULL ? own : NULL;
}

const struct tool *exec_find_tool(struct turn_run *run, const struct call *call)
{
    const struct tool *tool = find_tool(run, call);
    /* `exec` and `wait` are only the way to the tools that a turn names. */
    bool is_watcher =
        tool != NULL && tool->builtin != NULL && slice_is_among(tool->name, "exec wait");
    return is_watcher || model_settings_allow(&run->settings, call->tool) ? tool : NULL;
}

struct slice exec_explain_unknown(struct turn_run *run, const struct call *call)
{
    bool is_outside_cell = run->driver->config->code_mode && call->parent.len == 0;
    return JOIN(run->scratch, "There is no tool named ", quoted(call->tool),
                is_outside_cell ? " here. Call tools from `exec`." : ".");
}

bool exec_holds_back(struct turn_run *run, const struct call *call)
{
    const struct cell *cell = turn_find_cell(run->turn, call->parent);
    return cell != NULL &&
           !cell_run_is_current(cell_run_find(code_of(run->driver), cell->id), cell);
}
