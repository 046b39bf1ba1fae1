/* schema.h: a tool's JSON Schema in a form that every provider takes.
 *
 * Providers want a plain object at the root, and the current draft's arrays. The result admits all
 * that the original does, and what it can no longer enforce goes into its description. Whoever runs
 * the tool still checks the input against the original. */
#ifndef CAIRN_MODEL_CONFIG_SCHEMA_H
#define CAIRN_MODEL_CONFIG_SCHEMA_H

#include "base/json.h"

/* Whether its `type` allows an object. */
bool schema_admits_objects(yyjson_val *schema);

/* Whether its `type` names this one. */
bool schema_has_type(yyjson_val *schema, const char *name);

/* The name of a value's type. No number is called an integer. */
const char *schema_type_of(yyjson_val *value);

/* Whether its `required` has `name`. */
bool schema_requires(yyjson_val *schema, yyjson_val *name);

/* The target of a reference within the schema, or NULL. */
yyjson_val *schema_resolve(yyjson_val *root, struct slice reference);

/* Minified. A schema that needs no change keeps its bytes. */
struct slice schema_for_providers(struct arena *arena, yyjson_val *schema);

#endif
