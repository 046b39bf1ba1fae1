#include "journal/portable.h"

#include "base/fields.h"
#include "store/store.h"

enum { MOST_NESTING = 1024, KIND_BYTES = 64, KEY_BYTES = 20, REQUEST_ID_BYTES = 256 };

/* How a payload appears in a line. */
enum shape { AS_VALUE, AS_TEXT, AS_TEXTS };

static const struct {
    const char *before, *after;
} brackets[] = {{"", ""}, {"\"", "\""}, {"[\"", "\"]"}};

static const struct {
    const char *field;
    enum record_trait trait;
} marks[] = {{"event", IS_EVENT}, {"context", IS_CONTEXT}, {"skippable", MAY_SKIP}};

static enum shape shape_of(enum record_kind kind)
{
    if (kind == RECORD_USER_MESSAGE || kind == RECORD_RESULT_MESSAGE) return AS_TEXTS;
    return record_is(kind, HAS_TEXT) ? AS_TEXT : AS_VALUE;
}

void portable_put_header(struct buffer *out)
{
    PUT(out, "{\"cairn\":\"session\",\"format\":", FORMAT_VERSION, "}\n");
}

void portable_put_end(struct buffer *out)
{
    PUT(out, "{\"end\":true}\n");
}

static void put_members_among(struct buffer *out, yyjson_val *object, const char *names)
{
    JSON_EACH_MEMBER (key, object) {
        if (!slice_is_among(json_string(key), names)) continue;
        buffer_comma(out);
        PUT(out, key, ":", json_member(key));
    }
}

/* What travels of the notes of a record that shows its origin. A turn's context and its other
 * settings may be private, or could make the importer act for a stranger. The importer may give a
 * `context` in its place. */
static struct slice portable_notes(struct arena *arena, yyjson_val *notes, bool is_import,
                                   struct slice context)
{
    struct buffer settings = buffer_in(arena);
    put_members_among(&settings, json_get(notes, "settings"), "tool_choice temperature tools");
    struct buffer kept = buffer_in(arena);
    if (is_import) PUT(&kept, "\"imported\":true");
    put_members_among(&kept, notes, "carries_on output");
    put_members_among(&kept, notes, "was_begun");
    if (json_get(notes, "context") != NULL || json_get_true(notes, "had_context")) {
        buffer_comma(&kept);
        PUT(&kept, "\"had_context\":true", context.len > 0 ? ",\"context\":" : "", context);
    }
    if (settings.len > 0) {
        buffer_comma(&kept);
        PUT(&kept, "\"settings\":{", buffer_slice(&settings), "}");
    }
    return kept.len > 0 ? JOIN(arena, "{", buffer_slice(&kept), "}") : NO_SLICE;
}

void portable_put_commit(struct buffer *out, struct arena *scratch, const struct commit *commit)
{
    PUT(out, "{\"seq\":", commit->records[0].seq, ",\"time\":", commit->records[0].time,
        ",\"records\":[");
    for (size_t i = 0; i < commit->record_count; i++) {
        const struct record *record = &commit->records[i];
        enum shape shape = shape_of(record->kind);
        buffer_comma(out);
        PUT(out, "{\"kind\":\"", record_stored_name(record), "\"");
        for (size_t j = 0; j < COUNT_OF(marks); j++) {
            if (record_marks(record) & marks[j].trait) PUT(out, ",\"", marks[j].field, "\":true");
        }
        if (record->session.len > 0) PUT(out, ",\"session\":\"", record->session, "\"");
        if (record->request_id.len > 0) PUT(out, ",\"request_id\":\"", record->request_id, "\"");
        if (record->fields.len > 0) PUT(out, ",\"fields\":", record->fields);
        struct slice notes = record->notes;
        if (record_shows_origin(record->kind))
            notes = portable_notes(scratch, json_parse(scratch, notes), false, NO_SLICE);
        if (notes.len > 0) PUT(out, ",\"notes\":", notes);
        /* Instructions stay behind, and may be made of a context. */
        if (record->payload.len > 0 && record->kind != RECORD_INSTRUCTED &&
            record->kind != RECORD_REQUEST_SETTINGS) {
            PUT(out, ",\"payload\":", brackets[shape].before, record->payload,
                brackets[shape].after);
        }
        PUT(out, "}");
    }
    PUT(out, "]}\n");
}

struct slice portable_check_header(struct arena *arena, yyjson_val *line)
{
    uint64_t format = json_get_number(line, "format");
    if (!slice_is(json_get_string(line, "cairn"), "session") || format == 0) {
        return slice_of("this is not a session exported by cairn");
    }
    if (format <= FORMAT_VERSION) return NO_SLICE;
    return JOIN(arena, "the session has format ", format,
                ", and this release of cairn reads format ", FORMAT_VERSION,
                ": upgrade cairn to import it");
}

bool portable_is_end(yyjson_val *line)
{
    return json_get_true(line, "end");
}

static bool has_shape(yyjson_val *payload, enum record_kind kind)
{
    enum shape shape = shape_of(kind);
    if (shape == AS_VALUE) return kind != RECORD_REPLY_MESSAGE || yyjson_is_ctn(payload);
    if (shape == AS_TEXT) return yyjson_is_str(payload);
    JSON_EACH (item, payload) {
        if (!yyjson_is_str(item)) return false;
    }
    return yyjson_arr_size(payload) > 0;
}

static struct slice read_payload(struct fields *fields, enum record_kind kind, yyjson_val *notes)
{
    yyjson_val *payload = json_get(fields->object, "payload");
    enum shape shape = shape_of(kind);
    bool needed = kind == RECORD_CALL || kind == RECORD_STEER_QUEUED || shape == AS_TEXTS;
    if (payload == NULL && !needed) return NO_SLICE;

    size_t parts = MAX_OF(yyjson_arr_size(json_get(notes, "types")), 1);
    if (payload == NULL || !has_shape(payload, kind) ||
        (shape == AS_TEXTS && yyjson_arr_size(payload) != parts) ||
        !json_nests_within(fields->arena, payload, MOST_NESTING)) {
        fields_refuse(fields, "payload", slice_of("does not suit its record"));
        return NO_SLICE;
    }
    struct slice json = JOIN(fields->arena, payload);
    size_t before = strlen(brackets[shape].before);
    return (struct slice){json.ptr + before, json.len - before - strlen(brackets[shape].after)};
}

static struct slice read_session(struct fields *fields)
{
    struct slice key = fields_name(fields, "session", KEY_BYTES);
    uint64_t number = 0;
    if (key.len > 0 && ((key.ptr[0] != 's' && !session_is_agent(key)) ||
                        !slice_to_number(slice_from(key, 1), &number) || number >= POSITION_END)) {
        fields_refuse(fields, "session", slice_of("is not a session's key"));
    }
    return key;
}

/* A completed turn's message is spliced into the `ok` that its fields end with, and a tool that
 * sorts keys may have moved that. */
static struct slice end_with_ok(struct fields *fields, yyjson_val *members)
{
    yyjson_val *ok = json_get(members, "ok");
    if (yyjson_obj_size(ok) == 0) fields_refuse(fields, "fields", slice_of("must have `ok`"));
    struct buffer out = buffer_in(fields->arena);
    PUT(&out, "{");
    JSON_EACH_MEMBER (key, members) {
        if (!slice_is(json_string(key), "ok")) PUT(&out, key, ":", json_member(key), ",");
    }
    PUT(&out, "\"ok\":", ok, "}");
    return buffer_slice(&out);
}

static void read_kind(struct fields *fields, struct record *out)
{
    unsigned traits = 0;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        traits |= fields_flag(fields, marks[i].field, false) ? marks[i].trait : 0;
    struct slice name = fields_text(fields, "kind");
    record_set_kind(out, name, traits);
    if (out->kind != RECORD_UNKNOWN) return;
    bool is_word = name.len > 0 && name.len <= KIND_BYTES;
    for (size_t i = 0; i < name.len; i++)
        is_word &= name.ptr[i] >= '.' && name.ptr[i] <= 'z' && name.ptr[i] != '\\';
    if (!is_word || !(traits & MAY_SKIP)) {
        fields_refuse(fields, "kind",
                      slice_of("is not a kind of record that this release knows: if a later one "
                               "wrote it, upgrade cairn to import it"));
    }
}

static void read_record(struct fields *fields, struct record *out, struct slice context)
{
    struct arena *arena = fields->arena;
    read_kind(fields, out);
    if (fields->error.len > 0) return;
    yyjson_val *members = fields_object(fields, "fields", MOST_NESTING);
    yyjson_val *notes = fields_object(fields, "notes", MOST_NESTING);
    out->session = read_session(fields);
    out->request_id = JOIN(arena, escaped(fields_name(fields, "request_id", REQUEST_ID_BYTES)));
    out->fields = members != NULL ? JOIN(arena, members) : NO_SLICE;
    out->notes = notes != NULL ? JOIN(arena, notes) : NO_SLICE;
    if (record_shows_origin(out->kind)) out->notes = portable_notes(arena, notes, true, context);
    out->payload = read_payload(fields, out->kind, notes);

    if (record_is(out->kind, IS_EVENT)) fields_require(fields, "request_id");
    bool is_result = out->kind == RECORD_RESULT || out->kind == RECORD_AGENT_RESULT;
    if (is_result && slice_is(json_get_string(members, "status"), "completed")) {
        out->fields = end_with_ok(fields, members);
    }
}

struct slice portable_read_commit(struct commit *out, struct arena *arena, yyjson_val *line,
                                  struct slice context)
{
    struct fields fields = fields_open(arena, line, slice_of("a commit"), "seq time records");
    uint64_t seq = fields_number(&fields, "seq", FIRST_POSITION, 0);
    uint64_t time = fields_number(&fields, "time", 0, 0);
    yyjson_val *records = fields_value(&fields, "records");
    if (yyjson_arr_size(records) == 0)
        fields_refuse(&fields, "records", slice_of("must list some"));
    if (seq >= POSITION_END / 2) fields_refuse(&fields, "seq", slice_of("is too large"));

    *out = (struct commit){.records = ARENA_ARRAY(arena, struct record, yyjson_arr_size(records))};
    JSON_EACH (json, records) {
        struct record *record = &out->records[out->record_count++];
        struct fields members =
            fields_open(arena, json, slice_of("a record"),
                        "kind event context skippable session request_id fields notes payload");
        *record = (struct record){.seq = seq, .time = time};
        read_record(&members, record, context);
        fields_merge(&fields, &members);
        seq += record_takes_seq(record);
    }
    return fields.error;
}
