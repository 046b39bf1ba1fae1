#include "journal/event.h"

static void put_payload(struct buffer *out, const struct record *record, const char *field)
{
    const char *quote = record_is(record->kind, HAS_TEXT) ? "\"" : "";
    PUT(out, ",\"", field, "\":", quote, lent(record->payload), quote);
}

void event_put_members(struct buffer *out, const struct record *record)
{
    if (session_is_agent(record->session)) PUT(out, ",\"agent\":\"", record->session, "\"");
    struct slice members = json_inside(record->fields);
    if (members.len > 0) PUT(out, ",", members);

    const char *field = record_payload_field(record->kind);
    if (record->kind == RECORD_RESULT || record->kind == RECORD_AGENT_RESULT) {
        /* The message belongs inside `ok`, which a completed turn's fields end with. */
        if (!slice_starts_with(members, "\"status\":\"completed\"")) return;
        out->len--;
        put_payload(out, record, field);
        PUT(out, "}");
    } else if (field != NULL && (record->payload.len > 0 || record_is(record->kind, HAS_TEXT))) {
        put_payload(out, record, field);
    }
}

/* Returns its size. */
static size_t put_event(struct buffer *out, const struct record *record)
{
    size_t start = out->len;
    PUT(out, "{\"type\":\"", record_name(record->kind), "\"");
    if (record_is(record->kind, IS_LIFECYCLE)) {
        PUT(out, ",\"request_id\":\"", record->request_id, "\"");
    }
    event_put_members(out, record);
    PUT(out, "}");
    return out->len - start;
}

/* Appends the event with as much of its payload as is never lent. Returns the size of the whole. */
static size_t put_abridged(struct buffer *out, const struct record *record)
{
    struct record abridged = *record;
    abridged.payload.len = MIN_OF(record->payload.len, SHORTEST_LOAN - 1);
    return put_event(out, &abridged) + record->payload.len - abridged.payload.len;
}

size_t event_put(struct buffer *out, const struct record *record, uint64_t value_limit)
{
    PUT(out, "{\"seq\":", record->seq, ",\"request_id\":\"", record->request_id,
        "\",\"created_at\":", record->time, ",\"event\":");
    size_t start = out->len;
    size_t size = put_abridged(out, record);

    /* Readers wait for the result, so it is never omitted. An imported one may be too large. */
    if (size > value_limit && record->kind != RECORD_RESULT) {
        out->len = start;
        PUT(out, "{\"type\":\"omitted\",\"request_id\":\"", record->request_id,
            "\",\"event_type\":\"", record_name(record->kind), "\",\"bytes\":", size, "}");
        size = out->len - start;
    } else if (size > out->len - start) {
        out->len = start;
        put_event(out, record);
    }
    PUT(out, "}");
    return size;
}

size_t event_size_past(struct arena *scratch, const struct record *record, uint64_t limit)
{
    enum { MOST_ENVELOPE_BYTES = 200 };
    size_t most = record->request_id.len + record->fields.len + record->payload.len;
    if (most + MOST_ENVELOPE_BYTES <= limit) return 0;
    struct buffer event = buffer_in(scratch);
    size_t size = put_abridged(&event, record);
    return size > limit ? size : 0;
}

void event_publish(const struct store *store, struct slice scope, const struct commit *commit)
{
    struct bridge *bridge = store->bridge;
    struct buffer request = buffer_in(&bridge->scratch);
    struct buffer events = buffer_on_heap(&bridge->heap);
    PUT(&request, "{\"op\":\"events\",\"scope\":", quoted(scope), ",\"bytes\":[");
    buffer_reserve(&events, commit->text.len + commit->record_count * 160);
    if (bridge->takes_all_spans) buffer_take_loans(&events, &bridge->scratch);
    PUT(&events, "[");

    for (size_t i = 0; i < commit->record_count; i++) {
        if (!record_is(commit->records[i].kind, IS_EVENT)) continue;
        buffer_comma(&events);
        buffer_comma(&request);
        PUT(&request, event_put(&events, &commit->records[i], store->value_limit));
    }
    if (events.len > 1) {
        PUT(&events, "]");
        bool as_spans = buffer_has_loans(&events);
        PUT(&request, as_spans ? "],\"spans\":true}" : "]}");
        bridge_notify(bridge, buffer_slice(&request),
                      as_spans ? buffer_spans(&events) : buffer_slice(&events));
    }
    buffer_free(&events);
}
