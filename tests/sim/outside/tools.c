#include "sim/outside/tools.h"

#include "sim/checks/scheduling.h"
#include "sim/checks/witness.h"
#include "sim/faults.h"
#include "sim/plan.h"

static const struct tool tools[] = {
    {"look", .is_safe = true},
    {"pay"},
    {"delete", .needs_approval = true},
    {"far_look", .is_safe = true, .is_remote = true},
    {"far_pay", .is_remote = true},
    {"write", .is_serial = true},
    {"refund", .is_checked = true},
    {"order", .suspends = true},
    {"follow", .suspends = true, .is_safe = true, .is_checked = true},
    {"ask", .is_unrun = true},
    {"sign", .is_unrun = true, .needs_approval = true, .timeout_ms = 400},
};

const struct tool *tools_find(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (slice_is(name, tools[i].name)) return &tools[i];
    }
    return NULL;
}

const char *tools_pick(void)
{
    for (;;) {
        const struct tool *tool = &tools[roll(COUNT_OF(tools))];
        if (tool->needs_approval && !plan_has(WITH_APPROVALS)) continue;
        if ((tool->suspends || tool->is_unrun) && !plan_offers(WITH_ANSWERS)) continue;
        if (!tool->is_remote || plan_has(WITH_EXECUTOR | WITH_HAND)) return tool->name;
    }
}

struct slice tools_pick_some(void)
{
    struct buffer names = buffer_in(&world.arena);
    PUT(&names, plan_has(WITH_SUBAGENTS) ? "\"spawn_agent\"" : "\"look\"");
    for (size_t i = 1; i < COUNT_OF(tools); i++) {
        if (!tools[i].is_remote && one_in(2)) PUT(&names, ",\"", tools[i].name, "\"");
    }
    return buffer_slice(&names);
}

void tools_put_list(struct buffer *json, bool remote, bool drops_one)
{
    size_t first = (size_t)roll(COUNT_OF(tools));
    PUT(json, "[");
    for (size_t i = drops_one; i < COUNT_OF(tools); i++) {
        const struct tool *tool = &tools[(first + i) % COUNT_OF(tools)];
        if (tool->is_remote != remote) continue;
        buffer_comma(json);
        PUT(json, "{\"name\":\"", tool->name, tool->is_safe ? "\",\"replay\":\"safe\"" : "\"",
            ",\"approval\":", tool->needs_approval, ",\"check\":", tool->is_checked,
            ",\"serial\":", (bool)(tool->is_serial && plan_has(WITH_ORDER)));
        if (tool->is_unrun) PUT(json, ",\"suspend\":true");
        if (tool->timeout_ms != 0) PUT(json, ",\"timeout_ms\":", tool->timeout_ms);
        PUT(json, "}");
    }
    PUT(json, "]");
}

static struct slice make_value(const struct mark *mark, bool as_text)
{
    bool is_long = plan_has(WITH_SMALL_WINDOW | WITH_VALUE_LIMIT | WITH_TIGHT_LIMITS) && one_in(2);
    struct quoted text = quoted(mark_prose(mark, is_long ? between(500, 2500) : 20));
    switch (as_text ? 0 : roll(8)) {
    case 1:
        return TEXT("{\"said\":", text, ",\"n\":1e400}");
    case 2:
        return TEXT("\"", mark->label, " half an emoji \\ud83d\"");
    case 3:
        return TEXT(
            "{\"content\":[{\"type\":\"text\",\"text\":", text,
            "},{\"type\":\"image\",\"mimeType\":\"image/png\",\"data\":\"iVBORw0KGgo=\"}]}");
    default:
        return TEXT(text);
    }
}

struct tool_run *tools_run(struct node *node, struct book *book, struct slice call_id,
                           struct slice tool, yyjson_val *input)
{
    struct tool_run *run = NEW(struct tool_run);
    run->mark = mark_new();
    run->mark->call_id = call_id;
    TRACE(node, "RUNS ", tool, " as ", call_id, ": ", run->mark->label);
    run->effect = witness_effect(node, book, run->mark, tool, input);
    run->duration_ms = strikes(FAULT_TOOL_HANGS) ? 2 * PATIENCE_MS : roll(40);
    faults_note_call(MIN_OF(run->duration_ms, 40) + 5);
    run->fails = one_in(8);
    run->mark->suspends = tools_find(tool)->suspends && !one_in(6);
    run->value = make_value(run->mark, run->fails);
    return run;
}

static void finish(void *subject)
{
    struct tool_run *run = subject;
    struct request *request = run->effect->request;
    if (run->mark->suspends) {
        uint64_t timeout_ms = one_in(2) ? 0 : plan_choose_wait_ms();
        if (one_in(8) && !request->book->removed) timeout_ms = DAY_MS; /* It is answered sooner. */
        request_answer(request,
                       TEXT("{\"error\":{\"detail\":\"\",\"kind\":\"suspended\",\"timeout_ms\":",
                            timeout_ms, "}}"),
                       false);
        return;
    }
    run->mark->is_delivered = true;
    yyjson_val *value = parse(run->value);
    if (!run->fails && yyjson_is_str(value) && run->duration_ms % 2 == 0) {
        request_answer(request, json_string(value), true);
        return;
    }
    request_answer(request,
                   run->fails ? TEXT("{\"error\":{\"detail\":", run->value, "}}")
                              : TEXT("{\"ok\":", run->value, "}"),
                   false);
}

/* No two checks of a call agree, so a core that forgot one would run another input. */
void tools_check(struct request *request)
{
    struct slice input = TEXT("{\"input\":{\"of\":", json_get(request->json, "input"),
                              ",\"key\":", roll(1000000), "}");
    bool asks = plan_has(WITH_APPROVALS) && one_in(2);
    struct slice answer = one_in(8) ? ERROR_ANSWER("no such order")
                                    : TEXT("{\"ok\":", input, ",\"approval\":", asks, "}}");
    request_answer_later(request, strikes(FAULT_TOOL_HANGS) ? 2 * PATIENCE_MS : roll(10), answer);
}

static void progress_taken(struct order *order, yyjson_val *ok)
{
    struct effect *effect = order->subject;
    if (yyjson_is_true(ok)) effect->progress = world.steps;
}

static void tell_progress(void *subject)
{
    struct effect *effect = subject;
    if (effect->request->answer.len > 0) return; /* It has ended. */
    node_command(effect->node,
                 COMMAND("progress", effect->request->book,
                         ",\"call_id\":", quoted(effect->call_id), ",\"data\":", world.steps),
                 (struct order){.answered = progress_taken, .subject = effect});
}

static void starve(void *subject)
{
    ((struct node *)subject)->is_starved = true;
}

void tools_serve(struct request *request)
{
    scheduling_check_start(request);
    struct tool_run *run =
        tools_run(request->node, request->book, json_get_string(request->json, "call_id"),
                  json_get_string(request->json, "name"), json_get(request->json, "input"));
    run->effect->request = request;
    run->ends_at = world.now + run->duration_ms;
    request->state = run;
    if (plan.is_serving && strikes(FAULT_STARVATION))
        later(roll(run->duration_ms + 2), request->node, starve, request->node);
    for (uint64_t count = plan_offers(WITH_ANSWERS) ? roll(4) : 0; count > 0; count--)
        later(roll(run->duration_ms + 1), request->node, tell_progress, run->effect);
    later(run->duration_ms, request->node, finish, run);
}

/* A call goes on when the instance that made it ends, for as long as its process lives. */
void tools_recall(struct request *request)
{
    struct node *node = request->node;
    struct slice id = json_get_string(request->json, "call_id");
    REQUIRE(node->process != node, "a host that keeps no results is asked for one");
    struct effect *effect = request->book->effects;
    while (effect != NULL && !slice_equals(effect->call_id, id)) effect = effect->next;
    if (effect == NULL || effect->node->process != node->process || effect->request->is_cancelled) {
        request_answer_later(request, roll(3),
                             slice_of("{\"error\":{\"kind\":\"missing\",\"detail\":\"none\"}}"));
        return;
    }
    struct tool_run *run = request->state = effect->request->state;
    TRACE(node, "recalls ", id);
    effect->request = request;
    later(run->ends_at - MIN_OF(run->ends_at, world.now), node, finish, run);
}
