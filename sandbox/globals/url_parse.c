/* The standard's parser is one state machine. This one splits the text into its parts first. */
#include "url.h"

#define FRAGMENT_RESERVED " \"<>`"
#define QUERY_RESERVED " \"#<>"
#define PATH_RESERVED QUERY_RESERVED "?^`{}"
#define USER_RESERVED PATH_RESERVED "/:;=@[\\]|"

static const char special_schemes[] = "http|https|ws|wss|ftp|file";
static const char default_ports[] = "80|443|80|443|21|";

void url_init(JSContext *ctx, struct url *url)
{
    *url = (struct url){.ctx = ctx};
    for (int i = 0; i < URL_PART_COUNT; i++) text_init(ctx, &url->parts[i]);
}

void url_free(struct url *url)
{
    for (int i = 0; i < URL_PART_COUNT; i++) dbuf_free(&url->parts[i]);
}

bool url_is_special(const struct url *url)
{
    return word_index(special_schemes, url_part(url, URL_SCHEME)) >= 0;
}

static bool is_file(const struct url *url)
{
    return url != NULL && span_is(url_part(url, URL_SCHEME), "file");
}

static const char *slashes(const struct url *url)
{
    return url_is_special(url) ? "/\\" : "/";
}

static DynBuf *emptied(struct url *url, enum url_part part)
{
    url->parts[part].size = 0;
    return &url->parts[part];
}

static void inherit(struct url *url, const struct url *base, enum url_part first,
                    enum url_part last)
{
    for (enum url_part part = first; part <= last; part++)
        put_span(emptied(url, part), url_part(base, part));
    url->form = base->form;
}

static struct span without_line_breaks(DynBuf *out, struct span text)
{
    do put_span(out, span_take_until(&text, "\t\n\r"));
    while (span_skip(&text, "\t\n\r"));
    return span_in(out);
}

/* Of the scheme that `text` begins with, which a colon or the end follows; otherwise 0. */
static size_t scheme_length(struct span text)
{
    struct span scheme = span_take_until(&text, ":");
    for (size_t i = 0; i < scheme.len; i++) {
        char byte = scheme.ptr[i];
        if (!is_ascii_letter(byte) && (i == 0 || !byte_is_among(byte, "0123456789+-."))) return 0;
    }
    return scheme.len;
}

/* Paths */

static bool is_drive(struct span segment)
{
    return segment.len == 2 && is_ascii_letter(segment.ptr[0]) &&
           byte_is_among(segment.ptr[1], ":|");
}

static bool begins_with_drive(struct span path)
{
    return is_drive(span_take_until(&path, "/\\"));
}

static void drop_last_segment(struct url *url)
{
    DynBuf *path = &url->parts[URL_PATH];
    if (is_file(url) && is_drive(span_after(span_in(path), 1))) return;
    while (path->size > 0 && path->buf[--path->size] != '/') {
    }
}

/* How many dots the segment is, or 0 if it holds anything else. */
static size_t count_dots(struct span segment)
{
    size_t dots = 0;
    for (; segment.len > 0; dots++) {
        if (span_skip(&segment, ".")) continue;
        if (!span_skip(&segment, "%") || !span_skip(&segment, "2") || !span_skip(&segment, "eE"))
            return 0;
    }
    return dots;
}

static void add_segments(struct url *url, struct span text)
{
    DynBuf *path = &url->parts[URL_PATH];
    const char *separators = slashes(url);
    for (bool more = true; more;) {
        struct span segment = span_take_until(&text, separators);
        more = span_skip(&text, separators);
        size_t dots = count_dots(segment);
        if (dots == 2) drop_last_segment(url);
        if (dots == 1 || dots == 2) {
            if (!more) dbuf_putc(path, '/');
        } else if (path->size == 0 && is_drive(segment) && is_file(url)) {
            dbuf_printf(path, "/%c:", *segment.ptr);
        } else {
            dbuf_putc(path, '/');
            percent_encode(path, segment, PATH_RESERVED);
        }
    }
}

static void read_path(struct url *url, struct span text)
{
    if (text.len == 0 && !url_is_special(url)) return;
    span_skip(&text, slashes(url));
    add_segments(url, text);
}

/* Authorities */

static bool read_port(struct url *url, struct span digits)
{
    uint32_t port = 0;
    for (size_t i = 0; i < digits.len; i++) {
        port = (port * 10) + (uint32_t)(digits.ptr[i] - '0');
        if (!is_ascii_digit(digits.ptr[i]) || port > UINT16_MAX) return false;
    }
    DynBuf *out = emptied(url, URL_PORT);
    if (digits.len > 0) put_number(out, "", port);
    int scheme = word_index(special_schemes, url_part(url, URL_SCHEME));
    if (scheme >= 0 && span_is_like(span_in(out), word_at(default_ports, scheme))) out->size = 0;
    return true;
}

/* Takes what comes before the port's colon. */
static struct span take_host(struct span *text)
{
    struct span host = {text->ptr, 0};
    for (bool in_brackets = false; host.len < text->len; host.len++) {
        char byte = host.ptr[host.len];
        if (byte == ':' && !in_brackets) break;
        if (byte == '[' || byte == ']') in_brackets = byte == '[';
    }
    *text = span_after(*text, host.len);
    return host;
}

static bool read_host(struct url *url, struct span text)
{
    JSContext *ctx = url->ctx;
    TEXT(host);
    bool may_be_empty = is_file(url) || !url_is_special(url);
    if (text.len > 0 ? !host_parse(ctx, &host, text, url_is_special(url)) : !may_be_empty)
        return false;
    if (is_file(url) && span_is(span_in(&host), "localhost")) host.size = 0;
    put_span(emptied(url, URL_HOST), span_in(&host));
    url->form.has_host = true;
    return true;
}

/* `text` follows the two slashes. */
static bool read_authority_and_path(struct url *url, struct span text)
{
    while (url_is_special(url) && span_skip(&text, "/\\")) {
    }
    struct span authority = span_take_until(&text, slashes(url));
    size_t host_start = authority.len;
    while (host_start > 0 && authority.ptr[host_start - 1] != '@') host_start--;
    if (host_start > 0) {
        struct span user = {authority.ptr, host_start - 1};
        percent_encode(&url->parts[URL_USERNAME], span_take_until(&user, ":"), USER_RESERVED);
        percent_encode(&url->parts[URL_PASSWORD], span_after(user, 1), USER_RESERVED);
    }
    struct span rest = span_after(authority, host_start);
    struct span host = take_host(&rest);
    if (host.len == 0 && authority.len > 0) return false;
    if (!read_port(url, span_after(rest, 1)) || !read_host(url, host)) return false;
    read_path(url, text);
    return true;
}

/* Whole URLs */

static bool read_relative(struct url *url, struct span text, const struct url *base)
{
    bool is_rooted = span_skip(&text, slashes(url));
    if (is_rooted && span_skip(&text, slashes(url))) return read_authority_and_path(url, text);
    inherit(url, base, URL_USERNAME, is_rooted ? URL_PORT : text.len > 0 ? URL_PATH : URL_QUERY);
    if (!is_rooted && text.len == 0) return true;
    if (is_file(url) && begins_with_drive(text)) emptied(url, URL_PATH);
    struct span base_path = span_after(url_part(base, URL_PATH), 1);
    if (!is_rooted) {
        drop_last_segment(url);
    } else if (is_file(url) && !begins_with_drive(text) && begins_with_drive(base_path)) {
        add_segments(url, (struct span){base_path.ptr, 2});
    }
    add_segments(url, text);
    return true;
}

static bool read_file(struct url *url, struct span text, const struct url *base)
{
    url->form.has_host = true;
    struct span rest = text;
    bool is_rooted = span_skip(&rest, "/\\");
    if (is_rooted && span_skip(&rest, "/\\")) {
        if (!begins_with_drive(rest) && !read_host(url, span_take_until(&rest, "/\\")))
            return false;
        text = rest;
    } else if (is_file(base)) {
        return read_relative(url, text, base);
    }
    read_path(url, text);
    return true;
}

/* `text` lies between the scheme and the query. */
static bool read_middle(struct url *url, struct span text, const struct url *base, bool is_last)
{
    if (is_file(url)) return read_file(url, text, base);
    if (base != NULL) return read_relative(url, text, base);
    if (url_is_special(url)) return read_authority_and_path(url, text);
    if (span_skip(&text, "/")) {
        if (span_skip(&text, "/")) return read_authority_and_path(url, text);
        add_segments(url, text);
        return true;
    }
    url->form.is_opaque = true;
    bool ends_in_space = !is_last && text.len > 0 && text.ptr[text.len - 1] == ' ';
    text.len -= ends_in_space;
    percent_encode(&url->parts[URL_PATH], text, "");
    if (ends_in_space) dbuf_putstr(&url->parts[URL_PATH], "%20");
    return true;
}

static void read_suffix(struct url *url, enum url_part part, struct span text)
{
    DynBuf *out = emptied(url, part);
    dbuf_putc(out, part == URL_QUERY ? '?' : '#');
    percent_encode(out, text,
                   part == URL_FRAGMENT  ? FRAGMENT_RESERVED
                   : url_is_special(url) ? QUERY_RESERVED "'"
                                         : QUERY_RESERVED);
}

bool url_parse(struct url *url, struct span text, const struct url *base)
{
    JSContext *ctx = url->ctx;
    while (text.len > 0 && (uint8_t)*text.ptr <= ' ') text = span_after(text, 1);
    while (text.len > 0 && (uint8_t)text.ptr[text.len - 1] <= ' ') text.len--;
    TEXT(clean);
    text = without_line_breaks(&clean, text);

    size_t length = scheme_length(text);
    if (length > 0 && length < text.len) {
        text_put_lowercase(&url->parts[URL_SCHEME], (struct span){text.ptr, length});
        text = span_after(text, length + 1);
        if (base == NULL || !url_is_special(url) ||
            !span_is_like(url_part(url, URL_SCHEME), url_part(base, URL_SCHEME))) {
            base = NULL;
        }
    } else if (base == NULL || (base->form.is_opaque && (text.len == 0 || *text.ptr != '#'))) {
        return false;
    } else {
        put_span(&url->parts[URL_SCHEME], url_part(base, URL_SCHEME));
    }
    struct span middle = span_take_until(&text, "?#");
    if (!read_middle(url, middle, base, text.len == 0)) return false;
    if (span_skip(&text, "?")) read_suffix(url, URL_QUERY, span_take_until(&text, "#"));
    if (span_skip(&text, "#")) read_suffix(url, URL_FRAGMENT, text);
    return true;
}

/* Setters */

static bool has_user_or_port(const struct url *url)
{
    return url->parts[URL_USERNAME].size + url->parts[URL_PASSWORD].size +
               url->parts[URL_PORT].size >
           0;
}

static void change_scheme(struct url *url, struct span text)
{
    JSContext *ctx = url->ctx;
    URL(wanted);
    text_put_lowercase(&wanted.parts[URL_SCHEME], (struct span){text.ptr, scheme_length(text)});
    if (scheme_length(text) == 0 || url_is_special(&wanted) != url_is_special(url) ||
        (is_file(&wanted) && has_user_or_port(url)) ||
        (is_file(url) && url->parts[URL_HOST].size == 0)) {
        return;
    }
    put_span(emptied(url, URL_SCHEME), url_part(&wanted, URL_SCHEME));
    put_span(&wanted.parts[URL_PORT], url_part(url, URL_PORT));
    read_port(url, url_part(&wanted, URL_PORT));
}

static void change_port(struct url *url, struct span text)
{
    size_t digits = 0;
    while (digits < text.len && is_ascii_digit(text.ptr[digits])) digits++;
    if (digits > 0) read_port(url, (struct span){text.ptr, digits});
}

static void change_host(struct url *url, struct span text, bool takes_port)
{
    struct span rest = span_take_until(&text, url_is_special(url) ? "/?#\\" : "/?#");
    if (is_file(url)) {
        read_host(url, rest);
        return;
    }
    struct span host = take_host(&rest);
    if (rest.len > 0 ? host.len == 0 || !takes_port : host.len == 0 && has_user_or_port(url))
        return;
    if (read_host(url, host)) change_port(url, span_after(rest, 1));
}

void url_change(struct url *url, enum url_part part, struct span text, bool takes_port)
{
    JSContext *ctx = url->ctx;
    bool lacks_authority = url->parts[URL_HOST].size == 0 || is_file(url);
    if (part == URL_USERNAME || part == URL_PASSWORD) {
        if (!lacks_authority) percent_encode(emptied(url, part), text, USER_RESERVED);
        return;
    }
    if (text.len == 0 && (part == URL_PORT || part >= URL_QUERY)) {
        emptied(url, part);
        return;
    }
    if (part >= URL_QUERY) span_skip(&text, part == URL_QUERY ? "?" : "#");
    TEXT(clean);
    text = without_line_breaks(&clean, text);
    if (part >= URL_QUERY) {
        read_suffix(url, part, text);
    } else if (part == URL_SCHEME) {
        change_scheme(url, text);
    } else if (part == URL_PORT) {
        if (!lacks_authority) change_port(url, text);
    } else if (url->form.is_opaque) {
        return;
    } else if (part == URL_HOST) {
        change_host(url, text, takes_port);
    } else {
        emptied(url, URL_PATH);
        read_path(url, text.len == 0 && !url->form.has_host ? span_of("/") : text);
    }
}
