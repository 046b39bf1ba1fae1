/* blob.h: large values, each stored once under its digest, whichever scopes name it.
 *
 * BL1. A scope that names a blob has a row in `cairn_blob_uses`, from the same transaction on. The
 *      removal of the last such row deletes the blob.
 * BL2. A blob is cut between characters into rows, each with a checksum. Storing it again replaces
 *      them, so a new use never inherits old damage. */
#ifndef CAIRN_STORE_BLOB_H
#define CAIRN_STORE_BLOB_H

#include "base/buffer.h"

struct table;

/* `bytes` are lent to `out`. */
void blob_put_store(struct buffer *out, uint64_t value_limit, struct slice digest,
                    struct slice bytes);

/* The transaction fails if there is no such blob. */
void blob_put_use(struct buffer *out, uint64_t scope_id, struct slice digest);

/* A blob being read, a page at a time, into `bytes`. */
struct blob_reader {
    struct slice digest;
    char *bytes;
    size_t len;
    size_t filled;
};

void blob_put_read(struct buffer *out, const struct blob_reader *reader);

/* False if the blob is damaged or missing. */
bool blob_take_page(struct blob_reader *reader, struct table page);

#endif
