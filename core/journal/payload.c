#include "journal/payload.h"

#include "base/shared.h"
#include "base/text.h"

enum { MOST_BYTES = 1 << 30 };

struct slice payload_cut(struct slice *rest, size_t large)
{
    size_t start = 0;
    size_t end = 0;
    while ((end = text_find_quote(*rest, start)) - start < large && end < rest->len)
        start = end + 1;
    /* A long string that does not come first is the piece after this one. */
    struct slice piece = {rest->ptr, start > 0 && end - start >= large ? start : end};
    *rest = slice_from(*rest, piece.len);
    return piece;
}

void payload_put_piece(struct buffer *out, struct payload_piece piece)
{
    if (piece.digest.len > 0) {
        PUT(out, "#", piece.digest, ",", piece.bytes.len);
    } else {
        PUT(out, "=", piece.bytes);
    }
}

bool payload_take_piece(struct slice *pieces, struct payload_piece *out)
{
    struct slice piece = slice_split(pieces, '\t');
    struct slice rest = slice_from(piece, 1);
    *out = (struct payload_piece){.bytes = rest};
    if (rest.len == 0 || piece.ptr[0] != '#') return rest.len > 0 && piece.ptr[0] == '=';

    uint64_t len = 0;
    out->digest = slice_split(&rest, ',');
    slice_to_number(rest, &len);
    out->bytes = (struct slice){NULL, (size_t)len};
    return out->digest.len == DIGEST_LENGTH && len > 0 && len < MOST_BYTES;
}

size_t payload_length(struct slice pieces)
{
    size_t len = 0;
    for (struct payload_piece piece; pieces.len > 0; len += piece.bytes.len) {
        if (!payload_take_piece(&pieces, &piece) || len > MOST_BYTES) return 0;
    }
    return len;
}

struct slice payload_begin(struct payload_reader *reader, struct arena *arena, struct slice pieces)
{
    size_t len = payload_length(pieces);
    *reader = (struct payload_reader){pieces, .blob.bytes = shared_alloc(arena, len)};
    return (struct slice){reader->blob.bytes, len};
}

bool payload_needs_page(struct payload_reader *reader)
{
    struct blob_reader *blob = &reader->blob;
    struct payload_piece piece;
    while (blob->filled == blob->len && payload_take_piece(&reader->pieces, &piece)) {
        *blob = (struct blob_reader){piece.digest, blob->bytes + blob->len, piece.bytes.len};
        if (piece.digest.len > 0) break;
        memcpy(blob->bytes, piece.bytes.ptr, blob->len);
        blob->filled = blob->len;
    }
    return blob->filled < blob->len;
}
