#include "cli/settings/models.h"

#include "host/model.h"
#include "host/network.h"
#include "model/provider/provider.h"

enum { LIST_BYTES = 4 << 20, SHOWN_MODELS = 10 };
#define PATIENCE_SECONDS 10L

struct listing {
    struct transfer transfer;
    struct buffer body;
    struct slice error;
    bool done;
};

static size_t take_chunk(char *bytes, size_t size, size_t count, void *context)
{
    struct listing *listing = context;
    if (listing->body.len > LIST_BYTES) return CURL_WRITEFUNC_ERROR;
    buffer_put_bytes(&listing->body, bytes, size * count);
    return size * count;
}

static void ended(struct transfer *transfer, const char *error)
{
    struct listing *listing = CONTAINER_OF(transfer, struct listing, transfer);
    if (error != NULL) listing->error = JOIN(listing->body.arena, error);
    listing->done = true;
}

static struct listing list_models(struct program *program)
{
    struct arena *scratch = &program->scratch;
    struct host *host = &program->host;
    struct slice base = slice_without(host->service.endpoint, "/messages");
    base = slice_without(slice_without(base, "/responses"), "/chat/completions");
    const char *pairs = provider_find(slice_of(host->service.provider))->headers;
    yyjson_val *request =
        json_parse(scratch, JOIN(scratch, "{\"endpoint\":\"", escaped(base),
                                 "/models\",\"headers\":[", slice_from(slice_of(pairs), 1), "]}"));
    struct listing listing = {.transfer.done = ended, .body = buffer_in(scratch)};
    struct curl_slist *headers = model_prepare(&listing.transfer, host, request);
    curl_easy_setopt(listing.transfer.easy, CURLOPT_WRITEFUNCTION, take_chunk);
    curl_easy_setopt(listing.transfer.easy, CURLOPT_WRITEDATA, &listing);
    curl_easy_setopt(listing.transfer.easy, CURLOPT_TIMEOUT, PATIENCE_SECONDS);
    transfer_start(&listing.transfer);
    while (!listing.done && !program->interrupted) reactor_step(&program->reactor);
    if (!listing.done) listing.error = slice_of("interrupted");
    transfer_close(&listing.transfer);
    curl_slist_free_all(headers);
    return listing;
}

/* Where Ollama, llama.cpp, LM Studio and vLLM listen unless told otherwise. */
static bool has_local_port(struct slice endpoint)
{
    struct slice rest = slice_from(endpoint, strlen("http://"));
    struct slice authority = slice_split(&rest, '/');
    while (slice_contains(authority, ":")) slice_split(&authority, ':');
    return slice_starts_with(endpoint, "http://") &&
           slice_is_among(authority, "11434 8080 1234 8000");
}

static struct slice some_names(struct arena *arena, yyjson_val *models)
{
    size_t count = yyjson_arr_size(models);
    struct buffer names = buffer_in(arena);
    for (size_t i = 0; i < MIN_OF(count, SHOWN_MODELS); i++) {
        PUT(&names, i == 0 ? " " : ", ", json_get_string(yyjson_arr_get(models, i), "id"));
    }
    PUT(&names, count > SHOWN_MODELS ? ", ..." : "");
    return buffer_slice(&names);
}

/* An alias leaves out a date, or Ollama's default tag. */
static bool stands_for(struct slice model, struct slice id)
{
    uint64_t date = 0;
    struct slice rest = slice_from(id, model.len);
    bool is_dated = rest.len == strlen("-20250101") && rest.ptr[0] == '-' &&
                    slice_to_number(slice_from(rest, 1), &date);
    return slice_equals((struct slice){id.ptr, id.len - rest.len}, model) &&
           (rest.len == 0 || is_dated || slice_is(rest, ":latest"));
}

struct slice models_doubt(struct program *program, struct slice model)
{
    struct listing listing = list_models(program);
    yyjson_val *list = json_parse(&program->scratch, buffer_slice(&listing.body));
    yyjson_val *models = json_get(list, "data");
    if (listing.error.len > 0)
        return JOIN(&program->scratch, "the provider could not be reached: ", listing.error);
    if (yyjson_arr_size(models) == 0 || json_get_true(list, "has_more")) return NO_SLICE;
    JSON_EACH (entry, models) {
        if (stands_for(model, json_get_string(entry, "id"))) return NO_SLICE;
    }
    return JOIN(&program->scratch, "the provider does not list ", model, ". It has",
                some_names(&program->scratch, models));
}

struct slice models_choose(struct program *program)
{
    const struct service *service = &program->host.service;
    bool has_default = strcmp(service->provider, "chat") != 0;
    if (has_default && !has_local_port(service->endpoint)) return NO_SLICE;

    struct listing listing = list_models(program);
    yyjson_val *models =
        json_get(json_parse(&program->scratch, buffer_slice(&listing.body)), "data");
    size_t count = yyjson_arr_size(models);
    struct slice first = json_get_string(yyjson_arr_get_first(models), "id");
    if (count == 1 && first.len > 0) return first;
    if (has_default) return NO_SLICE;
    if (listing.error.len > 0) {
        FAIL(program, EXIT_FAILED, "the provider could not be reached: ", listing.error, " (at ",
             service->endpoint, ")");
    }
    FAIL(program, EXIT_USAGE, "the chat provider needs --model, since the server lists",
         count == 0 ? " no model" : " several:", some_names(&program->scratch, models));
}
