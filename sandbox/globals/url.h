/* url.h: URLs as the WHATWG URL Standard parses and changes them. */
#ifndef SANDBOX_URL_H
#define SANDBOX_URL_H

#include "native.h"

enum url_part {
    URL_SCHEME,
    URL_USERNAME,
    URL_PASSWORD,
    URL_HOST,
    URL_PORT, /* Empty if it is the scheme's default. */
    URL_PATH,
    URL_QUERY,    /* With its `?`, if there is one. */
    URL_FRAGMENT, /* With its `#`. */
    URL_PART_COUNT,
};

struct url_form {
    bool has_host;  /* An empty one counts. */
    bool is_opaque; /* Its path is not a list of segments, as in `mailto:`. */
};

/* Each part is as it is written in the whole. */
struct url {
    JSContext *ctx;
    DynBuf parts[URL_PART_COUNT];
    struct url_form form;
};

/* Declares an empty URL that is freed when its scope ends. */
#define URL(name)                                       \
    __attribute__((cleanup(url_free))) struct url name; \
    url_init(ctx, &(name))
void url_init(JSContext *ctx, struct url *url);
void url_free(struct url *url);

static inline struct span url_part(const struct url *url, enum url_part part)
{
    return span_in(&url->parts[part]);
}

/* url_parse.c. False means that the text is not valid; nothing is thrown. `base` may be NULL. */
bool url_parse(struct url *url, struct span text, const struct url *base);
bool url_is_special(const struct url *url);

/* As the setters do it: text that is not valid changes nothing. A host may come with a port. */
void url_change(struct url *url, enum url_part part, struct span text, bool takes_port);

/* url_host.c: appends the host's canonical form. It refuses what needs Unicode's IDNA tables. */
bool host_parse(JSContext *ctx, DynBuf *out, struct span text, bool is_special);

/* percent.c. Controls and bytes past ASCII are always encoded. */
void percent_encode(DynBuf *out, struct span text, const char *reserved);
void percent_decode(DynBuf *out, struct span text);

/* url.c: sets the query of a URL object, without telling its search parameters. */
void url_set_query(JSContext *ctx, JSValueConst object, struct span query);

/* search_params.c: the parameters that belong to a URL object, and a new query for them. */
JSValue params_new(JSContext *ctx, JSValueConst url);
void params_reset(JSContext *ctx, JSValueConst params, struct span query);

#endif
