#include "sim/plan.h"

#include "sim/host/replicas.h"
#include "sim/outside/tools.h"

struct plan plan;

struct plan plan_at_random(bool is_plain)
{
    struct plan made = {0};
    for (unsigned feature = 1; feature < WITH_LOCAL_CELLS; feature <<= 1) {
        bool is_common = feature & (WITH_APPROVALS | WITH_SUBAGENTS | WITH_SOCKET | WITH_EDITS);
        bool is_usual = feature & (WITH_ANSWERS | WITH_REVISIONS);
        if (one_in(is_common ? 2 : is_usual ? 3 : feature == WITH_PRUNING ? 10 : 5))
            made.features |= feature;
    }
    if (one_in(3)) made.features |= WITH_LOCAL_CELLS << roll(3);
    if (made.features & WITH_NO_SHARING) made.features &= ~(WITH_TWO_SCOPES | WITH_COPIES);
    if (one_in(400) && !(made.features & WITH_VALUE_LIMIT)) made.features |= WITH_CHATTER;
    made.provider = (enum provider_name)roll(PROVIDER_COUNT);
    made.prompts = (unsigned)between(1, 4);
    made.rounds = (unsigned)between(1, 8);
    made.sessions = made.features & WITH_TWO_SCOPES ? 2 : 1;
    if (is_plain) return made;
    if (!(made.features & WITH_VALUE_LIMIT) && one_in(5)) made.features |= WITH_MIGRATION;
    if (one_in(2)) return made;

    bool is_alone = (made.features & WITH_NO_SHARING) != 0;
    made.features |= WITH_SCHEDULER;
    if (is_alone && one_in(2)) made.features |= WITH_LATER; /* No repeated sweep would find it. */
    if (one_in(3)) made.prompts += (unsigned)between(1, 5);
    made.sessions = (unsigned)between(1, USUAL_SESSIONS);
    if (is_alone && made.features & WITH_MIGRATION) made.sessions = 1;
    made.replicas = is_alone ? 1 : (unsigned)between(2, 4);
    made.liveness = is_alone && !one_in(4) ? ALONE : (enum liveness)roll(ALONE);
    made.has_unnamed = one_in(3);
    made.linger_ms = one_in(4) ? 1200 : 0;
    /* So many sessions' transactions would hold a renewal up for most of a lease. */
    if (made.liveness == BY_LEASE || made.features & WITH_MIGRATION || !one_in(70)) return made;
    made.prompts = made.sessions = MOST_SESSIONS;
    made.replicas = MIN_OF(made.replicas, 2);
    return made;
}

uint64_t plan_choose_wait_ms(void)
{
    if (one_in(plan_has(WITH_NO_SHARING) ? 2 : 60)) return FAR_MS + between(1000, 5000);
    return one_in(4) ? between(WAIT_MS, 2 * WAIT_MS) : between(1, 300);
}

struct slice plan_configure(bool takes_spans)
{
    struct buffer json = buffer_in(&world.arena);
    PUT(&json, "{\"configure\":{\"page_bytes\":4000,\"shared\":", (bool)!plan_has(WITH_NO_SHARING));
    if (plan_has(WITH_VALUE_LIMIT)) PUT(&json, ",\"value_limit\":", VALUE_LIMIT);
    if (plan.is_serving) PUT(&json, ",\"yield\":", one_in(2));
    PUT(&json, ",\"trace\":", one_in(2));
    PUT(&json, ",\"fallbacks\":true,\"spans\":", takes_spans, "}}");
    return buffer_slice(&json);
}

static bool upgrades(void)
{
    return plan_has(WITH_UPGRADES) && one_in(3);
}

/* Nothing is sent to these. The simulator answers for them. */
static void put_provider(struct buffer *json)
{
    static const char *const settings[] = {
        [CLAUDE] = "\"provider\":\"claude\",\"endpoint\":\"http://sim.invalid/messages\"",
        [CHAT] = "\"provider\":\"chat\",\"endpoint\":\"http://sim.invalid\",\"model\":\"sim\"",
        [CODEX] = "\"provider\":\"codex\",\"endpoint\":\"http://sim.invalid\"",
    };
    uint64_t provider = upgrades() ? roll(PROVIDER_COUNT) : plan.provider;
    PUT(json, settings[provider]);
    if (provider == CODEX && plan_has(WITH_SOCKET)) PUT(json, ",\"subscription\":true");
}

static void put_fallbacks(struct buffer *json)
{
    PUT(json, ",\"prices\":{\"sim\":{\"input\":1,\"output\":1},\"" SPARE_MODEL "\":{\"input\":",
        SPARE_PRICE, ",\"output\":", SPARE_PRICE, "}}");
    PUT(json, ",\"fallbacks\":[{\"provider\":\"chat\",\"endpoint\":\"http://" SPARE_MODEL
              ".invalid\",\"model\":\"" SPARE_MODEL "\"}]");
}

static void put_limits(struct buffer *json)
{
    PUT(json, ",\"limits\":{\"wait_ms\":", WAIT_MS,
        ",\"backoff_ms\":50,\"recoveries\":", RECOVERIES, ",\"first_byte_ms\":", PATIENCE_MS,
        ",\"stall_ms\":", PATIENCE_MS, ",\"tool_ms\":", PATIENCE_MS);
    if (!plan_has(WITH_PATIENCE)) PUT(json, ",\"attempts\":", ATTEMPTS);
    if (plan_has(WITH_TIGHT_LIMITS)) {
        PUT(json, ",\"steps\":", TIGHT_STEPS, ",\"parallel_calls\":", TIGHT_PARALLEL_CALLS,
            ",\"subagents\":2,\"cells\":1,\"tool_output_bytes\":300,\"result_bytes\":900,\"image_"
            "bytes\":16");
    }
    PUT(json, "}");
}

static void put_config(struct buffer *json)
{
    put_provider(json);
    if (plan_offers(WITH_FALLBACKS)) put_fallbacks(json);
    put_limits(json);
    PUT(json, ",\"instructions\":\"Be ", upgrades() ? "bold" : "brief", ".\",\"tools\":");
    tools_put_list(json, false, upgrades());
    if (plan_has(WITH_CHATTER)) PUT(json, ",\"event_coalesce_ms\":0");
    /* The provider's real window may be smaller than it is said to be. */
    if (plan_has(WITH_SMALL_WINDOW) && one_in(2)) PUT(json, ",\"context_window\":2000");
    PUT(json, ",\"ask_instructions\":", plan_offers(WITH_CONTEXTS),
        ",\"check_output\":", plan_offers(WITH_OUTPUT));
    PUT(json, ",\"subagents\":", plan_has(WITH_SUBAGENTS),
        ",\"code_mode\":", plan_has(WITH_LOCAL_CELLS), ",\"remote\":", plan_has(WITH_EXECUTOR),
        ",\"hands\":", plan_has(WITH_HAND));
}

struct slice plan_open(struct slice scope)
{
    struct buffer json = buffer_in(&world.arena);
    PUT(&json, "{\"open\":{\"scope\":", quoted(scope), ",");
    put_config(&json);
    /* A rewind is of the scope's latest conversation. */
    if (upgrades() && !plan_has(WITH_REVISIONS))
        PUT(&json, ",\"session_id\":\"session-", roll(2), "\"");
    PUT(&json, "}}");
    return buffer_slice(&json);
}

struct slice plan_serve(const struct replica *replica, bool keeps_results)
{
    static const char *const livenesses[] = {"lock", "lease", "alone"};
    static const char *const idle_times[] = {"0", "40", "700", "30000", "false"};
    struct buffer json = buffer_in(&world.arena);
    PUT(&json, "{\"serve\":{",
        replica->former_owner.len > 0 ? "\"name\":" : "\"owner\":", quoted(replica->owner),
        ",\"drive\":", replica->drives, ",\"timers\":", replica->has_timers,
        ",\"concurrency\":", replica->concurrency);
    PUT(&json, ",\"liveness\":\"", livenesses[plan.liveness], "\",\"lease_ms\":", LEASE_MS,
        ",\"idle_ms\":", idle_times[roll(COUNT_OF(idle_times))]);
    if (one_in(2)) PUT(&json, ",\"idle_bytes\":", roll(30000));
    if (replica->former_owner.len > 0) PUT(&json, ",\"owner\":", quoted(replica->former_owner));
    if (replica->is_cramped) PUT(&json, ",\"active_bytes\":", between(1, 600));
    PUT(&json, ",\"keeps_results\":", keeps_results, ",\"config\":{");
    put_config(&json);
    if (!replica->is_on_request) return TEXT(buffer_slice(&json), "}}}");
    PUT(&json, ",\"scope\":", quoted(books->name),
        "},\"on_request\":true,\"only_submitted\":", one_in(2), "}}");
    return buffer_slice(&json);
}
