/* What a turn has of its own: a context, instructions, tools and the schema of its answer. */
#include "sim/checks/setup.h"

#include "sim/checks/coverage.h"
#include "sim/checks/rules.h"
#include "sim/outside/application.h"
#include "sim/outside/tools.h"
#include "sim/plan.h"

bool turn_may_use(const struct turn *turn, struct slice tool)
{
    yyjson_val *names = json_get(json_get(turn->root->queued->notes, "settings"), "tools");
    JSON_EACH (name, names) {
        if (slice_equals(json_string(name), tool)) return true;
    }
    return names == NULL;
}

static yyjson_val *last_answer(const struct turn *turn)
{
    if (turn->text == NULL) return NULL;
    return parse(json_string(parse(TEXT("\"", turn->text->record.payload, "\""))));
}

void rules_apply_to_setup(struct turn *turn, const struct entry *entry)
{
    bool is_typed = json_get(turn->queued->notes, "output") != NULL;
    yyjson_val *ok = json_get(entry->fields, "ok");
    if (entry->record.kind == RECORD_INSTRUCTED) {
        REQUIRE(turn->instructed == NULL || !json_get_true(turn->instructed->notes, "given"),
                "instructions: ", turn->id, " is given them twice");
        turn->instructed = entry;
    } else if (entry->record.kind == RECORD_OUTPUT_REJECTED) {
        REQUIRE(is_typed && ++turn->repairs <= REPAIRS, "output: ", turn->id,
                " is repaired past limits.repairs");
        turn->text = NULL;
    } else if (is_typed && ok != NULL) {
        yyjson_val *output = json_get(ok, "output");
        REQUIRE(application_accepts(output) && yyjson_equals(output, last_answer(turn)),
                "output: ", turn->id, " completes with no answer that fits: ", ok);
        if (turn->repairs > 0) COVER(REPAIR);
    }
}

void setup_check_secrecy(struct slice text)
{
    REQUIRE(!plan_has(WITH_CONTEXTS) || !slice_contains(text, SECRET), "context: it is shown in ",
            text);
}

static const struct turn *turn_of(const struct request *request)
{
    if (request->book == NULL || request->book->removed) return NULL;
    return book_turn(request->book, json_get_string(request->json, "request_id"), NO_SLICE);
}

static void check_prefix(const struct turn *turn, struct slice body)
{
    yyjson_val *offered = json_get(parse(body), "tools");
    JSON_EACH (tool, offered) {
        yyjson_val *function = json_get(tool, "function");
        struct slice name = json_get_string(function != NULL ? function : tool, "name");
        REQUIRE(tools_find(name) == NULL || turn_may_use(turn, name), "tools: ", turn->id,
                " is offered ", name, ", which is not among its own");
    }
    /* A request for a summary has neither. A process that was fenced may have older ones. */
    if (offered == NULL || turn->instructed == NULL || turn->instructed->record.payload.len == 0)
        return;
    REQUIRE(slice_contains(body, terminated(turn->instructed->record.payload)),
            "instructions: a request of ", turn->id, " lacks them");
}

void setup_check_request(const struct request *request)
{
    if (!plan_has(WITH_CONTEXTS)) return;
    struct slice op = json_get_string(request->json, "op");
    setup_check_secrecy(request->body);
    if (slice_is(op,
                 "trace_start")) { /* It names its turn as any question does, for the host alone. */
        setup_check_secrecy(TEXT(json_get(request->json, "attributes")));
        return;
    }
    if (!slice_is_among(op,
                        "tool_call tool_check instructions output_check http_start socket_open")) {
        setup_check_secrecy(TEXT(request->json));
        return;
    }
    if (request->book->removed) return;
    const struct turn *turn = turn_of(request);
    const struct call *call = book_call(request->book, json_get_string(request->json, "call_id"));
    REQUIRE(turn != NULL && (call == NULL || call->turn->root == turn), "context: ", op,
            " names another turn than its own");
    yyjson_val *context = json_get(turn->queued->notes, "context");
    yyjson_val *given = json_get(request->json, "context");
    REQUIRE(context != NULL ? yyjson_equals(context, given) : given == NULL, "context: ", op,
            " of ", turn->id, " does not have its turn's");
    if (call != NULL && context != NULL) COVER(CONTEXT);
    if (slice_is(op, "http_start") && request->book->fold.open->author == request->node)
        check_prefix(turn, request->body);
}
