/* Any bytes, as a response from each provider. The reply must not depend on how they are cut into
 * chunks or on the fast path, and must make a request that is valid JSON with its calls intact. */
#include "base/text.h"
#include "model/provider/stream/decoder.h"
#include "model/provider/stream/sse.h"
#include "support/check.h"
#include "support/rig.h"

static const struct buffer no_head;

static void check_reply(struct rig *rig, const struct reply *reply)
{
    const struct provider *provider = rig->config.provider;
    struct arena *arena = &rig->arena;
    CHECK(rig_next_request(rig, reply) != NULL);

    struct buffer valid = buffer_in(arena);
    struct slice all =
        JOIN(arena, reply->stored, reply->failure.message, exchange_text(rig->exchange));
    text_put_valid(&valid, all);
    CHECK(slice_equals(buffer_slice(&valid), all));

    struct plain_reply plain = provider->read_plain(arena, reply->stored);
    CHECK(plain.call_count == reply->call_count);
    for (size_t i = 0; i < reply->call_count; i++) {
        CHECK(slice_equals(plain.calls[i].id, reply->calls[i].id));
        CHECK(yyjson_is_obj(json_parse(arena, reply->calls[i].input)));
    }
    struct buffer unbound = buffer_in(arena);
    provider->unbind(&unbound, arena, reply->stored);
    CHECK(provider->read_plain(arena, buffer_slice(&unbound)).call_count == reply->call_count);

    struct buffer rewritten = buffer_in(arena);
    provider->write_plain(&rewritten, arena, &plain);
    CHECK(provider->read_plain(arena, buffer_slice(&rewritten)).call_count == reply->call_count);
}

static void check_fast_path(struct rig *rig, struct slice body)
{
    struct decoder fast;
    struct decoder slow;
    decoder_init(&fast, &rig->bridge, &rig->request, &no_head);
    decoder_init(&slow, &rig->bridge, &rig->request, &no_head);
    struct sse sse = sse_begin(&rig->bridge.heap);
    for (struct slice event; sse_next(&sse, &body, &event);) {
        slow.has_template = false;
        decoder_read(&fast, event);
        decoder_read(&slow, event);
        CHECK(fast.ended == slow.ended && fast.block_count == slow.block_count);
    }
    CHECK(slice_equals(text_stream_text(&fast.text), text_stream_text(&slow.text)));
    CHECK(slice_equals(text_stream_text(&fast.reasoning), text_stream_text(&slow.reasoning)));
    for (size_t i = 0; i < fast.block_count; i++) {
        CHECK(slice_equals(text_stream_text(&fast.blocks[i].body),
                           text_stream_text(&slow.blocks[i].body)));
    }
    sse_free(&sse);
    decoder_free(&fast);
    decoder_free(&slow);
}

static void check_provider(const char *provider, struct slice body)
{
    struct rig whole;
    struct rig pieces;
    rig_open(&whole, provider, false);
    rig_open(&pieces, provider, false);
    rig_feed(&whole, body, body.len);
    rig_feed(&pieces, body, 1 + body.len % 61);
    const struct reply *reply = rig_end(&whole);
    check_reply(&whole, reply);
    if (body.len % 2 == 0) {
        const struct reply *other = rig_end(&pieces);
        CHECK(reply->outcome == other->outcome && slice_equals(reply->stored, other->stored));
        CHECK(slice_equals(exchange_text(whole.exchange), exchange_text(pieces.exchange)));
    }
    const struct reply *kept = exchange_abort(pieces.exchange);
    CHECK(kept->call_count == 0);
    check_reply(&pieces, kept);
    check_fast_path(&whole, body);

    /* An imported file can hold anything in place of a stored reply. */
    struct buffer out = buffer_in(&whole.arena);
    whole.config.provider->unbind(&out, &whole.arena, body);
    whole.config.provider->read_plain(&whole.arena, body);
    rig_close(&whole);
    rig_close(&pieces);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const providers[] = {"claude", "codex", "chat"};
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        check_provider(providers[i], (struct slice){(const char *)data, size});
    }
    return 0;
}
