#include "model/provider/call.h"

enum { LONGEST_NAME = 64 };

void call_set_input(struct reply_call *call, struct arena *arena, yyjson_val *value, size_t nesting)
{
    call->malformed = !yyjson_is_obj(value) || !json_nests_within(arena, value, nesting);
    call->input = call->malformed ? slice_of("{}") : JOIN(arena, value);
}

static bool suits_name(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte == '-';
}

struct slice call_stored_name(struct arena *arena, struct slice name)
{
    if (name.len == 0) return slice_of("unnamed");
    size_t len = MIN_OF(name.len, LONGEST_NAME);
    char *stored = arena_alloc(arena, len);
    for (size_t i = 0; i < len; i++) stored[i] = suits_name(name.ptr[i]) ? name.ptr[i] : '_';
    return (struct slice){stored, len};
}

bool call_id_fits(struct slice id, size_t longest, const char *also)
{
    if (id.len == 0 || id.len > longest) return false;
    for (size_t i = 0; i < id.len; i++) {
        if (!suits_name(id.ptr[i]) && memchr(also, id.ptr[i], strlen(also)) == NULL) return false;
    }
    return true;
}

struct plain_builder plain_begin(struct arena *arena)
{
    return (struct plain_builder){arena, buffer_in(arena), buffer_in(arena)};
}

void plain_add_call(struct plain_builder *plain, struct slice id, struct slice name,
                    yyjson_val *input)
{
    struct reply_call call = {.id = id, .name = name};
    call_set_input(&call, plain->arena, input, SIZE_MAX);
    buffer_put_bytes(&plain->calls, (const char *)&call, sizeof call);
}

struct plain_reply plain_end(const struct plain_builder *plain)
{
    return (struct plain_reply){
        .text = buffer_slice(&plain->text),
        .calls = (void *)plain->calls.ptr,
        .call_count = plain->calls.len / sizeof(struct reply_call),
    };
}
