/* members.h: writing and reading a record by a table of its members. Only this folder uses it.
 *
 * Each kind of record has a struct, a writer and a reader. The writer gives a record without its
 * `session` and `request_id`. The reader takes any bytes, and a member that is absent or of another
 * type reads as zero. What either returns points into `arena` or into its argument. Text is not
 * escaped unless a comment says so. Members are written in the order of the table, which is part of
 * the stored format. */
#ifndef CAIRN_JOURNAL_RECORDS_MEMBERS_H
#define CAIRN_JOURNAL_RECORDS_MEMBERS_H

#include "journal/record.h"

enum member_type { MEMBER_TEXT, MEMBER_NUMBER, MEMBER_FLAG };
enum member_place { IN_FIELDS, IN_NOTES, IN_PAYLOAD };

enum member_trait {
    ALWAYS = 0,
    IF_SET = 1,  /* It is left out if it is empty, zero or false. */
    AS_JSON = 2, /* Its slice is a minified JSON value, and not text. */
};

struct member {
    const char *key;
    uint8_t offset;
    uint8_t type;
    uint8_t place;
    uint8_t traits;
};

/* clang-format off */
#define MEMBER(place, key, type, member, traits)                                     \
    {key, offsetof(struct type, member),                                             \
     _Generic(((struct type *)0)->member,                                            \
              struct slice: MEMBER_TEXT, uint64_t: MEMBER_NUMBER, bool: MEMBER_FLAG), \
     place, traits}
/* clang-format on */

#define FIELD(type, member, traits) MEMBER(IN_FIELDS, #member, type, member, traits)
#define NOTE(type, member, traits) MEMBER(IN_NOTES, #member, type, member, traits)
#define PAYLOAD(type, member) MEMBER(IN_PAYLOAD, NULL, type, member, ALWAYS)

/* Two arguments: a table and its length. */
#define MEMBERS(table) table, COUNT_OF(table)

struct record members_write(struct arena *arena, enum record_kind kind, const void *from,
                            const struct member *members, size_t count);

/* Sets each member that the table lists. */
void members_read(struct arena *arena, const struct record *record, void *to,
                  const struct member *members, size_t count);

/* The index of `name` among `names`, or `otherwise`. */
size_t members_choice(struct slice name, const char *const *names, size_t count, size_t otherwise);

#endif
