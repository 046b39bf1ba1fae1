#include "library/call.h"

#include "host/exhaustion.h"

struct argument {
    struct slice name;
    const char *text; /* NULL for a null. */
};

/* Its strings are made before the tool starts, so that asking for one cannot fail. */
struct cairn_call {
    struct host *host;
    uint32_t id;
    const char *call_id;
    const char *input;
    struct argument *arguments;
    size_t argument_count;
    bool answered;
    bool ok;
    struct slice answer;
};

const char *cairn_call_id(cairn_call *call)
{
    return call->call_id;
}

const char *cairn_call_input(cairn_call *call)
{
    return call->input;
}

const char *cairn_call_argument(cairn_call *call, const char *name)
{
    for (size_t i = 0; name != NULL && i < call->argument_count; i++) {
        if (slice_is(call->arguments[i].name, name)) return call->arguments[i].text;
    }
    return NULL;
}

static void send_answer(void *context)
{
    cairn_call *call = context;
    struct host *host = call->host;
    if (call->ok) host_answer(host, call->id, JOIN(&host->scratch, quoted(call->answer)));
    if (!call->ok) host_refuse(host, call->id, call->answer);
}

static void answer(cairn_call *call, bool ok, const char *text)
{
    if (call->answered) return;
    call->answered = true;
    call->ok = ok;
    call->answer = text != NULL ? slice_of(text) : NO_SLICE;
    reactor_try(call->host->reactor, send_answer, call); /* No panic may skip the tool's frames. */
}

void cairn_call_reply(cairn_call *call, const char *text)
{
    answer(call, true, text);
}

void cairn_call_fail(cairn_call *call, const char *reason)
{
    answer(call, false, reason);
}

/* Returns why the tool cannot be given them, or nothing. */
static struct slice read_arguments(cairn_call *call, struct arena *arena, yyjson_val *input)
{
    call->arguments = ARENA_ARRAY(arena, struct argument, yyjson_obj_size(input));
    JSON_EACH_MEMBER (key, input) {
        yyjson_val *value = json_member(key);
        const char *text = yyjson_get_str(value);
        /* The tool would see only its start, which is not what was asked for or approved. */
        if (text != NULL && strlen(text) < yyjson_get_len(value))
            return JOIN(arena, "the tool did not run: ", key, " holds a NUL, which it cannot take");
        if (text == NULL && json_present(value)) text = c_string(arena, JOIN(arena, value));
        call->arguments[call->argument_count++] = (struct argument){json_string(key), text};
    }
    return NO_SLICE;
}

void call_run(const cairn_tool *tool, void *context, struct host *host, uint32_t id,
              yyjson_val *request)
{
    struct arena *arena = &host->scratch;
    yyjson_val *input = json_get(request, "input");
    cairn_call call = {host, id, c_string(arena, json_get_string(request, "call_id")),
                       c_string(arena, JOIN(arena, input))};
    struct slice refusal = read_arguments(&call, arena, input);
    if (refusal.len > 0) {
        host_refuse(host, id, refusal);
    } else if (host->reactor->failure == NULL) { /* X3 */
        tool->run(&call, context);
        cairn_call_fail(&call, "the tool gave no result");
    }
}
