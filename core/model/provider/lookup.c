#include "model/provider/lookup.h"

#include "model/provider/provider.h"

enum { PATIENCE_MS = 5000, BODY_BYTES = 4 << 20, LEAST_WINDOW = 256 };

static void answered(struct host_wait *wait, const struct answer *answer)
{
    struct lookup *lookup = CONTAINER_OF(wait, struct lookup, wait);
    if (answer->kind == ANSWER_BYTES && lookup->body.len < BODY_BYTES) {
        PUT(&lookup->body, answer->bytes);
    }
}

static void ask(struct lookup *lookup, struct bridge *bridge, const struct config *config,
                struct slice turn)
{
    struct slice query = config->endpoint;
    struct slice base = slice_without(slice_split(&query, '?'), "/");
    base = slice_without(slice_without(base, "/messages"), config->provider->path);
    bool lists_models = lookup->stage == LOOKUP_MODELS;
    struct slice url = JOIN(&bridge->scratch, lists_models ? base : slice_without(base, "/v1"),
                            lists_models ? "/models" : "/api/ps", query.len > 0 ? "?" : "", query);
    lookup->wait = (struct host_wait){.answered = answered, .stream = true};
    lookup->body = buffer_on_heap(&bridge->heap);
    lookup->deadline = bridge->now + PATIENCE_MS;
    bridge_dispatch(bridge, &lookup->wait,
                    JOIN(&bridge->scratch, "{\"op\":\"http_get\",\"endpoint\":", quoted(url),
                         ",\"headers\":[[\"accept\",\"application/json\"]",
                         config->provider->headers, "]", turn, "}"),
                    NO_SLICE);
}

static uint64_t window_of(yyjson_val *entry)
{
    static const char *const keys[] = {"context_length", "max_model_len", "context_window",
                                       "max_input_tokens"};
    uint64_t window = json_get_number(json_get(entry, "meta"), "n_ctx");
    for (size_t i = 0; i < COUNT_OF(keys) && window == 0; i++) {
        window = json_get_number(entry, keys[i]);
    }
    return window;
}

static uint64_t read_window(yyjson_val *body, enum lookup_stage stage, struct slice model)
{
    yyjson_val *entries = json_get(body, stage == LOOKUP_MODELS ? "data" : "models");
    /* llama.cpp answers to any name, and Ollama lists a model under the name that loaded it. */
    if (yyjson_arr_size(entries) == 1) return window_of(yyjson_arr_get_first(entries));
    JSON_EACH (entry, entries) {
        struct slice name = json_get_string(entry, stage == LOOKUP_MODELS ? "id" : "name");
        if (slice_equals(slice_without(name, ":latest"), slice_without(model, ":latest"))) {
            return window_of(entry);
        }
    }
    return 0;
}

static void finish_stage(struct lookup *lookup, struct bridge *bridge, const struct config *config,
                         struct profile *profile)
{
    yyjson_val *body = json_parse(&bridge->scratch, buffer_slice(&lookup->body));
    uint64_t window = read_window(body, lookup->stage, config->model);
    lookup_free(lookup, bridge);
    lookup->found = window >= LEAST_WINDOW;
    if (!lookup->found) return;
    profile->known.of[FACT_WINDOW] = (uint32_t)MIN_OF(window, UINT32_MAX);
    profile->known.of[FACT_LISTS_WINDOW] = true;
    profile->known.of[FACT_TRUNCATES] |= lookup->stage == LOOKUP_LOADED;
}

bool lookup_poll(struct lookup *lookup, struct bridge *bridge, const struct config *config,
                 struct profile *profile, struct slice turn)
{
    while (lookup->stage != LOOKUP_DONE) {
        if (lookup->wait.id != 0 && !bridge_due(bridge, lookup->deadline)) return false;
        if (lookup->stage != LOOKUP_UNASKED) finish_stage(lookup, bridge, config, profile);
        lookup->stage = lookup->found || !bridge->takes_gets ? LOOKUP_DONE : lookup->stage + 1;
        if (lookup->stage != LOOKUP_DONE) ask(lookup, bridge, config, turn);
    }
    profile->window_is_old = false;
    return true;
}

void lookup_free(struct lookup *lookup, struct bridge *bridge)
{
    bridge_cancel(bridge, &lookup->wait);
    if (lookup->body.ptr != NULL) buffer_free(&lookup->body);
}
