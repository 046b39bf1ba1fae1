#include "mcp/redact.h"

#include "base/json.h"
#include "base/text.h"
#include "host/digest.h"
#include "host/secrets.h"
#include "model/context/file.h"

#define BLOB "\"blob\":\""

/* A resource in base64 may be a text file, which the core decodes for the model. */
static struct slice redact_blobs(struct slice secrets, struct arena *arena, struct slice json)
{
    struct buffer out = buffer_in(arena);
    struct buffer room = buffer_in(arena);
    const char *rest = json.ptr;
    const char *end = json.ptr + json.len;
    for (const char *at = rest;
         (at = memmem(at, (size_t)(end - at), BLOB, strlen(BLOB))) != NULL;) {
        at += strlen(BLOB);
        struct slice value = {at, (size_t)(end - at)};
        value = slice_split(&value, '"');
        if (value.len % 4 != 0 || slice_contains(value, "\\")) continue;
        struct slice bytes = file_decode_base64(&room, value);
        struct slice clean = secrets_redact(secrets, arena, bytes);
        if (slice_equals(clean, bytes)) continue;
        buffer_put_bytes(&out, rest, (size_t)(at - rest));
        put_base64(&out, clean);
        rest = at + value.len;
    }
    if (out.len == 0) return json;
    buffer_put_bytes(&out, rest, (size_t)(end - rest));
    return buffer_slice(&out);
}

struct slice mcp_redact(struct slice secrets, struct arena *arena, struct slice json)
{
    struct slice clean = secrets_redact(secrets, arena, redact_blobs(secrets, arena, json));
    if (clean.ptr == json.ptr || json_parse(arena, clean) != NULL) return clean;
    return JOIN(arena, quoted(text_repaired(arena, clean)));
}
