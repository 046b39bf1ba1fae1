/* revise.h: the commands that act on what a scope holds already, for a log that may be forged.
 * Include it in one fuzzer's file. */
#ifndef CAIRN_FUZZ_REVISE_H
#define CAIRN_FUZZ_REVISE_H

#include "support/canned.h"

typedef yyjson_val *command_sender(struct test_host *host, struct slice json);

static void answer_calls(struct test_host *host, command_sender *send, yyjson_val *calls)
{
    static const char *const starts[] = {
        "{\"call\":{", "{\"progress\":{\"data\":1,", "{\"resolve\":{\"output\":\"Yes.\",",
        "{\"approve\":{\"approved\":true,\"input\":{\"for\":1},\"by\":\"me\","};
    JSON_EACH (call, calls) {
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            send(host, JOIN(&host->arena, starts[i],
                            "\"scope\":\"main\",\"call_id\":", json_get(call, "call_id"), "}}"));
        }
    }
}

static void revise(struct test_host *host, command_sender *send)
{
    static const char *const commands[] = {
        "{\"approvals\":{}}",
        "{\"rewind\":{\"scope\":\"main\",\"request_id\":\"r2\"}}",
        "{\"rewind\":{\"scope\":\"main\",\"request_id\":\"r1\"}}",
        "{\"retry\":{\"scope\":\"main\",\"request_id\":\"r1\",\"tools\":[\"look\"]}}",
        "{\"retry\":{\"scope\":\"main\",\"request_id\":\"r2\",\"context\":1}}",
        "{\"prune\":{\"before\":1000}}",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) send(host, slice_of(commands[i]));
    yyjson_val *pending = send(host, slice_of("{\"pending\":{\"scope\":\"main\"}}"));
    JSON_EACH (view, json_get(pending, "ok")) {
        answer_calls(host, send, json_get(view, "approvals"));
        answer_calls(host, send, json_get(view, "suspended"));
    }
}

#endif
