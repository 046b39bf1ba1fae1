/* Any bytes, as a response from each provider. The reply must not depend on how they are cut into
 * chunks or on the fast path, and must make a request that is valid JSON with its calls intact. */
#include <stdlib.h>

#include "base/text.h"
#include "provider/stream/decoder.h"
#include "provider/stream/sse.h"
#include "support/rig.h"

#define REQUIRE(condition) ((condition) ? (void)0 : panic(&rig->bridge.heap, #condition))

static void check_reply(struct rig *rig, const struct reply *reply)
{
    const struct provider *provider = rig->config.provider;
    struct arena *arena = &rig->arena;
    REQUIRE(rig_next_request(rig, reply) != NULL);

    struct buffer valid = buffer_in(arena);
    struct slice all =
        JOIN(arena, reply->stored, reply->failure.message, exchange_text(rig->exchange));
    text_put_valid(&valid, all);
    REQUIRE(slice_equals(buffer_slice(&valid), all));

    struct plain_reply plain = provider->read_plain(arena, reply->stored);
    REQUIRE(plain.call_count == reply->call_count);
    for (size_t i = 0; i < reply->call_count; i++) {
        REQUIRE(slice_equals(plain.calls[i].id, reply->calls[i].id));
        REQUIRE(yyjson_is_obj(json_parse(arena, reply->calls[i].input)));
    }
    struct buffer unbound = buffer_in(arena);
    provider->unbind(&unbound, arena, reply->stored);
    REQUIRE(provider->read_plain(arena, buffer_slice(&unbound)).call_count == reply->call_count);

    struct buffer rewritten = buffer_in(arena);
    provider->write_plain(&rewritten, arena, &plain);
    REQUIRE(provider->read_plain(arena, buffer_slice(&rewritten)).call_count == reply->call_count);
}

static void check_fast_path(struct rig *rig, struct slice body)
{
    struct decoder fast;
    struct decoder slow;
    decoder_init(&fast, &rig->bridge, &rig->request);
    decoder_init(&slow, &rig->bridge, &rig->request);
    struct sse sse = sse_begin(&rig->bridge.heap);
    for (struct slice event; sse_next(&sse, &body, &event);) {
        slow.moulded = false;
        decoder_read(&fast, event);
        decoder_read(&slow, event);
        REQUIRE(fast.ended == slow.ended && fast.block_count == slow.block_count);
    }
    REQUIRE(slice_equals(strand_text(&fast.text), strand_text(&slow.text)));
    REQUIRE(slice_equals(strand_text(&fast.reasoning), strand_text(&slow.reasoning)));
    for (size_t i = 0; i < fast.block_count; i++) {
        REQUIRE(slice_equals(strand_text(&fast.blocks[i].body), strand_text(&slow.blocks[i].body)));
    }
    sse_free(&sse);
    decoder_free(&fast);
    decoder_free(&slow);
}

static void check_provider(const char *provider, struct slice body)
{
    struct rig whole;
    struct rig pieces;
    struct rig *rig = &whole;
    rig_open(&whole, provider, false);
    rig_open(&pieces, provider, false);
    rig_feed(&whole, body, body.len);
    rig_feed(&pieces, body, 1 + body.len % 61);
    const struct reply *reply = rig_end(&whole);
    check_reply(rig, reply);
    if (body.len % 2 == 0) {
        const struct reply *other = rig_end(&pieces);
        REQUIRE(reply->outcome == other->outcome && slice_equals(reply->stored, other->stored));
        REQUIRE(slice_equals(exchange_text(whole.exchange), exchange_text(pieces.exchange)));
    }
    const struct reply *kept = exchange_abort(pieces.exchange);
    REQUIRE(kept->call_count == 0);
    check_reply(&pieces, kept);
    check_fast_path(rig, body);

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
