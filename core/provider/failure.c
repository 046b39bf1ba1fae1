#include "provider/failure.h"

#include "base/text.h"
#include "provider/delay.h"
#include "provider/provider.h"
#include "provider/quote.h"

enum { QUOTED_BYTES = 300, SEARCHED_BYTES = 2048 };

const char *failure_kind_name(enum failure_kind kind)
{
    static const char *const names[] = {
        [FAILURE_TRANSIENT] = "transient", [FAILURE_UNREACHABLE] = "unreachable",
        [FAILURE_TIMEOUT] = "timeout",     [FAILURE_RATE] = "rate",
        [FAILURE_CONTEXT] = "context",     [FAILURE_INVALID] = "invalid",
        [FAILURE_AUTH] = "auth",           [FAILURE_QUOTA] = "quota",
        [FAILURE_POLICY] = "policy",       [FAILURE_CONFIGURATION] = "configuration",
        [FAILURE_LIMIT] = "limit",
    };
    return names[kind];
}

/* Words to look for in an error's code, type and message. The first sign found decides. */
struct sign {
    enum failure_kind kind;
    const char *words;
    bool only_in_code; /* In a message, the words could be part of a tool's name. */
};

/* Those three in lower case. `code` is its start, without the message. */
struct said {
    struct slice all;
    struct slice code;
};

/* Servers send these under any status: a spent quota as 429, a missing flag as 500. A request that
 * is "too large" for a limit on tokens per minute will be so after any wait. */
static const struct sign signs_over_status[] = {
    {FAILURE_QUOTA, "insufficient_quota|usage_limit_reached|usage_not_included|billing_error|"
                    "spend_limit_|credit balance is too low|insufficient_funds|api usage limits"},
    {FAILURE_CONTEXT, "request too large for"},
    {FAILURE_RATE, "rate_limit|ramp_limit", .only_in_code = true},
    {FAILURE_CONTEXT,
     "prompt is too long|prompt too long|input is too long|context_length_exceeded|"
     "exceed_context_size|context length|context window|context size|exceed context limit|"
     "maximum prompt length|request_too_large|exceeds the maximum number of tokens|"
     "maximum model length|model token limit|prompt token count|reduce the length of the messages"},
    {FAILURE_POLICY, "_policy", .only_in_code = true},
    {FAILURE_POLICY, "invalid_prompt|_policy_violation|content_filter|usage policy|"
                     "content filtering policy|requires moderation"},
    {FAILURE_AUTH, "api key not valid|api key expired|incorrect api key"},
    {FAILURE_CONFIGURATION, "--jinja|--enable-auto-tool-choice|does not support tools|"
                            "does not support thinking|model_not_found|unsupported_parameter"},
    {FAILURE_INVALID, "image input|not persisted when|roles must alternate"},
    /* The model garbled a call, and may not again. */
    {FAILURE_TRANSIENT, "tool_use_failed|output_parse_failed"},
};

/* For an error inside a stream that names no status. */
static const struct sign signs_without_status[] = {
    {FAILURE_AUTH, "authentication_error|permission_error|invalid_api_key"},
    {FAILURE_CONFIGURATION, "not_found_error"},
    {FAILURE_INVALID, "invalid_|image_|badrequest"},
};

static const struct sign *find_sign(const struct sign *signs, size_t count, struct said said)
{
    for (size_t i = 0; i < count; i++) {
        struct slice text = signs[i].only_in_code ? said.code : said.all;
        for (struct slice rest = slice_of(signs[i].words); rest.len > 0;) {
            struct slice word = slice_split(&rest, '|');
            for (size_t at = 0; at + word.len <= text.len; at++) {
                if (memcmp(text.ptr + at, word.ptr, word.len) == 0) return &signs[i];
            }
        }
    }
    return NULL;
}

static enum failure_kind kind_of_status(uint64_t status)
{
    switch (status) {
    case 401:
    case 403:
    case 407:
        return FAILURE_AUTH;
    case 402:
        return FAILURE_QUOTA;
    case 404:
    case 405:
    case 410:
        return FAILURE_CONFIGURATION;
    case 408:
    case 409:
        return FAILURE_TRANSIENT;
    case 413:
        return FAILURE_CONTEXT;
    case 429:
        return FAILURE_RATE;
    default:
        if (status >= 500) return FAILURE_TRANSIENT;
        return status >= 400 ? FAILURE_INVALID : FAILURE_CONFIGURATION;
    }
}

static enum failure_kind classify(uint64_t status, struct said said)
{
    const struct sign *sign = find_sign(signs_over_status, COUNT_OF(signs_over_status), said);
    if (sign != NULL) return sign->kind;
    if (status != 0) return kind_of_status(status);
    sign = find_sign(signs_without_status, COUNT_OF(signs_without_status), said);
    return sign != NULL ? sign->kind : FAILURE_TRANSIENT;
}

static struct slice header_value(yyjson_val *headers, const char *name)
{
    JSON_EACH (pair, headers) {
        if (slice_is(json_string(yyjson_arr_get(pair, 0)), name)) {
            return json_string(yyjson_arr_get(pair, 1));
        }
    }
    yyjson_val *value = json_get(headers, name);
    if (yyjson_is_raw(value)) return (struct slice){yyjson_get_raw(value), yyjson_get_len(value)};
    return json_string(value);
}

yyjson_val *failure_details(yyjson_val *body)
{
    if (yyjson_is_arr(body)) body = yyjson_arr_get(body, 0);
    yyjson_val *error = json_get(body, "error");
    return yyjson_is_obj(error) ? error : body;
}

static uint64_t status_named(yyjson_val *object)
{
    static const char *const keys[] = {"status", "status_code", "code"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        uint64_t status = json_get_number(object, keys[i]);
        if (status >= 400 && status < 600) return status;
    }
    return 0;
}

static struct slice read_message(struct arena *arena, const struct complaint *complaint)
{
    struct buffer message = buffer_in(arena);
    if (complaint->body == NULL && !slice_contains(complaint->text, "</")) {
        text_put_valid(&message, complaint->text);
    }
    yyjson_val *details = failure_details(complaint->body);
    static const char *const keys[] = {"message", "detail", "error", "code", "type"};
    for (size_t i = 0; i < COUNT_OF(keys) && message.len == 0; i++) {
        yyjson_val *value = json_get(details, keys[i]);
        if (yyjson_is_ctn(value)) PUT(&message, value);
        PUT(&message, json_string(value));
    }
    /* OpenRouter puts the words of the provider behind it here. */
    struct slice upstream = json_get_string(json_get(details, "metadata"), "raw");
    if (upstream.len > 0) PUT(&message, ": ", upstream);
    return text_head(buffer_slice(&message), SEARCHED_BYTES);
}

static struct slice describe(struct arena *arena, enum failure_kind kind, uint64_t status,
                             struct slice message)
{
    struct buffer out = buffer_in(arena);
    if (status == 0) {
        PUT(&out, "the provider reported an error");
    } else {
        PUT(&out, "the provider answered ", status);
    }
    if (status >= 300 && status < 400) PUT(&out, ", and redirects are not followed");
    if (status == 404 && message.len == 0) PUT(&out, ", so the URL may be wrong");
    quote_put(&out, ": ", message, kind == FAILURE_AUTH);
    struct slice head = text_head(buffer_slice(&out), QUOTED_BYTES);
    return head.len < out.len ? JOIN(arena, head, "...") : head;
}

struct failure failure_read(struct arena *arena, struct complaint complaint)
{
    yyjson_val *details = failure_details(complaint.body);
    uint64_t status = complaint.status;
    if (status == 0) status = MAX(status_named(complaint.body), status_named(details));
    yyjson_val *headers = complaint.headers;
    if (headers == NULL) headers = json_get(complaint.body, "headers");
    if (headers == NULL) headers = json_get(details, "headers");

    struct slice message = read_message(arena, &complaint);
    struct buffer said = buffer_in(arena);
    PUT(&said, json_get_string(details, "code"), " ", json_get_string(details, "type"), " ",
        json_get_string(json_get(details, "details"), "error_code"), " ");
    size_t code_len = MIN(said.len, SEARCHED_BYTES);
    PUT(&said, message);
    said.len = MIN(said.len, SEARCHED_BYTES);
    for (size_t i = 0; i < said.len; i++) {
        if (said.ptr[i] >= 'A' && said.ptr[i] <= 'Z') said.ptr[i] |= 0x20;
    }

    struct slice words = buffer_slice(&said);
    enum failure_kind kind = classify(status, (struct said){words, {words.ptr, code_len}});
    struct slice advice = header_value(headers, "x-should-retry");
    if (slice_is(advice, "true") && kind == FAILURE_INVALID) kind = FAILURE_TRANSIENT;
    struct failure failure = {
        .kind = kind,
        .message = describe(arena, kind, status, message),
        .final = slice_is(advice, "false"),
        .wants_alternation =
            slice_contains(words, "alternat") || slice_contains(words, "successive user"),
    };
    if (kind == FAILURE_RATE || kind == FAILURE_TRANSIENT) {
        failure.retry_after_ms =
            delay_asked(header_value(headers, "retry-after-ms"),
                        header_value(headers, "retry-after"), words, complaint.wall_clock);
    }
    return failure;
}

struct failure failure_from_host(struct arena *arena, enum failure_kind kind, yyjson_val *error,
                                 struct slice detail)
{
    if (slice_contains(detail, "invalid header value")) { /* `fetch` quotes the whole value. */
        return (struct failure){
            FAILURE_CONFIGURATION,
            slice_of("a header of the request, such as the key, holds a line break or a NUL")};
    }
    struct slice named = json_get_string(error, "kind");
    if (slice_is(named, "auth")) kind = FAILURE_AUTH;
    if (slice_is(named, "configuration")) kind = FAILURE_CONFIGURATION;
    const char *lead = kind == FAILURE_UNREACHABLE ? "the provider could not be reached: "
                       : kind == FAILURE_TRANSIENT ? "the connection to the provider broke: "
                                                   : "";
    struct buffer message = buffer_in(arena);
    quote_put(&message, lead, text_head(detail, QUOTED_BYTES), false);
    return (struct failure){kind, buffer_slice(&message)};
}
