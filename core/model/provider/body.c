#include "model/provider/body.h"

#include "model/provider/model.h"

bool body_key(struct buffer *out, const struct request *request, const char *key)
{
    if (json_get(request->settings.extra_body, key) != NULL) return false;
    buffer_comma(out);
    PUT(out, "\"", key, "\":");
    return true;
}

static bool has_tools(const struct request *request)
{
    return request->tool_count > 0 || request->settings.provider_tools != NULL;
}

void body_put_common(struct buffer *out, const struct request *request)
{
    const struct model_settings *settings = &request->settings;
    if (body_key(out, request, "model")) model_put_id(out, request->config);
    if (settings->temperature.len > 0) BODY_PUT(out, request, "temperature", settings->temperature);
    JSON_EACH_MEMBER (key, settings->extra_body) {
        /* Servers refuse these in a request with no tools, such as one for a summary. */
        bool needs_tools = slice_is_among(json_string(key), "tool_choice parallel_tool_calls");
        if (!json_present(json_member(key)) || (needs_tools && !has_tools(request))) continue;
        buffer_comma(out);
        PUT(out, key, ":", json_member(key));
    }
}

bool body_open_tools(struct buffer *out, const struct request *request)
{
    if (!has_tools(request)) return false;
    PUT(out, ",\"tools\":[");
    JSON_EACH (tool, request->settings.provider_tools) {
        buffer_comma(out);
        PUT(out, tool);
    }
    return true;
}

const char *body_choice_word(enum tool_choice choice)
{
    return choice == CHOICE_AUTO ? "\"auto\"" : choice == CHOICE_NONE ? "\"none\"" : "\"required\"";
}

uint64_t body_extra_output_limit(const struct request *request)
{
    yyjson_val *extra = request->settings.extra_body;
    uint64_t limit = json_get_number(extra, "max_tokens");
    if (limit == 0) limit = json_get_number(extra, "max_completion_tokens");
    return limit > 0 ? limit : json_get_number(extra, "max_output_tokens");
}

uint64_t body_output_limit(const struct request *request)
{
    uint64_t limit = body_extra_output_limit(request);
    if (limit == 0) limit = request->output_tokens;
    return limit > 0 ? limit : UINT64_MAX;
}
