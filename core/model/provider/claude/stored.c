#include "model/provider/claude/claude.h"

#include "base/text.h"
#include "model/provider/call.h"
#include "model/provider/edit.h"

enum { LONGEST_ID = 64 };

/* A block on its way into `stored`. Each judge below says whether to keep it, and with what edits.
 */
struct candidate {
    const struct block *block;
    yyjson_val *start;
    struct edits edits;
    bool superseded; /* A fallback block follows: another model took over. */
};

static bool judge_text(struct decoder *decoder, struct candidate *it)
{
    const struct block *block = it->block;
    edit_text(&it->edits, "text", text_stream_text(&block->body));
    if (block->extra.len > 0) {
        struct slice citations = JOIN(&decoder->scratch, "[", buffer_slice(&block->extra), "]");
        edit_json(&it->edits, "citations", citations);
        decoder_add_citations(decoder, json_parse(&decoder->scratch, citations));
    } else {
        decoder_add_citations(decoder, json_get(it->start, "citations"));
    }
    return !text_is_blank(text_stream_text(&block->body));
}

/* A signature covers its own block and those before it, so it is void once one of them has been
 * altered. */
static bool judge_thinking(struct decoder *decoder, struct candidate *it)
{
    if (decoder->altered || it->superseded) return false;
    if (json_get_is(it->start, "type", "thinking")) {
        if (it->block->signature.len == 0) return false;
        edit_text(&it->edits, "thinking", text_stream_text(&it->block->body));
        edit_text(&it->edits, "signature", it->block->signature);
    } else if (json_get_string(it->start, "data").len == 0) {
        return false;
    }
    decoder->reply.bound = true;
    return true;
}

static yyjson_val *input_of(struct decoder *decoder, const struct candidate *it)
{
    struct slice streamed = text_stream_text(&it->block->body);
    if (streamed.len == 0) return json_get(it->start, "input");
    return json_parse(&decoder->scratch, decoder_unescape(decoder, streamed));
}

static bool judge_call(struct decoder *decoder, struct candidate *it)
{
    const struct block *block = it->block;
    yyjson_val *input = input_of(decoder, it);
    bool ran_out = decoder->reply.outcome == OUTCOME_MAX_TOKENS &&
                   block == &decoder->blocks[decoder->block_count - 1] &&
                   (input == NULL || block->body.text.len == 0);
    bool cut = !block->closed || ran_out;
    if (it->superseded) return false;
    if (cut || !decoder_takes_calls(decoder)) {
        decoder->reply.cut_call = decoder->altered = true;
        return false;
    }
    struct reply_call call = {.id = json_get_string(it->start, "id"),
                              .name = json_get_string(it->start, "name")};
    call_set_input(&call, &decoder->arena, input, decoder->request->config->limits.nesting);
    struct slice name = call_stored_name(&decoder->scratch, call.name);
    decoder->altered |= !slice_equals(name, call.name);
    edit_text(&it->edits, "id",
              decoder_add_call(decoder, call, call_id_fits(call.id, LONGEST_ID, ""))->id);
    edit_text(&it->edits, "name", name);
    edit_json(&it->edits, "input", call.input);
    return true;
}

/* A call that the server runs needs its result, unless the server is going to carry on with it. */
static bool is_left_hanging(const struct decoder *decoder, const struct candidate *it)
{
    struct slice id = json_get_string(it->start, "id");
    bool carries_on = decoder->reply.outcome == OUTCOME_PAUSE;
    for (const struct block *later = it->block + 1; later < decoder->blocks + decoder->block_count;
         later++) {
        if (id.len > 0 && later->closed && slice_equals(later->id, id)) return false;
        carries_on |= later->kind == BLOCK_CALL && later->closed;
    }
    return !carries_on || it->superseded || decoder->aborted;
}

static bool judge_other(struct decoder *decoder, struct candidate *it)
{
    struct slice type = it->block->name;
    bool keep = it->block->closed && type.len > 0 && !slice_is(type, "tool_result") &&
                !slice_is(type, "image");
    if (slice_is(type, "server_tool_use") || slice_is(type, "mcp_tool_use")) {
        keep &= !is_left_hanging(decoder, it);
        decoder_add_notice(decoder,
                           (struct reply_notice){NOTICE_CALL, json_get_string(it->start, "id"),
                                                 json_get_string(it->start, "name"),
                                                 JOIN(&decoder->scratch, input_of(decoder, it))});
    } else if (keep && it->block->id.len > 0) {
        struct slice output = JOIN(&decoder->scratch, json_get(it->start, "content"));
        decoder_add_notice(decoder,
                           (struct reply_notice){NOTICE_RESULT, it->block->id, .json = output});
    }
    if (it->block->body.text.len > 0) {
        yyjson_val *input = input_of(decoder, it);
        keep &= yyjson_is_obj(input);
        edit_json(&it->edits, "input", JOIN(&decoder->scratch, input));
    }
    yyjson_val *compaction = json_parse(&decoder->scratch, buffer_slice(&it->block->extra));
    static const char *const assigned[] = {"content", "encrypted_content"};
    for (size_t i = 0; i < COUNT_OF(assigned); i++) {
        yyjson_val *value = json_get(compaction, assigned[i]);
        if (value != NULL) edit_json(&it->edits, assigned[i], JOIN(&decoder->scratch, value));
    }
    decoder->altered |= !keep && !it->superseded;
    return keep;
}

void claude_assemble(struct decoder *decoder)
{
    static bool (*const judges[])(struct decoder *, struct candidate *) = {
        [BLOCK_OTHER] = judge_other,
        [BLOCK_TEXT] = judge_text,
        [BLOCK_REASONING] = judge_thinking,
        [BLOCK_CALL] = judge_call,
    };
    if (decoder->reply.outcome == OUTCOME_REFUSAL) return;
    size_t fallback = 0;
    for (size_t i = 0; i < decoder->block_count; i++) {
        if (slice_is(decoder->blocks[i].name, "fallback")) fallback = i;
    }
    struct buffer *out = &decoder->stored;
    PUT(out, "[");
    for (size_t i = 0; i < decoder->block_count; i++) {
        const struct block *block = &decoder->blocks[i];
        struct candidate it = {block, json_parse(&decoder->scratch, block->json),
                               .superseded = i < fallback};
        decoder->altered |= block->body.repaired;
        if (!judges[block->kind](decoder, &it)) continue;
        buffer_comma(out);
        edits_apply(out, it.start, &it.edits);
    }
    edits_end_array(out, 0);
}

void claude_unbind(struct buffer *out, struct arena *scratch, struct slice stored)
{
    size_t start = out->len;
    PUT(out, "[");
    JSON_EACH (block, json_parse(scratch, stored)) {
        if (claude_block_kind(block) == BLOCK_REASONING) continue;
        buffer_comma(out);
        PUT(out, block);
    }
    edits_end_array(out, start);
}

struct plain_reply claude_read_plain(struct arena *arena, struct slice stored)
{
    struct plain_builder plain = plain_begin(arena);
    JSON_EACH (block, json_parse(arena, stored)) {
        enum block_kind kind = claude_block_kind(block);
        if (kind == BLOCK_TEXT) PUT(&plain.text, escaped(json_get_string(block, "text")));
        if (kind != BLOCK_CALL) continue;
        plain_add_call(&plain, json_get_string(block, "id"), json_get_string(block, "name"),
                       json_get(block, "input"));
    }
    return plain_end(&plain);
}

void claude_write_plain(struct buffer *out, struct arena *scratch, const struct plain_reply *reply)
{
    size_t start = out->len;
    PUT(out, "[");
    if (!text_is_blank(reply->text)) PUT(out, "{\"type\":\"text\",\"text\":\"", reply->text, "\"}");
    for (size_t i = 0; i < reply->call_count; i++) {
        const struct reply_call *call = &reply->calls[i];
        buffer_comma(out);
        PUT(out, "{\"type\":\"tool_use\",\"id\":", quoted(call->id), ",\"name\":\"",
            call_stored_name(scratch, call->name), "\",\"input\":", call->input, "}");
    }
    edits_end_array(out, start);
}
