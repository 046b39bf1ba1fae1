#include "sim/outside/model.h"

#include "base/text.h"
#include "sim/outside/cell.h"
#include "sim/outside/tools.h"
#include "sim/plan.h"

/* The digits after one of the places where `lead` occurs, or nothing. */
static struct slice number_after(struct slice text, const char *lead, bool latest)
{
    struct slice chosen = NO_SLICE;
    size_t len = strlen(lead);
    uint64_t found = 0;
    for (const char *at; text.len > 0 && (at = memmem(text.ptr, text.len, lead, len)) != NULL;) {
        text = slice_from(text, (size_t)(at - text.ptr) + len);
        if (latest || one_in(++found)) {
            chosen = (struct slice){at + len, strspn(at + len, "0123456789")};
        }
    }
    return chosen;
}

static void call_about_agents(struct spoken_call *call, struct slice messages, struct slice tag)
{
    struct slice number = number_after(messages, "agent_id\\\":\\\"a", false);
    struct slice agent = TEXT("\"a", number, "\"");
    switch (number.len > 0 ? roll(8) : 0) {
    case 0:
        *call = (struct spoken_call){"spawn_agent", call->id, TEXT("{\"task\":", tag, "}")};
        break;
    case 1:
    case 2:
    case 3:
        *call = (struct spoken_call){"send_agent_message", call->id,
                                     TEXT("{\"agent_id\":", agent, ",\"message\":", tag, "}")};
        break;
    case 4:
    case 5:
        *call = (struct spoken_call){"close_agent", call->id, TEXT("{\"agent_id\":", agent, "}")};
        break;
    case 6:
        *call = (struct spoken_call){"wait_agent", call->id, TEXT("{\"agent_ids\":[", agent, "]}")};
        break;
    default:
        *call = (struct spoken_call){"list_agents", call->id, slice_of("{}")};
        break;
    }
}

static void call_about_cells(struct spoken_call *call, struct slice messages, struct slice tag)
{
    struct slice cell = number_after(messages, "running with cell ID ", true);
    if (cell.len > 0 && !one_in(3)) {
        call->name = "wait";
        call->input = TEXT("{\"cell_id\":\"", cell,
                           "\",\"yield_time_ms\":300,\"terminate\":", one_in(5), "}");
    } else {
        call->name = "exec";
        call->input = TEXT("{\"code\":\"", json_inside(tag), cell_make_script(),
                           "\",\"yield_time_ms\":", one_in(4) ? 20 : 1000, "}");
    }
}

static void make_call(struct speech *speech, size_t index, struct slice messages)
{
    struct spoken_call *call = &speech->calls[index];
    struct slice tag = TEXT("\"", speech->mark->label, index, "\"");
    /* Some servers number the calls of every reply from 0. */
    call->id = TEXT("call_", one_in(3) ? 0 : world.steps, "_", index);
    if (plan_has(WITH_SUBAGENTS) && one_in(2)) {
        call_about_agents(call, messages, tag);
    } else if (plan_has(WITH_CELLS)) {
        call_about_cells(call, messages, tag);
    } else {
        call->name = one_in(20) ? "imagined" : tools_pick();
        call->input = TEXT("{\"for\":", tag, "}");
    }
}

struct speech model_speak(struct mark *mark, struct slice messages, bool has_tools, bool is_typed)
{
    struct speech speech = {mark, .input_tokens = messages.len / 4};
    bool calls = has_tools && plan.rounds > 0 && !one_in(6);
    bool is_long = plan_has(WITH_SMALL_WINDOW | WITH_VALUE_LIMIT) && plan.rounds > 0 && one_in(4);
    if (one_in(2)) speech.thinking = mark_prose(mark, 20);
    if (plan_has(WITH_HABITS) && has_tools && plan.rounds > 0 && one_in(4)) return speech;
    speech.searches = plan_has(WITH_HABITS) && one_in(2);
    if (!calls || one_in(2)) mark->text = speech.text = mark_prose(mark, is_long ? 1100 : 30);
    speech.chatters = plan_has(WITH_CHATTER) && !plan.has_chattered;
    plan.has_chattered = true;
    if (speech.chatters) mark->text = speech.text = mark_prose(mark, 2 * UNSYNCED_SPAN);
    if (is_typed && has_tools && !calls && !one_in(5)) {
        mark->text = speech.text = TEXT(one_in(8) ? "{\"other\":\"" : "{\"verdict\":\"",
                                        mark->label, one_in(5) ? " unsound\"}" : "\"}");
    }
    if (!calls) return speech;

    plan.rounds--;
    size_t count = (size_t)between(1, plan_has(WITH_CELLS) ? 2 : MOST_CALLS);
    for (size_t i = 0; i < count; i++) make_call(&speech, i, messages);
    speech.ending = one_in(15) ? ENDS_CUT : ENDS_WITH_CALLS;
    if (speech.ending == ENDS_CUT) speech.calls[count - 1].input.len /= 2;
    return speech;
}
