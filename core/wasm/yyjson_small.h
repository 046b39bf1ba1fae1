/* Put ahead of yyjson.c. It has a second reader that is only faster on indented JSON, which cairn
 * rarely sees, and that takes 5 KB. This sends its one call to the first reader, which takes white
 * space too. The call begins with `hdr` and the definition with `u8`, which tells them apart. */
#define read_root_pretty(first, ...) PRETTY_##first, __VA_ARGS__)
#define PRETTY_hdr read_root_minify(hdr
#define PRETTY_u8 read_root_unused(u8
