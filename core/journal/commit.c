#include "journal/commit.h"

#include "base/word.h"
#include "journal/index.h"

/* Shorter payloads are no longer than a reference to them. */
enum { SHORTEST_REFERENCE = 24 };

static bool read_payload(struct slice column, struct slice text, struct slice *out)
{
    *out = slice_from(column, 1);
    if (column.len == 0 || column.ptr[0] == '=') return true;

    uint64_t offset = 0;
    uint64_t len = 0;
    struct slice rest = *out;
    if (column.ptr[0] != '@' || !slice_to_number(slice_split(&rest, ','), &offset) ||
        !slice_to_number(rest, &len) || offset + len > (uint64_t)(column.ptr - text.ptr)) {
        return false;
    }
    *out = (struct slice){text.ptr + offset, (size_t)len};
    return true;
}

static const struct {
    char letter;
    uint8_t trait;
} marks[] = {{'e', IS_EVENT}, {'c', IS_CONTEXT}, {'s', MAY_SKIP}};

static void put_kind(struct buffer *out, const struct record *record)
{
    PUT(out, record_stored_name(record), " ");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        buffer_put_bytes(out, &marks[i].letter, (record_marks(record) & marks[i].trait) != 0);
}

/* A kind that this release knows needs no marks. Any other that lacks them is damage. */
static bool read_kind(struct slice column, struct record *out)
{
    struct slice letters = column;
    struct slice name = slice_split(&letters, ' ');
    unsigned traits = 0;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (letters.len == 0 || letters.ptr[0] != marks[i].letter) continue;
        traits |= marks[i].trait;
        letters = slice_from(letters, 1);
    }
    record_set_kind(out, name, traits);
    return letters.len == 0 && (out->kind != RECORD_UNKNOWN || name.len < column.len);
}

static bool read_record(struct slice line, struct slice text, struct record *out)
{
    if (!read_kind(slice_split(&line, '\t'), out)) return false;
    out->session = slice_split(&line, '\t');
    out->request_id = slice_split(&line, '\t');
    out->fields = slice_split(&line, '\t');
    out->notes = slice_split(&line, '\t');
    return read_payload(line, text, &out->payload);
}

bool commit_read(struct commit *out, struct arena *arena, uint64_t position, size_t rows,
                 struct slice text)
{
    struct slice rest = text;
    struct slice header = slice_split(&rest, '\n');
    uint64_t time = 0;
    uint64_t gap = 0;
    if (!slice_to_number(slice_split(&header, ' '), &time) || !slice_to_number(header, &gap) ||
        rest.len == 0 || text.ptr[text.len - 1] != '\n') {
        return false;
    }

    *out = (struct commit){.position = position, .text = text};
    uint64_t seq = position + gap;
    for (size_t capacity = 0; rest.len > 0;) {
        if (out->record_count == capacity) {
            capacity = MAX_OF(capacity * 2, 8);
            struct record *grown = arena_alloc(arena, capacity * sizeof *grown);
            if (out->records != NULL)
                memcpy(grown, out->records, out->record_count * sizeof *grown);
            out->records = grown;
        }
        struct record *record = &out->records[out->record_count++];
        *record = (struct record){.position = position, .seq = seq, .time = time};
        if (!read_record(slice_split(&rest, '\n'), text, record)) return false;
        seq += record_takes_seq(record);
    }
    out->next_position = MAX_OF(seq, position + rows); /* C1 */
    return out->next_position < POSITION_END;
}

void draft_init(struct draft *draft, struct arena *scratch)
{
    *draft = (struct draft){
        .scratch = scratch,
        .text = buffer_on_heap(scratch->heap),
        .index = buffer_on_heap(scratch->heap),
    };
}

void draft_free(struct draft *draft)
{
    buffer_free(&draft->text);
    buffer_free(&draft->index);
}

void draft_begin(struct draft *draft, uint64_t scope_id, uint64_t position, uint64_t previous, uint64_t gap,
                 uint64_t time)
{
    buffer_clear(&draft->text);
    buffer_clear(&draft->index);
    *draft = (struct draft){
        .scratch = draft->scratch,
        .scope_id = scope_id,
        .position = position,
        .previous = previous,
        .time = time,
        .next_seq = position + gap,
        .text = draft->text,
        .index = draft->index,
    };
    PUT(&draft->text, time, " ", gap, "\n");
}

/* Gives up rather than take more than linear time: a miss only costs space. */
static bool find_within(const struct draft *draft, struct extent where, struct slice wanted,
                        struct extent *found)
{
    if (wanted.len < SHORTEST_REFERENCE || wanted.len > where.len) return false;
    const char *at = draft->text.ptr + where.offset;
    const char *last = at + (where.len - wanted.len);
    for (size_t compared = 0; at <= last && compared / 4 < where.len; at++) {
        at = memchr(at, wanted.ptr[0], (size_t)(last - at) + 1);
        if (at == NULL) break;
        size_t same = common_prefix(at, wanted.ptr, wanted.len);
        if (same == wanted.len) {
            *found = (struct extent){(size_t)(at - draft->text.ptr), same};
            return true;
        }
        compared += same;
    }
    return false;
}

static void put_payload(struct draft *draft, const struct record *record)
{
    struct buffer *text = &draft->text;
    struct extent *placed = &draft->last_payload;
    if (find_within(draft, *placed, record->payload, placed) ||
        find_within(draft, draft->last_reply, record->payload, placed)) {
        PUT(text, "@", placed->offset, ",", placed->len);
    } else {
        *placed = (struct extent){text->len + 1, record->payload.len};
        PUT(text, "=", record->payload);
    }
    if (record->kind == RECORD_REPLY_MESSAGE) draft->last_reply = *placed;
}

void draft_add(struct draft *draft, const struct record *record)
{
    put_kind(&draft->text, record);
    PUT(&draft->text, "\t", record->session, "\t", record->request_id,
        "\t", record->fields, "\t", record->notes, "\t");
    if (record->payload.len > 0) put_payload(draft, record);
    PUT(&draft->text, "\n");

    index_record(draft, record);
    draft->record_count++;
    draft->next_seq += record_takes_seq(record);
    draft->synced |= record_is(record->kind, IS_SYNCED);
    draft->has_context |= (record_marks(record) & IS_CONTEXT) != 0;
}
