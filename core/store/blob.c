#include "store/blob.h"

#include "base/checksum.h"
#include "base/digest.h"
#include "store/row.h"
#include "store/sql.h"

enum { PAGE_ROWS = 4 };

static uint64_t checksum_at(struct slice digest, size_t start, struct slice body)
{
    return checksum_of(digest, body) ^ start;
}

void blob_put_store(struct buffer *out, uint64_t value_limit, struct slice digest,
                    struct slice bytes)
{
    PUT_SQL(out, SQL_DELETE_BLOB, digest); /* BL2 */
    for (size_t start = 0; start < bytes.len;) {
        struct slice body = row_body(slice_from(bytes, start), value_limit - DIGEST_LENGTH);
        PUT_SQL(out, SQL_ADD_BLOB_ROW, digest, start, checksum_at(digest, start, body), lent(body));
        start += body.len;
    }
}

void blob_put_use(struct buffer *out, uint64_t scope_id, struct slice digest)
{
    PUT_SQL(out, SQL_USE_BLOB, scope_id, digest);
}

void blob_put_read(struct buffer *out, const struct blob_reader *reader)
{
    PUT_SQL(out, SQL_READ_BLOB, reader->digest, reader->digest, reader->filled, PAGE_ROWS);
}

/* A host with another `value_limit` may have cut it anew since the last page, so rows may overlap
 * what has been read. */
bool blob_take_page(struct blob_reader *reader, struct table page)
{
    size_t before = reader->filled;
    for (const struct row *row = page.rows; page.count > 0; page.count--, row++) {
        size_t start = as_size(sql_number(row, 0));
        struct slice body = row->cells[2];
        if (start > reader->filled || body.len == 0 || body.len > reader->len - start ||
            sql_number(row, 1) != checksum_at(reader->digest, start, body)) {
            return false;
        }
        memcpy(reader->bytes + start, body.ptr, body.len);
        reader->filled = start + body.len;
    }
    return reader->filled > before;
}
