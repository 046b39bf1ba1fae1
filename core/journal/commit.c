#include "journal/commit.h"

#include "base/word.h"
#include "journal/index.h"
#include "journal/overview.h"

/* Shorter payloads are no longer than a reference to them. */
enum { SHORTEST_REFERENCE = 24 };

/* A shorter value is not worth a digest and a read of its own. */
enum { BLOB_BYTES = 64 << 10, REMEMBERED_DIGESTS = 256 };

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
    if (!slice_starts_with(line, "+")) return read_payload(line, text, &out->payload);
    out->pieces = slice_from(line, 1);
    return payload_length(out->pieces) > 0;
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

bool draft_read(const struct draft *draft, struct commit *out, size_t rows)
{
    if (!commit_read(out, draft->scratch, draft->position, rows, buffer_slice(&draft->text)))
        return false;
    out->last_context = draft_last_context(draft);
    out->last_row = draft->last_row;
    const struct slice *payload = (const void *)draft->payloads.ptr;
    for (size_t i = 0; i < out->record_count; i++) {
        if (out->records[i].pieces.len == 0) continue;
        out->records[i].payload = *payload++;
        out->records[i].parts = *payload++;
    }
    return true;
}

void draft_init(struct draft *draft, uint64_t value_limit, struct arena *scratch)
{
    *draft =
        (struct draft){.value_limit = value_limit, .scratch = scratch, .kept.heap = scratch->heap};
    draft->text = draft->index = draft->digests = buffer_on_heap(scratch->heap);
}

void draft_free(struct draft *draft)
{
    buffer_free(&draft->text);
    buffer_free(&draft->index);
    buffer_free(&draft->digests);
    arena_free(&draft->kept);
}

void draft_clear(struct draft *draft)
{
    buffer_clear(&draft->text);
    buffer_clear(&draft->index);
    arena_free(&draft->kept);
    draft->payloads = draft->blobs = buffer_in(&draft->kept);
    if (draft->landed > REMEMBERED_DIGESTS * DIGEST_LENGTH) draft->landed = 0;
    draft->digests.len = draft->landed;
    draft->record_count = 0;
}

void draft_begin(struct draft *draft, uint64_t scope_id, uint64_t position, uint64_t previous,
                 uint64_t gap, uint64_t time)
{
    draft_clear(draft);
    draft->scope_id = scope_id;
    draft->position = position;
    draft->previous = previous;
    draft->time = time;
    draft->next_seq = position + gap;
    draft->synced = draft->has_context = draft->marked_use = draft->marks_use = false;
    draft->last_payload = draft->last_reply = (struct extent){0};
    PUT(&draft->text, time, " ", gap, "\n");
}

/* Returns the digest of the blob. */
static struct slice add_blob(struct draft *draft, struct slice bytes)
{
    char *digest = arena_alloc(&draft->kept, DIGEST_LENGTH);
    digest_of(bytes, digest);
    struct payload_piece blob = {{digest, DIGEST_LENGTH}, bytes};
    for (size_t at = 0; at < draft->digests.len; at += DIGEST_LENGTH) {
        if (memcmp(draft->digests.ptr + at, digest, DIGEST_LENGTH) == 0) return blob.digest;
    }
    PUT(&draft->digests, blob.digest);
    buffer_put_bytes(&draft->blobs, (const char *)&blob, sizeof blob);
    blob_put_use(&draft->index, draft->scope_id, blob.digest);
    return blob.digest;
}

/* A tool's message follows its result, and comparing is quicker than cutting and digesting. */
static struct payload_piece last_blob(const struct draft *draft)
{
    const struct payload_piece *blobs = (const void *)draft->blobs.ptr;
    size_t count = draft->blobs.len / sizeof *blobs;
    return count > 0 ? blobs[count - 1] : (struct payload_piece){0};
}

static void put_pieces(struct draft *draft, struct slice bytes, size_t large)
{
    while (bytes.len > 0) {
        struct payload_piece piece = last_blob(draft);
        if (slice_equals(piece.bytes, bytes)) {
            bytes = NO_SLICE;
        } else {
            piece = (struct payload_piece){.bytes = payload_cut(&bytes, large)};
            if (piece.bytes.len >= large) piece.digest = add_blob(draft, piece.bytes);
        }
        payload_put_piece(&draft->text, piece);
        PUT(&draft->text, "\t");
    }
}

static void put_large(struct draft *draft, const struct record *record, size_t large)
{
    struct slice kept[] = {arena_keep(&draft->kept, record->payload),
                           JOIN(&draft->kept, record->parts)};
    buffer_put_bytes(&draft->payloads, (const char *)kept, sizeof kept);
    PUT(&draft->text, "+", record->pieces);
    if (record->pieces.len == 0) put_pieces(draft, kept[0], large);
    struct slice *parts = (void *)kept[1].ptr;
    for (size_t i = 0; i < record->parts.len / sizeof *parts; i++) {
        if (i > 0) put_pieces(draft, slice_of(BETWEEN_PARTS), large);
        parts[i] = arena_keep(&draft->kept, parts[i]);
        put_pieces(draft, parts[i], large);
    }
    /* A record that was read from the same database names the blobs that it named there. */
    struct payload_piece piece;
    for (struct slice rest = record->pieces; payload_take_piece(&rest, &piece);) {
        if (piece.digest.len > 0) blob_put_use(&draft->index, draft->scope_id, piece.digest);
    }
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

static void put_small(struct draft *draft, enum record_kind kind, struct slice payload)
{
    struct buffer *text = &draft->text;
    struct extent *placed = &draft->last_payload;
    if (find_within(draft, *placed, payload, placed) ||
        find_within(draft, draft->last_reply, payload, placed)) {
        PUT(text, "@", placed->offset, ",", placed->len);
    } else {
        *placed = (struct extent){text->len + 1, payload.len};
        PUT(text, "=", payload);
    }
    if (kind == RECORD_REPLY_MESSAGE) draft->last_reply = *placed;
}

static void put_payload(struct draft *draft, const struct record *record)
{
    const struct slice *parts = (const void *)record->parts.ptr;
    size_t count = record->parts.len / sizeof *parts;
    size_t len = record->payload.len;
    for (size_t i = 0; i < count; i++) len += parts[i].len;
    size_t large = (size_t)MIN_OF(BLOB_BYTES, draft->value_limit / 2);
    if (record->pieces.len > 0 || len >= large) {
        put_large(draft, record, large);
        return;
    }
    struct buffer joined = buffer_in(draft->scratch);
    for (size_t i = 0; i < count; i++) PUT(&joined, i > 0 ? BETWEEN_PARTS : "", parts[i]);
    if (len > 0)
        put_small(draft, record->kind, count > 0 ? buffer_slice(&joined) : record->payload);
}

void draft_add(struct draft *draft, const struct record *record)
{
    put_kind(&draft->text, record);
    PUT(&draft->text, "\t", record->session, "\t", record->request_id, "\t", record->fields, "\t",
        record->notes, "\t");
    put_payload(draft, record);
    PUT(&draft->text, "\n");

    index_record(draft, record);
    if (draft->has_overview) overview_record(draft, record);
    draft->record_count++;
    draft->next_seq += record_takes_seq(record);
    draft->synced |= record_is(record->kind, IS_SYNCED);
    draft->has_context |= (record_marks(record) & IS_CONTEXT) != 0;
}
