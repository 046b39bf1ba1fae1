#include "model/context/context.h"

#include "base/checksum.h"
#include "base/text.h"

/* Providers give the model both the text of a page and a picture of it. */
enum { IMAGE_TOKENS = 1600, PAGE_TOKENS = 3000, MOST_PAGES = 100000, MESSAGE_OVERHEAD_BYTES = 48 };

struct bulk message_bulk(const struct message *message)
{
    uint64_t text = MESSAGE_OVERHEAD_BYTES + message->stored.len + message->call_id.len;
    struct bulk media = {0};
    for (size_t i = 0; i < message->part_count; i++) {
        const struct part *part = &message->parts[i];
        if (part->media_type.len == 0) {
            text += part->data.len;
        } else {
            media.tokens += part_is_pdf(part) ? part->pages * PAGE_TOKENS : IMAGE_TOKENS;
            media.bytes += part->data.len + part->name.len + MESSAGE_OVERHEAD_BYTES;
        }
    }
    return (struct bulk){media.tokens + text / BYTES_PER_TOKEN, media.bytes + text};
}

static void count_in(struct context *context, const struct message *message)
{
    struct bulk bulk = message_bulk(message);
    context->bulk.tokens += bulk.tokens;
    context->bulk.bytes += bulk.bytes;
    context->tokens += bulk.tokens;
}

static void count_out(struct context *context, const struct message *message)
{
    struct bulk bulk = message_bulk(message);
    context->bulk.tokens -= bulk.tokens;
    context->bulk.bytes -= bulk.bytes;
    context->tokens -= MIN_OF(bulk.tokens, context->tokens);
}

/* Its bytes are in the context's arena already. */
static void insert(struct context *context, const struct message *message)
{
    struct arena *arena = &context->arena;
    if (context->count == context->capacity) {
        context->capacity = MAX_OF(context->capacity * 2, 16);
        context->messages =
            heap_resize(arena->heap, context->messages, context->capacity * sizeof *message);
    }
    struct message *place = &context->messages[context->count++];
    while (message->role == ROLE_RESULT && place > context->messages &&
           place[-1].role == ROLE_RESULT && place[-1].call_index > message->call_index) {
        place[0] = place[-1]; /* X3 */
        place--;
    }
    *place = *message;
    count_in(context, place);
}

void context_add(struct context *context, const struct message *message)
{
    struct arena *arena = &context->arena;
    struct part *parts = ARENA_ARRAY(arena, struct part, message->part_count);
    for (size_t i = 0; i < message->part_count; i++) {
        parts[i] = message->parts[i];
        parts[i].data = arena_keep(arena, parts[i].data);
        parts[i].name = arena_keep(arena, parts[i].name);
    }
    struct message kept = *message;
    kept.parts = parts;
    kept.stored = arena_keep(arena, message->stored);
    kept.call_id = arena_keep(arena, message->call_id);
    kept.call_kind = arena_keep(arena, message->call_kind);
    uint64_t before = context->bulk.bytes;
    insert(context, &kept);
    context->added_bytes += context->bulk.bytes - before;
}

void context_clear(struct context *context)
{
    arena_free(&context->arena);
    heap_free(context->arena.heap, context->messages);
    heap_free(context->arena.heap, context->earlier.messages);
    *context = (struct context){.arena = context->arena};
}

static void apply_rewrite(struct context *context, yyjson_val *notes)
{
    if (!json_get_true(notes, "keeps")) {
        context_clear(context);
        return;
    }
    heap_free(context->arena.heap, context->earlier.messages);
    *context = (struct context){
        .arena = context->arena,
        .added_bytes = context->added_bytes,
        .earlier = {context->messages, context->count, 0, context->provider},
    };
}

static void apply_kept(struct context *context, yyjson_val *notes)
{
    struct earlier *earlier = &context->earlier;
    struct arena scratch = {.heap = context->arena.heap};
    uint64_t end = MIN_OF(json_get_number(notes, "until"), earlier->count);
    earlier->next = as_size(MAX_OF(json_get_number(notes, "from"), earlier->next));
    for (; earlier->next < end; earlier->next++) {
        struct message message = earlier->messages[earlier->next];
        if (message.role == ROLE_REPLY) context->provider = earlier->provider;
        if (message.role == ROLE_REPLY && json_get_true(notes, "unbind")) {
            struct buffer stored = buffer_in(&scratch);
            earlier->provider->unbind(&stored, &scratch, message.stored);
            message.stored = buffer_slice(&stored);
            if (stored.len > 0) context_add(context, &message);
            arena_reset(&scratch);
        } else {
            insert(context, &message);
        }
    }
    arena_free(&scratch);
}

/* Takes escaped text up to the first quote that is not itself escaped. */
static struct slice take_part(struct slice *rest)
{
    struct slice part = {rest->ptr, text_find_quote(*rest, 0)};
    *rest = slice_from(*rest, part.len + strlen(BETWEEN_PARTS));
    return part;
}

static void read_parts(struct message *message, struct arena *scratch, const struct record *record,
                       yyjson_val *types)
{
    struct slice payload = record->payload;
    const struct slice *parts = (const void *)record->parts.ptr;
    struct content content = {ARENA_ARRAY(scratch, struct part, yyjson_arr_size(types)), 0};
    JSON_EACH (type, types) {
        struct part part = {parts != NULL ? *parts++ : take_part(&payload),
                            content_image_type(json_string(type))};
        uint64_t pages = json_get_number(type, "pages");
        if (pages > 0) {
            part = (struct part){part.data, slice_of(PDF_TYPE),
                                 JOIN(scratch, escaped(json_get_string(type, "pdf"))),
                                 MIN_OF(pages, MOST_PAGES)};
        }
        if (!text_is_blank(part.data)) content.parts[content.count++] = part;
    }
    if (content.count == 0) content = content_of_text(scratch, payload);
    message->parts = content.parts;
    message->part_count = content.count;
}

static void apply_reply(struct context *context, const struct record *record, yyjson_val *notes)
{
    const struct provider *provider = provider_find(json_get_string(notes, "provider"));
    if (provider == NULL || record->payload.len == 0) return;
    context_add(context, &(struct message){.role = ROLE_REPLY, .stored = record->payload});
    context->provider = provider;

    uint64_t bound_to = json_get_number(notes, "bound");
    uint64_t tokens = json_get_number(notes, "tokens");
    if (bound_to != 0) context->bound_to = bound_to;
    if (tokens != 0) context->tokens = tokens;
    context->counted_input = json_get_number(notes, "input");
    context->counted_prefix = json_get_number(notes, "prefix");
}

static void apply_withdrawal(struct context *context, yyjson_val *notes)
{
#define WITHDRAWN "[This output was withdrawn, because the provider refused a request with it.]"
    static const struct part note = {.data = {WITHDRAWN, sizeof WITHDRAWN - 1}};

    for (size_t n = context_trailing_inputs(context, json_get_number(notes, "inputs")); n > 0;
         n--) {
        count_out(context, &context->messages[--context->count]);
    }
    if (!json_get_true(notes, "results")) return;
    for (size_t i = context_unproven(context); i < context->count; i++) {
        struct message *message = &context->messages[i];
        if (message->role != ROLE_RESULT) continue;
        count_out(context, message);
        message->parts = &note;
        message->part_count = 1;
        count_in(context, message);
    }
}

uint64_t context_settings_of(const struct record *record)
{
    return checksum_of(record->notes, record->payload);
}

void context_apply(struct context *context, struct arena *scratch, const struct record *record)
{
    yyjson_val *notes = record->notes.len > 0 ? json_parse(scratch, record->notes) : NULL;
    struct message message = {.role = ROLE_USER};

    switch (record->kind) {
    case RECORD_REWRITTEN:
        apply_rewrite(context, notes);
        context->bound_to = json_get_number(notes, "bound");
        return;
    case RECORD_KEPT_MESSAGES:
        apply_kept(context, notes);
        return;
    case RECORD_REQUEST_SETTINGS:
        context->settings = context_settings_of(record);
        return;
    case RECORD_WITHDRAWN:
        apply_withdrawal(context, notes);
        return;
    case RECORD_REPLY_MESSAGE:
        apply_reply(context, record, notes);
        return;
    case RECORD_RESULT_MESSAGE:
        message = (struct message){
            .role = ROLE_RESULT,
            .call_id = JOIN(scratch, escaped(json_get_string(notes, "id"))),
            .call_kind = JOIN(scratch, escaped(json_get_string(notes, "kind"))),
            .call_index = as_size(json_get_number(notes, "index")),
            .failed = json_get_true(notes, "failed"),
        };
        break;
    case RECORD_USER_MESSAGE:
        break;
    default:
        return;
    }
    read_parts(&message, scratch, record, json_get(notes, "types"));
    context_add(context, &message);
}

bool context_has_call(const void *context, struct slice id)
{
    const struct context *self = context;
    for (size_t i = 0; i < self->count; i++) {
        struct slice known = self->messages[i].call_id;
        /* Ids differ at their end far more often than at their start. */
        if (known.len == id.len && id.len > 0 && known.ptr[id.len - 1] == id.ptr[id.len - 1] &&
            slice_equals(known, id)) {
            return true;
        }
    }
    return false;
}

size_t context_unproven(const struct context *context)
{
    size_t index = context->count;
    while (index > 0 && context->messages[index - 1].role != ROLE_REPLY) index--;
    return index;
}

size_t context_trailing_inputs(const struct context *context, uint64_t inputs)
{
    size_t found = 0;
    while (found < MIN_OF(inputs, context->count) &&
           context->messages[context->count - found - 1].role == ROLE_USER) {
        found++;
    }
    return found;
}

/* `notes` is the inside of an object. */
static struct record parts_record(struct arena *arena, enum record_kind kind, struct buffer notes,
                                  struct content content)
{
    struct record record = {.kind = kind, .payload = content.parts[0].data};
    if (content.count > 1 || content.parts[0].media_type.len > 0) {
        struct slice *parts = ARENA_ARRAY(arena, struct slice, content.count);
        buffer_comma(&notes);
        PUT(&notes, "\"types\":[");
        for (size_t i = 0; i < content.count; i++) {
            buffer_comma(&notes);
            const struct part *part = &content.parts[i];
            if (part_is_pdf(part)) {
                PUT(&notes, "{\"pdf\":\"", part->name, "\",\"pages\":", part->pages, "}");
            } else {
                PUT(&notes, quoted(part->media_type));
            }
            parts[i] = part->data;
        }
        PUT(&notes, "]");
        record.payload = NO_SLICE;
        record.parts = (struct slice){(const char *)parts, content.count * sizeof *parts};
    }
    if (notes.len > 0) record.notes = JOIN(arena, "{", buffer_slice(&notes), "}");
    return record;
}

struct record context_user_record(struct arena *arena, struct content content)
{
    return parts_record(arena, RECORD_USER_MESSAGE, buffer_in(arena), content);
}

struct record context_result_record(struct arena *arena, struct slice answers, bool failed,
                                    struct content content)
{
    struct buffer notes = buffer_in(arena);
    PUT(&notes, json_inside(answers));
    if (failed) PUT(&notes, notes.len > 0 ? "," : "", "\"failed\":true");
    return parts_record(arena, RECORD_RESULT_MESSAGE, notes, content);
}

struct slice context_answers(struct arena *arena, struct slice id, struct slice kind, size_t index)
{
    struct buffer answers = buffer_in(arena);
    PUT(&answers, "{\"id\":\"", id, "\"");
    if (kind.len > 0) PUT(&answers, ",\"kind\":\"", kind, "\"");
    if (index > 0) PUT(&answers, ",\"index\":", index);
    PUT(&answers, "}");
    return buffer_slice(&answers);
}

struct record context_reply_record(struct arena *arena, const struct provider *provider,
                                   struct slice stored, struct reply_notes known)
{
    struct buffer notes = buffer_in(arena);
    PUT(&notes, "{\"provider\":\"", provider->name, "\"");
    if (known.bound_to != 0) PUT(&notes, ",\"bound\":", known.bound_to);
    if (known.tokens != 0) PUT(&notes, ",\"tokens\":", known.tokens);
    if (known.counted_input != 0) {
        PUT(&notes, ",\"input\":", known.counted_input, ",\"prefix\":", known.counted_prefix);
    }
    PUT(&notes, "}");
    return (struct record){
        .kind = RECORD_REPLY_MESSAGE, .notes = buffer_slice(&notes), .payload = stored};
}

struct record context_record_of(struct arena *arena, const struct context *context,
                                const struct message *message)
{
    struct content content = {(struct part *)message->parts, message->part_count};
    if (message->role == ROLE_USER) return context_user_record(arena, content);
    if (message->role == ROLE_REPLY) {
        return context_reply_record(arena, context->provider, message->stored,
                                    (struct reply_notes){0});
    }
    struct slice answers =
        context_answers(arena, message->call_id, message->call_kind, message->call_index);
    return context_result_record(arena, answers, message->failed, content);
}

struct record context_withdrawal(struct arena *arena, uint64_t inputs, bool results)
{
    return (struct record){
        .kind = RECORD_WITHDRAWN,
        .notes = JOIN(arena, "{\"inputs\":", inputs, ",\"results\":", results, "}"),
    };
}
