#include "model/provider/failure.h"

#include "base/text.h"
#include "model/provider/delay.h"
#include "model/provider/provider.h"
#include "model/provider/quote.h"

enum { QUOTED_BYTES = 300, SEARCHED_BYTES = 2048 };

const char *failure_kind_name(enum failure_kind kind)
{
    static const char *const names[] = {
        [FAILURE_TRANSIENT] = "transient", [FAILURE_UNREACHABLE] = "unreachable",
        [FAILURE_TIMEOUT] = "timeout",     [FAILURE_RATE] = "rate",
        [FAILURE_CONTEXT] = "context",     [FAILURE_INVALID] = "invalid",
        [FAILURE_AUTH] = "auth",           [FAILURE_QUOTA] = "quota",
        [FAILURE_POLICY] = "policy",       [FAILURE_CONFIGURATION] = "configuration",
        [FAILURE_LIMIT] = "limit",         [FAILURE_EMPTY] = "empty",
    };
    return names[kind];
}

/* The model wrote a call that the server could not read, and may not again. */
#define GARBLED_CALL_CODES "tool_use_failed|output_parse_failed"
#define GARBLED_CALL GARBLED_CALL_CODES "|error parsing tool call|failed to parse"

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
                    "spend_limit_|credit balance is too low|insufficient_funds|api usage limits|"
                    "daily free allocation|insufficient balance"},
    {FAILURE_CONTEXT, "request too large for"},
    {FAILURE_RATE, "rate_limit|ramp_limit|too_many_requests|no_capacity", .only_in_code = true},
    {FAILURE_CONTEXT,
     "prompt is too long|prompt too long|input is too long|context_length_exceeded|"
     "exceed_context_size|context length|context window|context size|exceed context limit|"
     "maximum prompt length|request_too_large|exceeds the maximum number of tokens|"
     "maximum model length|model token limit|prompt token count|reduce the length of the messages|"
     "exceed the configured limit|range of input length|max_model_len"},
    {FAILURE_POLICY, "_policy", .only_in_code = true},
    {FAILURE_POLICY, "invalid_prompt|_policy_violation|content_filter|usage policy|"
                     "content filtering policy|requires moderation"},
    {FAILURE_AUTH, "api key not valid|api key expired|incorrect api key"},
    {FAILURE_CONFIGURATION, "--jinja|--enable-auto-tool-choice|does not support tools|"
                            "does not support thinking|model_not_found|unsupported_parameter"},
    {FAILURE_INVALID, "image input|not persisted when|roles must alternate"},
    {FAILURE_TRANSIENT, GARBLED_CALL_CODES},
};

/* For an error inside a stream that names no status. */
static const struct sign signs_without_status[] = {
    {FAILURE_AUTH, "authentication_error|permission_error|invalid_api_key"},
    {FAILURE_CONFIGURATION, "not_found_error"},
    {FAILURE_INVALID, "invalid_|image_|badrequest"},
};

/* The index just past the first of `phrases` that `text` has, or 0. */
static size_t find_end(struct slice text, const char *phrases)
{
    for (struct slice rest = slice_of(phrases); rest.len > 0;) {
        struct slice phrase = slice_split(&rest, '|');
        for (size_t at = 0; at + phrase.len <= text.len; at++) {
            if (memcmp(text.ptr + at, phrase.ptr, phrase.len) == 0) return at + phrase.len;
        }
    }
    return 0;
}

bool failure_says(const struct failure *failure, const char *phrases)
{
    return find_end(failure->words, phrases) > 0;
}

struct slice failure_after(const struct failure *failure, const char *phrases)
{
    size_t end = find_end(failure->words, phrases);
    return end > 0 ? slice_from(failure->words, end) : NO_SLICE;
}

static const struct sign *find_sign(const struct sign *signs, size_t count, struct said said)
{
    for (const struct sign *sign = signs; sign < signs + count; sign++) {
        if (find_end(sign->only_in_code ? said.code : said.all, sign->words) > 0) return sign;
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
    if (error == NULL) error = yyjson_arr_get_first(json_get(body, "errors")); /* Cloudflare */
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
    struct slice text = text_head(buffer_slice(&message), COMPLAINT_BYTES);
    if (text.len < message.len || complaint->is_cut) {
        /* The cut may have gone through a key. */
        while (text.len > 0 && (uint8_t)text.ptr[text.len - 1] > ' ') text.len--;
    }
    text = quote_without_secrets(arena, text, json_get(complaint->head, "secrets"));
    return text_head(text, SEARCHED_BYTES);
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

static struct said read_said(struct arena *arena, yyjson_val *details, struct slice message)
{
    struct buffer said = buffer_in(arena);
    PUT(&said, json_get_string(details, "code"), " ", json_get_string(details, "type"), " ",
        json_get_string(json_get(details, "details"), "error_code"), " ");
    size_t code_len = MIN_OF(said.len, SEARCHED_BYTES);
    PUT(&said, "'", json_get_string(details, "param"), "' ", message);
    said.len = MIN_OF(said.len, SEARCHED_BYTES);
    if (json_get(details, "n_ctx") != NULL)
        PUT(&said, " n_ctx ", json_get_number(details, "n_ctx"));
    for (size_t i = 0; i < said.len; i++) {
        if (said.ptr[i] >= 'A' && said.ptr[i] <= 'Z') said.ptr[i] |= 0x20;
        if (said.ptr[i] == '"' || said.ptr[i] == '`') said.ptr[i] = '\'';
    }
    return (struct said){buffer_slice(&said), {said.ptr, code_len}};
}

/* An error inside a stream may bring headers of its own. */
static struct slice header_of(const struct complaint *complaint, const char *name)
{
    yyjson_val *holders[] = {complaint->body, failure_details(complaint->body), complaint->head};
    struct slice value = NO_SLICE;
    for (size_t i = 0; i < COUNT_OF(holders) && value.len == 0; i++) {
        value = header_value(json_get(holders[i], "headers"), name);
    }
    return value;
}

static enum outage outage_of(const struct failure *failure, const struct complaint *complaint)
{
    if (failure->kind == FAILURE_RATE || failure->retry_after_ms > 0) return OUTAGE_BUSY;
    if (failure->kind != FAILURE_TRANSIENT || failure_says(failure, GARBLED_CALL))
        return OUTAGE_NONE;
    /* A proxy also answers 503 for a host that does not exist, but with a page. */
    bool is_busy = failure->status == 529 || (failure->status == 503 && complaint->body != NULL) ||
                   failure_says(failure, "overloaded");
    return is_busy ? OUTAGE_BUSY : OUTAGE_DOWN;
}

struct failure failure_read(struct arena *arena, struct complaint complaint)
{
    yyjson_val *details = failure_details(complaint.body);
    uint64_t status = complaint.status;
    if (status == 0) status = MAX_OF(status_named(complaint.body), status_named(details));
    struct slice message = read_message(arena, &complaint);
    struct said said = read_said(arena, details, message);
    enum failure_kind kind = classify(status, said);
    struct slice advice = header_of(&complaint, "x-should-retry");
    struct failure failure = {
        .kind = kind,
        .message = describe(arena, kind, status, message),
        .final = slice_is(advice, "false"),
        .status = status,
        .words = said.all,
    };
    /* A refusal whose reason broke off must not cost the history. */
    bool lost_reason =
        complaint.is_cut && complaint.body == NULL && complaint.text.len < COMPLAINT_BYTES;
    bool retries_invalid = kind == FAILURE_INVALID && (slice_is(advice, "true") || lost_reason);
    if (kind == FAILURE_RATE || kind == FAILURE_TRANSIENT || retries_invalid) {
        failure.retry_after_ms =
            delay_asked(header_of(&complaint, "retry-after-ms"),
                        header_of(&complaint, "retry-after"), said.all, complaint.wall_clock);
    }
    failure.outage = outage_of(&failure, &complaint);
    if (retries_invalid) failure.kind = FAILURE_TRANSIENT;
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
    enum outage outage = slice_is(named, "shortage") ? OUTAGE_SHORTAGE : OUTAGE_DOWN;
    return (struct failure){kind, buffer_slice(&message),
                            .outage = *lead != '\0' ? outage : OUTAGE_NONE};
}
