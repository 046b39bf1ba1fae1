#include "model/provider/responses/responses.h"

#include "base/text.h"
#include "model/provider/call.h"
#include "model/provider/edit.h"

enum { LONGEST_ID = 64 };

/* An item on its way into `stored`. Each judge below says whether to keep it, and with what edits.
 */
struct candidate {
    const struct block *block;
    yyjson_val *item;
    struct slice id;
    struct edits edits;
    bool keep;
    bool anonymous; /* It must go without its id. */
};

static bool is_sound_message(yyjson_val *item)
{
    yyjson_val *content = json_get(item, "content");
    JSON_EACH (part, content) {
        bool is_text = json_get_is(part, "type", "output_text");
        if (!is_text && !json_get_is(part, "type", "refusal")) return false;
        if (!yyjson_is_str(json_get(part, is_text ? "text" : "refusal"))) return false;
    }
    return yyjson_arr_size(content) > 0 && json_get_is(item, "role", "assistant");
}

static struct slice text_content(struct arena *arena, struct slice text)
{
    return JOIN(arena, "[{\"type\":\"output_text\",\"text\":\"", text, "\",\"annotations\":[]}]");
}

static bool judge_message(struct decoder *decoder, struct candidate *it)
{
    JSON_EACH (part, json_get(it->item, "content")) {
        decoder_add_citations(decoder, json_get(part, "annotations"));
    }
    if (it->block->closed && is_sound_message(it->item)) return true;
    struct slice text = text_stream_text(&it->block->body);
    decoder->altered = true;
    edit_text(&it->edits, "type", slice_of("message"));
    edit_text(&it->edits, "role", slice_of("assistant"));
    edit_text(&it->edits, "status", slice_of("incomplete"));
    edit_json(&it->edits, "content", text_content(&decoder->scratch, text));
    return text.len > 0;
}

/* Under `store: false`, OpenAI cannot resolve one of its own `rs_` ids without the ciphertext.
 * Other servers do not encrypt, and take back what they sent. */
static bool judge_reasoning(struct decoder *decoder, struct candidate *it)
{
    yyjson_val *item = it->item;
    if (!yyjson_is_arr(json_get(item, "summary"))) edit_json(&it->edits, "summary", slice_of("[]"));
    return it->block->closed && !it->block->body.repaired &&
           (json_get_string(item, "encrypted_content").len > 0 ||
            yyjson_arr_size(json_get(item, "content")) > 0 || decoder->server_stores ||
            !slice_starts_with(json_get_string(item, "id"), "rs_"));
}

static struct slice raw_input(struct arena *arena, const char *field, yyjson_val *item)
{
    return JOIN(arena, "{\"", field, "\":", quoted(json_get_string(item, "input")), "}");
}

static const char *raw_field_of(const struct request *request, struct slice name)
{
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct tool *tool = &request->tools[i];
        if (tool->raw_field != NULL && slice_equals(tool->name, name)) return tool->raw_field;
    }
    return "input";
}

static yyjson_val *arguments_of(struct arena *arena, yyjson_val *item)
{
    yyjson_val *arguments = json_get(item, "arguments");
    if (yyjson_is_obj(arguments)) return arguments;
    struct slice json = json_string(arguments);
    return json_parse(arena, json.len > 0 ? json : slice_of("{}"));
}

/* Fills in the name, kind and input. */
static void read_call(struct decoder *decoder, struct candidate *it, struct reply_call *call)
{
    struct arena *arena = &decoder->arena;
    size_t nesting = decoder->request->config->limits.nesting;
    struct slice type = json_get_string(it->item, "type");
    const struct builtin_call *builtin = responses_builtin(type);
    if (builtin != NULL) {
        call->name = slice_of(builtin->name);
        call->kind = slice_of(builtin->type);
        call_set_input(call, arena, json_get(it->item, builtin->input), nesting);
        return;
    }
    call->name = json_get_string(it->item, "name");
    struct slice name = call_stored_name(&decoder->scratch, call->name);
    decoder->altered |= !slice_equals(name, call->name);
    edit_text(&it->edits, "name", name);
    if (slice_is(type, "custom_tool_call")) {
        call->kind = slice_of("custom");
        call->input = raw_input(arena, raw_field_of(decoder->request, call->name), it->item);
        if (!yyjson_is_str(json_get(it->item, "input"))) edit_text(&it->edits, "input", NO_SLICE);
        return;
    }
    call_set_input(call, arena, arguments_of(&decoder->scratch, it->item), nesting);
    if (call->malformed || json_get_string(it->item, "arguments").len == 0) {
        decoder->altered = true;
        edit_json(&it->edits, "arguments", JOIN(&decoder->scratch, quoted(call->input)));
    }
}

static bool judge_call(struct decoder *decoder, struct candidate *it)
{
    struct reply_call call = {.id = json_get_string(it->item, "call_id")};
    bool cut = !it->block->closed || json_get_is(it->item, "status", "incomplete");
    if (!cut) read_call(decoder, it, &call);
    /* Not every server marks the call that it cut. */
    cut |= decoder->reply.outcome == OUTCOME_MAX_TOKENS &&
           it->block == &decoder->blocks[decoder->block_count - 1] && call.kind.len == 0 &&
           (call.malformed || json_get_string(it->item, "arguments").len == 0);
    decoder->reply.cut_call |= cut;
    if (cut || !decoder_takes_calls(decoder)) return false;
    bool acceptable = call_id_fits(call.id, LONGEST_ID, ".:|");
    edit_text(&it->edits, "call_id", decoder_add_call(decoder, call, acceptable)->id);
    return true;
}

/* One item is both the call of a provider's tool and its result. */
static void report_hosted_call(struct decoder *decoder, const struct candidate *it,
                               struct slice type)
{
    static const char *const input_keys[] = {"action", "arguments", "queries", "code"};
    yyjson_val *input = NULL;
    for (size_t i = 0; i < COUNT_OF(input_keys) && input == NULL; i++) {
        input = json_get(it->item, input_keys[i]);
    }
    struct slice tool = slice_without(type, "_call");
    decoder_add_notice(
        decoder, (struct reply_notice){NOTICE_CALL, it->id, tool, JOIN(&decoder->scratch, input)});
    decoder_add_notice(decoder,
                       (struct reply_notice){NOTICE_RESULT, it->id, .json = it->block->json});
    decoder->reply.made_image |= slice_is(tool, "image_generation");
}

static bool judge_other(struct decoder *decoder, struct candidate *it)
{
    struct slice type = json_get_string(it->item, "type");
    if (it->block->closed && slice_ends_with(type, "_call")) report_hosted_call(decoder, it, type);
    decoder->reply.asks_approval |= slice_is(type, "mcp_approval_request");
    return it->block->closed && type.len > 0 && !slice_is(type, "item_reference") &&
           !slice_is(type, "function_call_output") && !slice_is(type, "custom_tool_call_output");
}

/* An id may stand only once. Returns false if the whole item is a repeat: a call would run twice.
 */
static bool judge_id(struct decoder *decoder, const struct candidate *all, struct candidate *it)
{
    for (const struct candidate *earlier = all; earlier < it && it->id.len > 0; earlier++) {
        if (!earlier->keep || !slice_equals(earlier->id, it->id)) continue;
        it->anonymous = decoder->altered = true;
        if (it->block->kind == BLOCK_REASONING ||
            slice_equals(earlier->block->json, it->block->json)) {
            return false;
        }
    }
    return true;
}

/* In the order of `output_index`, which is nearly always that of arrival. */
static struct candidate *sort_candidates(struct decoder *decoder)
{
    struct candidate *all = ARENA_ARRAY(&decoder->scratch, struct candidate, decoder->block_count);
    for (size_t i = 0; i < decoder->block_count; i++) {
        size_t at = i;
        for (; at > 0 && all[at - 1].block->index > decoder->blocks[i].index; at--) {
            all[at].block = all[at - 1].block;
        }
        all[at].block = &decoder->blocks[i];
    }
    return all;
}

/* A reasoning item is refused without the item that followed it, and an item that is sent with its
 * id is refused without its reasoning. */
void responses_assemble(struct decoder *decoder)
{
    static bool (*const judges[])(struct decoder *, struct candidate *) = {
        [BLOCK_OTHER] = judge_other,
        [BLOCK_TEXT] = judge_message,
        [BLOCK_REASONING] = judge_reasoning,
        [BLOCK_CALL] = judge_call,
    };
    size_t count = decoder->block_count;
    struct candidate *all = sort_candidates(decoder);
    for (size_t i = 0; i < count; i++) {
        all[i].item = json_parse(&decoder->scratch, all[i].block->json);
        all[i].id = json_get_string(all[i].item, "id");
        all[i].keep =
            judge_id(decoder, all, &all[i]) && judges[all[i].block->kind](decoder, &all[i]);
    }
    for (size_t i = count; i-- > 0;) {
        if (all[i].block->kind == BLOCK_REASONING) all[i].keep &= i + 1 < count && all[i + 1].keep;
    }

    struct buffer *out = &decoder->stored;
    bool reasoning_lost = false;
    PUT(out, "[");
    for (struct candidate *it = all; it < all + count; it++) {
        enum block_kind kind = it->block->kind;
        if (kind == BLOCK_REASONING) reasoning_lost = !it->keep;
        decoder->altered |= !it->keep;
        it->anonymous |= reasoning_lost;
        if (!it->keep || (it->anonymous && kind == BLOCK_OTHER)) continue;
        if (it->anonymous) edit_remove(&it->edits, "id");
        decoder->reply.bound |= kind == BLOCK_REASONING;
        buffer_comma(out);
        edits_apply(out, it->item, &it->edits);
    }
    edits_end_array(out, 0);
}

void responses_unbind(struct buffer *out, struct arena *scratch, struct slice stored)
{
    size_t start = out->len;
    struct edits edits = {0};
    PUT(out, "[");
    JSON_EACH (item, json_parse(scratch, stored)) {
        enum block_kind kind = responses_item_kind(item);
        if (kind == BLOCK_REASONING && edits.count == 0) edit_remove(&edits, "id");
        /* A hosted tool's item is nothing without its id, nor its id without the reasoning. */
        if (kind == BLOCK_REASONING || (kind == BLOCK_OTHER && edits.count > 0)) continue;
        buffer_comma(out);
        edits_apply(out, item, &edits);
    }
    edits_end_array(out, start);
}

struct plain_reply responses_read_plain(struct arena *arena, struct slice stored)
{
    struct plain_builder plain = plain_begin(arena);
    JSON_EACH (item, json_parse(arena, stored)) {
        enum block_kind kind = responses_item_kind(item);
        if (kind == BLOCK_TEXT) {
            responses_put_text(&plain.text, json_get(item, "content"), "text");
            responses_put_text(&plain.text, json_get(item, "content"), "refusal");
        }
        if (kind != BLOCK_CALL) continue;
        struct slice id = json_get_string(item, "call_id");
        struct slice name = json_get_string(item, "name");
        const struct builtin_call *builtin = responses_builtin(json_get_string(item, "type"));
        if (builtin != NULL) {
            plain_add_call(&plain, id, slice_of(builtin->name), json_get(item, builtin->input));
        } else if (json_get_is(item, "type", "custom_tool_call")) {
            /* The one tool that takes raw text is Code Mode's. */
            plain_add_call(&plain, id, name, json_parse(arena, raw_input(arena, "code", item)));
        } else {
            plain_add_call(&plain, id, name, arguments_of(arena, item));
        }
    }
    return plain_end(&plain);
}

void responses_write_plain(struct buffer *out, struct arena *scratch,
                           const struct plain_reply *reply)
{
    size_t start = out->len;
    PUT(out, "[");
    if (!text_is_blank(reply->text)) {
        PUT(out, "{\"type\":\"message\",\"role\":\"assistant\",\"content\":",
            text_content(scratch, reply->text), "}");
    }
    for (size_t i = 0; i < reply->call_count; i++) {
        const struct reply_call *call = &reply->calls[i];
        buffer_comma(out);
        PUT(out, "{\"type\":\"function_call\",\"call_id\":", quoted(call->id), ",\"name\":\"",
            call_stored_name(scratch, call->name), "\",\"arguments\":", quoted(call->input), "}");
    }
    edits_end_array(out, start);
}
