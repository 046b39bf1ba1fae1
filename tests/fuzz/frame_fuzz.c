/* Any bytes as frames, at both ends. The hand's reader must find what yyjson finds. The core, with
 * a cell open, must end its drive and send only valid frames within the limit, whatever it is told.
 *
 * The first line is the catalog. Each send is answered with the lines up to the next empty one. In
 * them `$R` is the cell's run and `$C` the latest call's id; `close` and `refuse` are the host's.
 */
#include "../../sandbox/hand/frame.c" /* NOLINT(bugprone-suspicious-include): no library has it. */
#include "base/text.h"
#include "support/host.h"

enum { FRAME_LIMIT = 4096 };

struct fake_hand {
    struct slice catalog;
    struct slice lines;
    uint32_t poll;
    uint64_t run;
    struct slice call_id;
    unsigned requests;
    bool refuses;
};

static void check_reader(struct test_host *host, struct slice line)
{
    /* In memory of its own, so that a sanitizer sees an overrun. */
    char *copy = malloc(line.len + 1);
    if (line.len > 0) memcpy(copy + 1, line.ptr, line.len);
    struct frame frame;
    char id[FRAME_MAX_ID_BYTES + 1];
    bool is_read = frame_read(&frame, (struct span){copy + 1, line.len});
    if (is_read && frame_id(&frame, "call_id", id)) CHECK(strlen(id) > 0);
    if (is_read) CHECK(frame_number(&frame, "run") < UINT64_C(10000000000000000));

    yyjson_val *json = json_parse(&host->arena, line);
    size_t count = yyjson_obj_size(json);
    if (count > 0 && count <= FRAME_MAX_MEMBERS) {
        CHECK(is_read && frame.count == count);
        size_t i = 0;
        JSON_EACH_MEMBER (key, json) {
            struct span span = frame.members[i++].value;
            yyjson_val *value = json_parse(&host->arena, (struct slice){span.ptr, span.len});
            CHECK(slice_equals(JOIN(&host->arena, value), JOIN(&host->arena, json_member(key))));
        }
    }
    free(copy);
}

static void answer(struct test_host *host, uint32_t id, struct slice json)
{
    struct buffer text = buffer_in(&host->arena);
    PUT(&text, json);
    *buffer_reserve(&text, 1) = '\0';
    host_answer(host, id, text.ptr);
}

static struct slice fill_in(struct test_host *host, struct slice line)
{
    const struct fake_hand *hand = host->context;
    struct buffer out = buffer_in(&host->arena);
    text_put_valid(&out, slice_split(&line, '$'));
    while (line.len > 0) {
        PUT(&out, line.ptr[0] == 'R' ? JOIN(&host->arena, hand->run) : hand->call_id);
        line = slice_from(line, 1);
        text_put_valid(&out, slice_split(&line, '$'));
    }
    return buffer_slice(&out);
}

static void take_frames(struct test_host *host, const struct test_request *request)
{
    struct fake_hand *hand = host->context;
    JSON_EACH (text, json_get(request->json, "frames")) {
        yyjson_val *frame = json_parse(&host->arena, json_string(text));
        CHECK(frame != NULL && json_string(text).len <= FRAME_LIMIT);
        check_reader(host, json_string(text));
        if (json_get(frame, "code") != NULL) hand->run = json_get_number(frame, "run");
        if (json_get(frame, "call_id") != NULL) hand->call_id = json_get_string(frame, "call_id");
    }
    host_answer(host, request->id,
                hand->refuses ? "{\"error\":{\"detail\":\"no\",\"unsent\":true}}"
                              : "{\"ok\":null}");
    hand->refuses = false;

    struct buffer frames = buffer_in(&host->arena);
    bool closes = false;
    for (struct slice line; (line = slice_split(&hand->lines, '\n')).len > 0;) {
        closes |= slice_is(line, "close");
        hand->refuses |= slice_is(line, "refuse");
        if (slice_is(line, "close") || slice_is(line, "refuse")) continue;
        buffer_comma(&frames);
        PUT(&frames, quoted(fill_in(host, line)));
    }
    answer(host, hand->poll,
           JOIN(&host->arena, "{\"ok\":{\"frames\":[", buffer_slice(&frames),
                closes ? "],\"closed\":\"\"}}" : "]}}"));
}

/* The model runs one cell, waits for it once, and ends. */
static void answer_model(struct test_host *host, const struct test_request *request)
{
    static const char *const deltas[] = {
        "{\"tool_calls\":[{\"index\":0,\"id\":\"a\",\"function\":{\"name\":\"exec\","
        "\"arguments\":\"{\\\"code\\\":\\\"1\\\"}\"}}]}",
        "{\"tool_calls\":[{\"index\":0,\"id\":\"b\",\"function\":{\"name\":\"wait\","
        "\"arguments\":\"{\\\"cell_id\\\":1}\"}}]}",
        "{\"content\":\"Done.\"}",
    };
    struct fake_hand *hand = host->context;
    CHECK(json_parse(&host->arena, request->body) != NULL && hand->requests < COUNT_OF(deltas));
    host_answer(host, request->id,
                "{\"ok\":{\"status\":200,\"headers\":[[\"content-type\",\"text/event-stream\"]]}}");
    host_answer_bytes(host, request->id,
                      JOIN(&host->arena, "data: {\"choices\":[{\"delta\":", deltas[hand->requests],
                           ",\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"));
    hand->requests++;
    host_answer(host, request->id, "{\"ok\":null}");
}

static void serve(struct test_host *host, const struct test_request *request)
{
    struct fake_hand *hand = host->context;
    struct slice op = json_get_string(request->json, "op");
    if (slice_is(op, "http_start")) {
        answer_model(host, request);
    } else if (slice_is(op, "remote_catalog")) {
        answer(host, request->id,
               JOIN(&host->arena, "{\"ok\":{\"frame\":", quoted(fill_in(host, hand->catalog)),
                    ",\"max_frame_bytes\":", FRAME_LIMIT, ",\"timeout_ms\":1000}}"));
    } else if (slice_is(op, "remote_poll")) {
        hand->poll = request->id;
    } else if (slice_is(op, "remote_send")) {
        take_frames(host, request);
    } else {
        host_answer(host, request->id, "{\"ok\":null}");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_hand hand = {.lines = {(const char *)data, size}};
    struct database *database = database_open();
    struct test_host *host = host_new(database);
    for (struct slice rest = hand.lines; rest.len > 0;)
        check_reader(host, slice_split(&rest, '\n'));
    hand.catalog = slice_split(&hand.lines, '\n');
    host->serve = serve;
    host->context = &hand;

    host_ok(host, "{\"configure\":{\"shared\":false}}");
    host_ok(host,
            "{\"open\":{\"scope\":\"s\",\"provider\":\"chat\",\"model\":\"m\",\"remote\":true,"
            "\"endpoint\":\"http://model.invalid\",\"tools\":[{\"name\":\"own\"}]}}");
    host_ok(host, "{\"submit\":{\"scope\":\"s\",\"request_id\":\"r\",\"prompt\":\"Go.\"}}");
    yyjson_val *outcome = host_ok(host, "{\"drive\":{}}");
    yyjson_val *report = json_get(json_get(outcome, "finished"), "report");
    CHECK(json_get(report, "ok") != NULL || json_get_true(outcome, "waiting"));
    CHECK(json_parse(&host->arena, JOIN(&host->arena, "[", buffer_slice(&host->events), "]")) !=
          NULL);
    host_free(host);
    database_close(database);
    return 0;
}
