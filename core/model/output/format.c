#include "model/output/format.h"

#include "model/config/schema.h"
#include "model/provider/body.h"
#include "model/provider/model.h"

/* References are written out, so one that leads in a circle ends at these. */
enum { MOST_DEPTH = 24, MOST_BYTES = 100000 };

#define BOUND_FORMATS "date-time time date duration email hostname ipv4 ipv6 uuid"
#define OPENAI_BOUNDS \
    "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems"

struct binding {
    struct buffer out;
    yyjson_val *root;
    bool is_openai;
};

static bool put_shape(struct binding *binding, yyjson_val *schema, unsigned depth);

bool output_is_wrapped(yyjson_val *schema)
{
    yyjson_val *named = schema_resolve(schema, json_get_string(schema, "$ref"));
    if (named != NULL) schema = named;
    bool is_union = json_get(schema, "anyOf") != NULL || json_get(schema, "oneOf") != NULL;
    return !json_get_is(schema, "type", "object") || is_union || json_get_true(schema, "nullable");
}

void output_put_instructions(struct buffer *out, const struct request *request)
{
    yyjson_val *schema = request->settings.output;
    PUT(out, request->instructions);
    if (schema == NULL) return;
    struct arena scratch = {.heap = out->heap};
    PUT(out, request->instructions.len > 0 ? "\\n\\n" : "",
        "Give your final answer as JSON alone, with no other text. ",
        output_is_wrapped(schema) ? "It is an object whose only member, \\\"value\\\"," : "It",
        " must fit this JSON Schema:\\n", escaped(JOIN(&scratch, schema)));
    arena_free(&scratch);
}

uint32_t output_fingerprint(struct heap *heap, yyjson_val *schema)
{
    struct arena scratch = {.heap = heap};
    uint64_t hash = slice_hash(JOIN(&scratch, schema));
    arena_free(&scratch);
    return (uint32_t)(hash % MOST_FACT) + 1;
}

static bool put_nullable(struct binding *binding, yyjson_val *schema, unsigned depth,
                         bool adds_null)
{
    adds_null |= json_get_true(schema, "nullable");
    PUT(&binding->out, adds_null ? "{\"anyOf\":[" : "");
    bool fits = put_shape(binding, schema, depth + 1);
    PUT(&binding->out, adds_null ? ",{\"type\":\"null\"}]}" : "");
    return fits;
}

/* A bound object has only the members that are listed. */
static bool put_members(struct binding *binding, yyjson_val *schema, unsigned depth)
{
    struct buffer *out = &binding->out;
    struct buffer names = buffer_in(out->arena);
    yyjson_val *properties = json_get(schema, "properties");
    yyjson_val *others = json_get(schema, "additionalProperties");
    size_t unlisted = yyjson_arr_size(json_get(schema, "required"));
    PUT(out, ",\"properties\":{");
    JSON_EACH_MEMBER (name, properties) {
        bool is_required = schema_requires(schema, name);
        unlisted -= is_required;
        buffer_comma(out);
        PUT(out, name, ":");
        if (!put_nullable(binding, json_member(name), depth, !is_required && binding->is_openai))
            return false;
        if (is_required || binding->is_openai)
            PUT(&names, names.len > 0 ? "," : "", name); /* OF2 */
    }
    PUT(out, "},\"required\":[", buffer_slice(&names), "],\"additionalProperties\":false");
    return unlisted == 0 && json_get(schema, "patternProperties") == NULL &&
           (yyjson_is_false(others) || (others == NULL && yyjson_obj_size(properties) > 0));
}

static bool put_choices(struct buffer *out, yyjson_val *schema)
{
    struct buffer types = buffer_in(out->arena);
    yyjson_val *constant = json_get(schema, "const");
    yyjson_val *choices = json_get(schema, "enum");
    if (constant != NULL) choices = json_parse(out->arena, JOIN(out->arena, "[", constant, "]"));
    size_t count = 0;
    JSON_EACH (choice, choices) {
        const char *type = schema_type_of(choice);
        if (yyjson_is_ctn(choice)) return false;
        if (slice_contains(buffer_slice(&types), type)) continue;
        PUT(&types, count++ > 0 ? ",\"" : "\"", type, "\"");
    }
    PUT(out, count > 1 ? "{\"type\":[" : "{\"type\":", buffer_slice(&types), count > 1 ? "]" : "",
        ",\"enum\":", choices, "}");
    return count > 0;
}

static bool put_typed(struct binding *binding, yyjson_val *schema, unsigned depth)
{
    struct buffer *out = &binding->out;
    yyjson_val *type = json_get(schema, "type");
    PUT(out, "{\"type\":", type);
    JSON_EACH_MEMBER (key, schema) {
        /* A pattern says better what its format means, and the check goes by that. */
        bool is_format = slice_is(json_string(key), "format") &&
                         json_get(schema, "pattern") == NULL &&
                         slice_is_among(json_string(json_member(key)), BOUND_FORMATS);
        if (is_format || (binding->is_openai && slice_is_among(json_string(key), OPENAI_BOUNDS)))
            PUT(out, ",", key, ":", json_member(key));
    }
    if (schema_has_type(schema, "object") && !put_members(binding, schema, depth)) return false;
    if (schema_has_type(schema, "array")) {
        PUT(out, ",\"items\":");
        if (!put_nullable(binding, json_get(schema, "items"), depth, false)) return false;
    }
    PUT(out, "}");
    return type != NULL && json_get(schema, "prefixItems") == NULL;
}

/* False if binding would rule out answers that matter, as for a record, a tuple or any value. */
static bool put_shape(struct binding *binding, yyjson_val *schema, unsigned depth)
{
    struct buffer *out = &binding->out;
    yyjson_val *named = schema_resolve(binding->root, json_get_string(schema, "$ref"));
    yyjson_val *all = json_get(schema, "allOf");
    yyjson_val *any = json_get(schema, "anyOf");
    yyjson_val *one = json_get(schema, "oneOf");
    size_t sources = yyjson_arr_size(all) + (named != NULL) + (any != NULL) + (one != NULL) +
                     (json_get(schema, "properties") != NULL);
    if (sources > 1 || depth > MOST_DEPTH || out->len > MOST_BYTES) return false;
    if (all != NULL) named = yyjson_arr_get_first(all);
    if (named != NULL) return put_nullable(binding, named, depth, false);
    if (json_get(schema, "const") != NULL || json_get(schema, "enum") != NULL)
        return put_choices(out, schema);
    if (any == NULL && one == NULL) return put_typed(binding, schema, depth);
    PUT(out, "{\"anyOf\":[");
    JSON_EACH (form, any != NULL ? any : one) {
        buffer_comma(out);
        if (!put_nullable(binding, form, depth, false)) return false;
    }
    PUT(out, "]}");
    return true;
}

/* llama.cpp and Ollama bind every reply, so that no tool is ever called. Only the models in the
 * table are known to do both. For a repair, the answer matters more. */
static bool may_bind(struct heap *heap, const struct request *request)
{
    const struct model_settings *settings = &request->settings;
    bool may_call = (request->tool_count > 0 || settings->provider_tools != NULL) &&
                    settings->tool_choice != CHOICE_NONE;
    return settings->output != NULL && !request->facts.of[NO_STRUCTURED_OUTPUT] &&
           (!may_call || settings->is_repair || model_is_known(request->config)) &&
           request->facts.of[REFUSED_SCHEMA] != output_fingerprint(heap, settings->output);
}

struct slice output_binding(struct arena *arena, const struct request *request)
{
    yyjson_val *schema = request->settings.output;
    if (!may_bind(arena->heap, request)) return NO_SLICE;
    struct binding binding = {buffer_in(arena), schema,
                              strcmp(request->provider->name, "claude") != 0};
    if (!put_nullable(&binding, schema, 0, false)) return NO_SLICE;
    if (!output_is_wrapped(schema)) return buffer_slice(&binding.out);
    return JOIN(arena,
                "{\"type\":\"object\",\"properties\":{\"value\":", buffer_slice(&binding.out),
                "},\"required\":[\"value\"],\"additionalProperties\":false}");
}

void output_put_openai_format(struct buffer *out, const struct request *request, const char *key,
                              const char *before)
{
    struct arena scratch = {.heap = out->heap};
    struct slice binding = output_binding(&scratch, request);
    if (binding.len > 0) {
        BODY_PUT(out, request, key, before,
                 "\"name\":\"answer\",\"strict\":true,\"schema\":", binding, "}}");
    }
    arena_free(&scratch);
}
