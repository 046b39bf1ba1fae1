#include "sim/outside/application.h"

#include "sim/faults.h"
#include "sim/plan.h"

bool application_accepts(yyjson_val *output)
{
    struct slice verdict = json_get_string(output, "verdict");
    return verdict.len > 0 && !slice_contains(verdict, "unsound");
}

void application_serve(struct request *request)
{
    struct slice answer = OK_NULL;
    yyjson_val *output = json_get(request->json, "output");
    if (json_get_is(request->json, "op", "instructions")) {
        /* No two answers agree, so a core that forgot one would send another. */
        if (!one_in(4)) answer = TEXT("{\"ok\":\"" OWN_INSTRUCTIONS, roll(1000000), ".\"}");
    } else {
        REQUIRE(yyjson_is_str(json_get(output, "verdict")),
                "output: the host is asked about one that does not fit the schema");
        if (!application_accepts(output)) answer = slice_of("{\"ok\":\"think again\"}");
    }
    request_answer_later(request, strikes(FAULT_TOOL_HANGS) ? 2 * PATIENCE_MS : roll(10), answer);
}
