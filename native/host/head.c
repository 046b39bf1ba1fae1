#include "host/head.h"

bool head_next(struct slice *rest, struct slice *name, struct slice *value)
{
    while (rest->len > 0) {
        struct slice line = slice_split(rest, '\n');
        *name = slice_split(&line, ':');
        *value = trim_space(line);
        if (line.len > 0 && !slice_contains(*name, " ")) return true;
    }
    return false;
}

struct slice head_get(struct slice head, const char *name)
{
    for (struct slice found, value; head_next(&head, &found, &value);) {
        if (equals_in_any_case(found, name)) return value;
    }
    return NO_SLICE;
}

unsigned head_status(struct slice head)
{
    struct slice line = trim_space(slice_split(&head, '\n'));
    uint64_t status = 0;
    if (!slice_starts_with(slice_split(&line, ' '), "HTTP/")) return 0;
    return slice_to_number(slice_split(&line, ' '), &status) && status < 1000 ? status : 0;
}

void head_put_json(struct buffer *out, struct slice head)
{
    PUT(out, "\"status\":", head_status(head), ",\"headers\":[");
    for (struct slice name, value; head_next(&head, &name, &value);) {
        buffer_comma(out);
        size_t start = out->len;
        PUT(out, "[", quoted(name));
        for (size_t i = start; i < out->len; i++) out->ptr[i] = ascii_lower(out->ptr[i]);
        PUT(out, ",", quoted(value), "]");
    }
    PUT(out, "]");
}
