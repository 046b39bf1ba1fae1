/* Streams with known results, decoded natively at each chunking. tests/providers/streams.test.mjs
 * runs the same files through the WebAssembly build. */
#define _POSIX_C_SOURCE 200809L
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/provider/stream/delta_template.h"
#include "support/rig.h"

enum delivery { WHOLE, EVENTS, BYTES, FRAMES };
static const char *const delivery_names[] = {"whole", "by event", "by byte", "as frames"};

static char current[512];
static int failures;

#define EXPECT(condition) expect((condition), #condition)

static void expect(bool holds, const char *condition)
{
    if (!holds) fprintf(stderr, "%s: %s\n", current, condition);
    failures += !holds;
}

static struct slice read_file(struct arena *arena, struct slice path)
{
    struct buffer name = buffer_in(arena);
    PUT(&name, path);
    *buffer_reserve(&name, 1) = '\0';
    FILE *file = fopen(name.ptr, "rb");
    if (file == NULL) heap_panic(arena->heap, name.ptr);
    struct buffer bytes = buffer_in(arena);
    while (!feof(file) && !ferror(file)) {
        size_t count = fread(buffer_reserve(&bytes, BUFSIZ), 1, BUFSIZ, file);
        bytes.len += count;
    }
    fclose(file);
    return buffer_slice(&bytes);
}

/* Unlike the core's reader, this one gives numbers their values, so that 1.0 equals 1. */
static bool same_json(struct slice a, struct slice b)
{
    yyjson_doc *left = yyjson_read(a.ptr, a.len, 0);
    yyjson_doc *right = yyjson_read(b.ptr, b.len, 0);
    bool same = yyjson_equals(yyjson_doc_get_root(left), yyjson_doc_get_root(right));
    yyjson_doc_free(left);
    yyjson_doc_free(right);
    return same;
}

static void deliver(struct rig *rig, struct slice body, enum delivery delivery)
{
    if (delivery == WHOLE || delivery == BYTES) {
        rig_feed(rig, body, delivery == WHOLE ? body.len : 1);
        return;
    }
    for (const char *start = body.ptr, *end = body.ptr + body.len; body.len > 0;) {
        struct slice line = slice_split(&body, '\n');
        if (delivery == FRAMES && slice_starts_with(line, "data: {")) {
            rig_feed(rig, slice_from(line, strlen("data: ")), line.len);
        } else if (delivery == EVENTS && (line.len <= 1 || body.len == 0)) {
            size_t len = (size_t)(end - start) - body.len;
            rig_feed(rig, (struct slice){start, len}, len);
            start += len;
        }
    }
}

static void check_calls(struct arena *arena, const struct reply *reply, yyjson_val *expected)
{
    size_t count = 0;
    bool cut = false;
    JSON_EACH (wanted, expected) {
        cut |= !json_get_true(wanted, "complete");
        if (!json_get_true(wanted, "complete") || count++ >= reply->call_count) continue;
        const struct reply_call *call = &reply->calls[count - 1];
        yyjson_val *input = json_get(wanted, "input");
        EXPECT(slice_equals(call->id, json_get_string(wanted, "id")));
        EXPECT(yyjson_is_null(json_get(wanted, "name")) ||
               slice_equals(call->name, json_get_string(wanted, "name")));
        EXPECT(same_json(call->input, yyjson_is_str(input) ? JOIN(arena, "{\"input\":", input, "}")
                                                           : JOIN(arena, input)));
    }
    EXPECT(reply->call_count == count);
    EXPECT(reply->cut_call == cut);
}

static void check_reply(struct rig *rig, const struct reply *reply, yyjson_val *expected)
{
    static const char *const outcomes[] = {"end", "max_tokens", "pause", "refusal", "error"};
    struct arena *arena = &rig->arena;
    bool has_calls = reply->outcome == OUTCOME_END && reply->call_count > 0;
    EXPECT(json_get_is(expected, "outcome", has_calls ? "tool_calls" : outcomes[reply->outcome]));
    EXPECT(slice_equals(exchange_text(rig->exchange),
                        JOIN(arena, escaped(json_get_string(expected, "text")))));
    EXPECT(slice_equals(exchange_reasoning(rig->exchange),
                        JOIN(arena, escaped(json_get_string(expected, "reasoning")))));
    check_calls(arena, reply, json_get(expected, "tool_calls"));

    yyjson_val *tokens = json_get(expected, "tokens");
    EXPECT(reply->usage.input == json_get_number(tokens, "input"));
    EXPECT(reply->usage.cache_read == json_get_number(tokens, "cache_read"));
    EXPECT(reply->usage.cache_write == json_get_number(tokens, "cache_write"));
    EXPECT(reply->usage.output == json_get_number(tokens, "output"));
    EXPECT(reply->usage.reasoning == json_get_number(tokens, "reasoning"));

    struct slice stored = reply->stored;
    if (!slice_starts_with(stored, "[")) stored = JOIN(arena, "[", stored, "]");
    EXPECT(same_json(stored, JOIN(arena, json_get(expected, "replay"))));
    EXPECT(rig_next_request(rig, reply) != NULL);
}

static void test_stream(const char *path, const char *provider, enum delivery delivery)
{
    snprintf(current, sizeof current, "%s, %s", path, delivery_names[delivery]);
    struct rig rig;
    rig_open(&rig, provider, delivery == FRAMES);
    struct slice stem = {path, strlen(path) - strlen(".sse")};
    struct slice expected = read_file(&rig.arena, JOIN(&rig.arena, stem, ".expected.json"));
    deliver(&rig, read_file(&rig.arena, slice_of(path)), delivery);
    check_reply(&rig, rig_end(&rig), json_parse(&rig.arena, expected));
    rig_close(&rig);
}

static size_t test_folder(const char *root)
{
    static const char *const apis[][2] = {
        {"anthropic", "claude"}, {"responses", "codex"}, {"chat", "chat"}};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        char pattern[256];
        snprintf(pattern, sizeof pattern, "%s/%s/*.sse", root, apis[i][0]);
        glob_t found = {0};
        glob(pattern, 0, NULL, &found);
        enum delivery last = strcmp(apis[i][1], "codex") == 0 ? FRAMES : BYTES;
        for (size_t j = 0; j < found.gl_pathc; j++, count++) {
            for (enum delivery delivery = WHOLE; delivery <= last; delivery++) {
                test_stream(found.gl_pathv[j], apis[i][1], delivery);
            }
        }
        globfree(&found);
    }
    printf("%s: %zu streams%s\n", root, count, count == 0 ? ", skipped" : "");
    return count;
}

/* Results are the same without the fast path, so only this shows that it is taken. */
static void test_delta_template(void)
{
    snprintf(current, sizeof current, "delta_template");
    struct delta_template delta_template;
#define FIT(event) delta_template_fit(&delta_template, slice_of(event))
    EXPECT(delta_template_make(
        &delta_template, slice_of("{\"i\":0,\"delta\":\"a\",\"sequence_number\":9 }"), "delta"));
    EXPECT(slice_is(FIT("{\"i\":0,\"delta\":\"é\\n\",\"sequence_number\":10}  "), "é\\n"));
    EXPECT(FIT("{\"i\":1,\"delta\":\"b\",\"sequence_number\":10}").len == 0);
    EXPECT(FIT("{\"i\":0,\"delta\":\"b\",\"sequence_number\":010}").len == 0);
    EXPECT(FIT("{\"i\":0,\"delta\":\"b\",\"sequence_number\":10,\"error\":1}").len == 0);
    EXPECT(FIT("{\"i\":0,\"delta\":\"\\ud83d\",\"sequence_number\":10}").len == 0);
    EXPECT(FIT("{\"i\":0,\"delta\":\"\xC3\",\"sequence_number\":10}").len == 0);
    EXPECT(!delta_template_make(&delta_template,
                                slice_of("{\"x\":{\"delta\":\"a\"},\"delta\":\"a\"}"), "delta"));
    EXPECT(!delta_template_make(
        &delta_template, slice_of("{\"x\":{\"delta\":\"a\"},\"d\\u0065lta\":\"a\"}"), "delta"));
}

int main(void)
{
    test_delta_template();
    EXPECT(test_folder("tests/providers/fixtures") > 0);
    test_folder("../shared/streams");
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
