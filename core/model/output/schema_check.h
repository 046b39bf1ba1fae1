/* schema_check.h: whether a turn's `output` is a JSON Schema that can be checked in full.
 *
 * A keyword that was skipped would let a wrong answer pass, so an unknown one is refused. */
#ifndef CAIRN_MODEL_OUTPUT_SCHEMA_CHECK_H
#define CAIRN_MODEL_OUTPUT_SCHEMA_CHECK_H

#include "base/json.h"

/* Where and how it is not, or nothing. The caller bounds how deeply `schema` nests. */
struct slice output_schema_fault(struct arena *scratch, yyjson_val *schema);

#endif
