/* fields.h: checking the members of a JSON object that came from outside.
 *
 * Readers go on after a fault and answer with nothing, so a caller reads every field and then looks
 * at `error` once. A null member counts as absent. */
#ifndef CAIRN_BASE_FIELDS_H
#define CAIRN_BASE_FIELDS_H

#include "base/json.h"

struct fields {
    struct arena *arena;
    yyjson_val *object;
    struct slice owner;  /* What errors call the object. Empty if its sender needs no telling. */
    struct slice error;  /* The first fault, or empty. */
    const char *subject; /* While it is set, what errors say in place of a key. */
};

/* Refuses anything but an object with keys among the space-separated `known`. */
struct fields fields_open(struct arena *arena, yyjson_val *object, struct slice owner,
                          const char *known);

/* Records "<owner>: `<key>` <complaint>". */
void fields_refuse(struct fields *fields, const char *key, struct slice complaint);

/* Takes over the fault of a nested object. */
void fields_merge(struct fields *fields, const struct fields *nested);

/* NULL if absent. */
yyjson_val *fields_value(const struct fields *fields, const char *key);

/* Refuses the object if it lacks `key`. */
void fields_require(struct fields *fields, const char *key);

struct slice fields_text(struct fields *fields, const char *key);

/* Text of 1 to `longest` bytes, or nothing if absent. */
struct slice fields_name(struct fields *fields, const char *key, size_t longest);

/* The same for text that tells things apart. A repair could make two of them one, so it refuses
 * one that needed any. */
struct slice fields_id(struct fields *fields, const char *key, size_t longest);

uint64_t fields_number(struct fields *fields, const char *key, uint64_t least, uint64_t absent);
bool fields_flag(struct fields *fields, const char *key, bool absent);

/* The place of the text among the space-separated `choices`, from 1; 0 if absent. */
unsigned fields_choice(struct fields *fields, const char *key, const char *choices);

/* An object that nests no more than `depth` deep, or NULL. */
yyjson_val *fields_object(struct fields *fields, const char *key, size_t depth);

#endif
