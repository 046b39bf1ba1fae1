#include "model/provider/stream/decoder.h"

#include "model/provider/failure.h"

enum {
    MOST_BLOCKS = 4096,
    CALL_ID_LENGTH = 9, /* Mistral takes no other. */
};

void decoder_init(struct decoder *decoder, struct bridge *bridge, const struct request *request,
                  const struct buffer *head)
{
    struct heap *heap = &bridge->heap;
    *decoder = (struct decoder){
        .bridge = bridge,
        .request = request,
        .head = head,
        .arena = {.heap = heap},
        .scratch = {.heap = heap},
        .text = {buffer_on_heap(heap)},
        .reasoning = {buffer_on_heap(heap)},
        .refusal = {buffer_on_heap(heap)},
        .stored = buffer_on_heap(heap),
        .notices = buffer_on_heap(heap),
        .citations = buffer_on_heap(heap),
    };
}

void decoder_free(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->block_count; i++) {
        buffer_free(&decoder->blocks[i].body.text);
        buffer_free(&decoder->blocks[i].extra);
    }
    heap_free(&decoder->bridge->heap, decoder->blocks);
    buffer_free(&decoder->text.text);
    buffer_free(&decoder->reasoning.text);
    buffer_free(&decoder->refusal.text);
    buffer_free(&decoder->stored);
    buffer_free(&decoder->notices);
    buffer_free(&decoder->citations);
    arena_free(&decoder->arena);
    arena_free(&decoder->scratch);
}

void decoder_fail(struct decoder *decoder, struct failure failure)
{
    if (decoder->ended) return;
    decoder->ended = true;
    decoder->reply.outcome = OUTCOME_FAILURE;
    decoder->reply.failure = failure;
}

void decoder_fail_with(struct decoder *decoder, yyjson_val *body)
{
    struct complaint complaint = {
        .head = json_parse(&decoder->scratch, buffer_slice(decoder->head)),
        .body = body,
        .wall_clock = bridge_wall_clock(decoder->bridge),
    };
    decoder_fail(decoder, failure_read(&decoder->arena, complaint));
}

static bool check_size(struct decoder *decoder)
{
    uint64_t limit = decoder->request->config->limits.reply_bytes;
    if (decoder->kept <= limit) return true;
    struct slice message =
        JOIN(&decoder->arena, "the reply is larger than limits.reply_bytes (", limit, ")");
    decoder_fail(decoder, (struct failure){FAILURE_LIMIT, message});
    return false;
}

static void parse_event(struct decoder *decoder, struct slice event)
{
    if (slice_starts_with(event, "[DONE]")) {
        /* Only Chat ends this way. The others have a last event, which would have come by now. */
        decoder->may_end |= decoder->began && decoder->request->provider->ends_with_done;
        decoder_close(decoder);
        return;
    }
    arena_reset(&decoder->scratch);
    yyjson_val *value = json_parse(&decoder->scratch, event);
    if (!yyjson_is_obj(value)) {
        /* To skip it could be to lose text unnoticed. */
        if (decoder->may_end) return;
        struct slice message = slice_of("the provider sent an event that is not a JSON object");
        decoder_fail(decoder, (struct failure){FAILURE_TRANSIENT, message});
        return;
    }
    size_t block_count = decoder->block_count;
    decoder->began = true;
    decoder->event = event;
    decoder->halves = halves_in(event);
    decoder->streamed_count = 0;
    decoder->repeatable = false;
    decoder->request->provider->read_event(decoder, value);
    decoder->has_template = decoder->repeatable && decoder->streamed_count == 1 &&
                            decoder->block_count == block_count &&
                            decoder->streamed_to->held == 0 &&
                            delta_template_make(&decoder->template, event, decoder->streamed_key);
}

void decoder_read(struct decoder *decoder, struct slice event)
{
    if (decoder->ended || event.len == 0) return; /* DE2 */
    struct slice text =
        decoder->has_template ? delta_template_fit(&decoder->template, event) : NO_SLICE;
    if (text.len > 0) {
        text_stream_add_escaped(decoder->streamed_to, text);
        decoder->kept += text.len;
    } else {
        parse_event(decoder, event);
    }
    check_size(decoder);
}

struct block *decoder_open(struct decoder *decoder, enum block_kind kind, uint64_t index)
{
    struct heap *heap = &decoder->bridge->heap;
    size_t count = decoder->block_count;
    if (count == MOST_BLOCKS) {
        struct slice message =
            JOIN(&decoder->arena, "the reply has more than ", count, " blocks and calls");
        decoder_fail(decoder, (struct failure){FAILURE_LIMIT, message});
        return NULL;
    }
    if ((count & (count - 1)) == 0) {
        decoder->blocks =
            heap_resize(heap, decoder->blocks, MAX_OF(count * 2, 1) * sizeof(struct block));
    }
    decoder->kept++;
    decoder->blocks[decoder->block_count++] = (struct block){
        .kind = kind,
        .index = index,
        .body = {buffer_on_heap(heap)},
        .extra = buffer_on_heap(heap),
    };
    return &decoder->blocks[count];
}

struct block *decoder_find(struct decoder *decoder, uint64_t index)
{
    for (size_t i = decoder->block_count; i-- > 0;) {
        if (decoder->blocks[i].index == index) return &decoder->blocks[i];
    }
    return NULL;
}

static bool sent_replacement(struct slice event)
{
    return slice_contains(event, REPLACEMENT) || slice_contains(event, "\\ufffd") ||
           slice_contains(event, "\\uFFFD");
}

bool decoder_stream(struct decoder *decoder, struct text_stream *stream, yyjson_val *object,
                    const char *key)
{
    struct slice text = json_get_string(object, key);
    if (text.len == 0) return false;
    size_t before = stream->text.len;
    text_stream_add(stream, text, decoder->halves);
    struct slice added = slice_from(text_stream_text(stream), before);
    stream->repaired |= slice_contains(added, REPLACEMENT) && !sent_replacement(decoder->event);
    decoder->kept += added.len;
    decoder->streamed_to = stream;
    decoder->streamed_key = key;
    decoder->streamed_count++;
    return true;
}

struct slice decoder_keep(struct decoder *decoder, struct slice bytes)
{
    decoder->kept += bytes.len;
    return arena_keep(&decoder->arena, bytes);
}

struct slice decoder_keep_json(struct decoder *decoder, yyjson_val *value)
{
    return decoder_keep(decoder, JOIN(&decoder->scratch, value));
}

struct slice decoder_unescape(struct decoder *decoder, struct slice text)
{
    return json_string(json_parse(&decoder->scratch, JOIN(&decoder->scratch, "\"", text, "\"")));
}

bool decoder_takes_calls(const struct decoder *decoder)
{
    return !decoder->aborted && decoder->reply.outcome != OUTCOME_REFUSAL;
}

static bool is_taken(const struct decoder *decoder, struct slice id)
{
    for (size_t i = 0; i < decoder->reply.call_count; i++) {
        if (slice_equals(decoder->calls[i].id, id)) return true;
    }
    return decoder->request->id_taken(decoder->request->owner, id);
}

const struct reply_call *decoder_add_call(struct decoder *decoder, struct reply_call call,
                                          bool acceptable)
{
    for (; !acceptable || is_taken(decoder, call.id); acceptable = true) {
        call.id = bridge_random_name(decoder->bridge, CALL_ID_LENGTH);
        decoder->altered = true;
    }
    decoder->altered |= call.malformed;
    call.id = arena_keep(&decoder->arena, call.id);
    call.name = arena_keep(&decoder->arena, call.name);
    decoder->calls[decoder->reply.call_count] = call;
    return &decoder->calls[decoder->reply.call_count++];
}

void decoder_add_notice(struct decoder *decoder, struct reply_notice notice)
{
    notice.id = arena_keep(&decoder->arena, notice.id);
    notice.tool = arena_keep(&decoder->arena, notice.tool);
    notice.json = arena_keep(&decoder->arena, notice.json);
    buffer_put_bytes(&decoder->notices, (const char *)&notice, sizeof notice);
}

void decoder_add_citations(struct decoder *decoder, yyjson_val *citations)
{
    JSON_EACH (citation, citations) {
        struct slice json = JOIN(&decoder->scratch, citation);
        decoder_add_notice(decoder, (struct reply_notice){NOTICE_CITATION, .json = json});
    }
}

static void assemble(struct decoder *decoder)
{
    struct reply *reply = &decoder->reply;
    decoder->ended = true;
    for (size_t i = 0; i < decoder->block_count; i++) text_stream_settle(&decoder->blocks[i].body);
    text_stream_settle(&decoder->text);
    text_stream_settle(&decoder->reasoning);
    decoder->calls = ARENA_ARRAY(&decoder->arena, struct reply_call, decoder->block_count);
    decoder->request->provider->assemble(decoder);
    reply->calls = decoder->calls;
    reply->notices = (void *)decoder->notices.ptr;
    reply->notice_count = decoder->notices.len / sizeof *reply->notices;
    reply->stored = buffer_slice(&decoder->stored);
    reply->asks_approval &= reply->call_count == 0; /* Calls keep the turn going. */
    reply->cut_call &= decoder_takes_calls(decoder);
    if (reply->outcome == OUTCOME_PAUSE && reply->call_count > 0) reply->outcome = OUTCOME_END;
}

void decoder_finish(struct decoder *decoder)
{
    if (decoder->ended || !check_size(decoder)) return;
    if (decoder->refusal.text.len > 0) {
        decoder->reply.outcome = OUTCOME_REFUSAL;
        decoder->reply.failure.message = arena_keep(
            &decoder->arena, decoder_unescape(decoder, text_stream_text(&decoder->refusal)));
    }
    assemble(decoder);
}

void decoder_close(struct decoder *decoder)
{
    if (decoder->has_failed) decoder_fail_with(decoder, NULL);
    if (decoder->may_end) decoder_finish(decoder);
    struct slice message = slice_of("the provider's stream ended before the reply did");
    decoder_fail(decoder, (struct failure){FAILURE_TRANSIENT, message, .outage = OUTAGE_DOWN});
}

void decoder_abort(struct decoder *decoder)
{
    enum outcome outcome = decoder->reply.outcome;
    if (decoder->aborted) return;
    decoder->aborted = true;
    decoder->stored.len = decoder->notices.len = 0;
    decoder->reply = (struct reply){
        .outcome = outcome,
        .failure = decoder->reply.failure,
        .usage = decoder->reply.usage,
    };
    if (outcome != OUTCOME_FAILURE && outcome != OUTCOME_REFUSAL) assemble(decoder);
    decoder->ended = true;
}
