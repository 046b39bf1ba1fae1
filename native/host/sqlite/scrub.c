#include "host/sqlite/scrub.h"

enum {
    BATCH_PAGES = 1024,
    LARGEST_PAGE = 65536,
    FIRST_TRUNK_AT = 32, /* In the file's header. */
    /* Below twice this, no overflow page begins with a byte that a b-tree page begins with. */
    MOST_PAGES = 1 << 24,
};

enum page_use { IN_USE, FREE_TRUNK, FREE_LEAF };

struct scrub {
    sqlite3 *sqlite;
    sqlite3_stmt *read;
    sqlite3_stmt *write;
    int code; /* The first failure, after which nothing is done. */
    uint32_t page_count;
    uint32_t page_size;
    int64_t version; /* Of the database, when `uses` was filled. */
    uint8_t *uses;   /* An `enum page_use` for each page number. */
    uint8_t page[LARGEST_PAGE];
};

static bool require(struct scrub *scrub, bool holds, int code)
{
    if (!holds && scrub->code == SQLITE_OK) scrub->code = code;
    return scrub->code == SQLITE_OK;
}

/* Gives the first cell, if there is one. */
static int64_t run(struct scrub *scrub, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (scrub->code == SQLITE_OK)
        scrub->code = sqlite3_prepare_v2(scrub->sqlite, sql, -1, &statement, NULL);
    if (statement == NULL) return 0;
    int64_t cell = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    scrub->code = sqlite3_finalize(statement);
    return cell;
}

/* False past the end, where another's VACUUM may have moved it. */
static bool read_page(struct scrub *scrub, uint32_t number)
{
    if (scrub->code != SQLITE_OK) return false;
    sqlite3_bind_int64(scrub->read, 1, number);
    bool is_found = sqlite3_step(scrub->read) == SQLITE_ROW;
    scrub->page_size = is_found ? sqlite3_column_bytes(scrub->read, 0) : 0;
    if (is_found) memcpy(scrub->page, sqlite3_column_blob(scrub->read, 0), scrub->page_size);
    scrub->code = sqlite3_reset(scrub->read);
    return is_found;
}

static void write_page(struct scrub *scrub, uint32_t number)
{
    sqlite3_bind_int64(scrub->write, 1, number);
    sqlite3_bind_blob(scrub->write, 2, scrub->page, (int)scrub->page_size, SQLITE_STATIC);
    sqlite3_step(scrub->write);
    scrub->code = sqlite3_reset(scrub->write);
}

static uint32_t number_at(struct scrub *scrub, uint32_t at, uint32_t bytes)
{
    uint32_t number = 0;
    if (!require(scrub, at + bytes <= scrub->page_size, SQLITE_CORRUPT)) return 0;
    while (bytes-- > 0) number = number << 8 | scrub->page[at++];
    return number;
}

static void note_use(struct scrub *scrub, uint32_t number, enum page_use use)
{
    if (number <= scrub->page_count) scrub->uses[number] = use;
}

static void read_freelist(struct scrub *scrub)
{
    int64_t version = run(scrub, "PRAGMA data_version");
    if (version == scrub->version) return;
    scrub->version = version;
    memset(scrub->uses, IN_USE, scrub->page_count + 1);
    int64_t left = run(scrub, "PRAGMA freelist_count");
    uint32_t trunk = read_page(scrub, 1) ? number_at(scrub, FIRST_TRUNK_AT, 4) : 0;
    for (; left > 0 && read_page(scrub, trunk); trunk = number_at(scrub, 0, 4)) {
        uint32_t leaves = number_at(scrub, 4, 4);
        note_use(scrub, trunk, FREE_TRUNK);
        for (uint32_t i = 0; i < leaves && scrub->code == SQLITE_OK; i++)
            note_use(scrub, number_at(scrub, 8 + 4 * i, 4), FREE_LEAF);
        left -= 1 + (int64_t)leaves;
    }
    require(scrub, left == 0 && trunk == 0, SQLITE_CORRUPT);
}

/* Whether there was anything to zero. */
static bool zero(struct scrub *scrub, uint32_t from, uint32_t to)
{
    if (!require(scrub, from <= to && to <= scrub->page_size, SQLITE_CORRUPT)) return false;
    uint8_t bits = 0;
    for (const uint8_t *at = scrub->page + from; at < scrub->page + to; at++) bits |= *at;
    memset(scrub->page + from, 0, to - from);
    return bits != 0;
}

static bool clean_page(struct scrub *scrub, enum page_use use)
{
    if (use == FREE_LEAF) return zero(scrub, 0, scrub->page_size);
    if (use == FREE_TRUNK) return zero(scrub, 8 + 4 * number_at(scrub, 4, 4), scrub->page_size);
    uint8_t type = scrub->page[0];
    uint32_t header = type == 2 || type == 5 ? 12 : type == 10 || type == 13 ? 8 : 0;
    if (header == 0) return false; /* An overflow page, or the schema's first. */

    uint32_t end = number_at(scrub, 5, 2) != 0 ? number_at(scrub, 5, 2) : LARGEST_PAGE;
    bool changed = zero(scrub, header + 2 * number_at(scrub, 3, 2), end);
    for (uint32_t block = number_at(scrub, 1, 2);
         block != 0 && require(scrub, block >= end, SQLITE_CORRUPT);
         block = number_at(scrub, block, 2)) {
        end = block + number_at(scrub, block + 2, 2);
        changed |= zero(scrub, block + 4, end);
    }
    return changed;
}

/* Without `writes` it takes no lock, and only finds the first page with leftovers. Gives that
 * page's number, or else `end`. */
static uint32_t clean_batch(struct scrub *scrub, uint32_t number, uint32_t end, bool writes)
{
    run(scrub, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    read_freelist(scrub);
    for (; number < end && read_page(scrub, number); number++) {
        if (!clean_page(scrub, scrub->uses[number]) || scrub->code != SQLITE_OK) continue;
        if (!writes) break;
        write_page(scrub, number);
    }
    run(scrub, "COMMIT");
    return number;
}

int scrub_unused_space(sqlite3 *sqlite, struct heap *heap)
{
    struct scrub *scrub = HEAP_NEW(heap, struct scrub);
    scrub->sqlite = sqlite;
    scrub->version = -1;
    scrub->page_count = run(scrub, "PRAGMA page_count");
    scrub->uses = heap_alloc(heap, (size_t)scrub->page_count + 1);
    sqlite3_prepare_v2(sqlite, "SELECT data FROM sqlite_dbpage WHERE pgno = ?", -1, &scrub->read,
                       NULL);
    sqlite3_prepare_v2(sqlite, "UPDATE sqlite_dbpage SET data = ?2 WHERE pgno = ?1", -1,
                       &scrub->write, NULL);
    require(scrub, scrub->read != NULL && scrub->write != NULL, SQLITE_ERROR);
    /* In these, a page's first byte does not tell what it is. */
    if (scrub->page_count >= MOST_PAGES || run(scrub, "PRAGMA auto_vacuum") != 0) {
        run(scrub, "VACUUM");
        scrub->page_count = 0;
    }
    for (uint32_t first = 1; first <= scrub->page_count; first += BATCH_PAGES) {
        uint32_t end = MIN_OF(first + BATCH_PAGES, scrub->page_count + 1);
        uint32_t found = clean_batch(scrub, first, end, false);
        if (found < end) clean_batch(scrub, found, end, true);
    }
    int code = scrub->code;
    sqlite3_finalize(scrub->read);
    sqlite3_finalize(scrub->write);
    heap_free(heap, scrub->uses);
    heap_free(heap, scrub);
    return code;
}
