/* Put ahead of yyjson.c. Its reader for indented JSON is rarely used, and if it were inlined V8
 * would optimise it together with the reader for minified JSON. */
static __attribute__((noinline)) struct yyjson_doc *read_root_pretty();
