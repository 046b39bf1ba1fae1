#include "tools/notes.h"

#include "tools/seen.h"

#define PART_OF_FILE "read's note that it is only a part of a file. Use edit or bash"
#define PART_OF_OUTPUT "a note that bytes of an output were omitted. Redirect the output in bash"

static const struct note {
    const char *words;
    bool follows_number;
    const char *meaning;
} notes[] = {
    {MORE_LINES_NOTE, false, PART_OF_FILE},
    {CUT_LINE_NOTE, false, PART_OF_FILE},
    {NOT_UTF8_NOTE, false, "read's note that a file is not UTF-8. Use edit or bash"},
    {OMITTED_NOTE, true, PART_OF_OUTPUT},
    /* The core writes these two, in a long result and in what a script printed. */
    {" bytes omitted ...]", true, PART_OF_OUTPUT},
    {" bytes left out]", true, PART_OF_OUTPUT},
};

static size_t count(struct slice text, const char *words, bool follows_number)
{
    size_t found = 0;
    size_t length = strlen(words);
    for (const char *at; text.len > 0 && (at = memmem(text.ptr, text.len, words, length)) != NULL;
         text = slice_from(text, (size_t)(at - text.ptr) + length)) {
        found += !follows_number || (at > text.ptr && is_digit(at[-1]));
    }
    return found;
}

struct slice notes_find_added(struct slice before, struct slice after)
{
    for (const struct note *note = notes; note < notes + COUNT_OF(notes); note++) {
        /* A file that already has the words is one about them, such as a log. */
        if (count(after, note->words, note->follows_number) > 0 &&
            count(before, note->words, note->follows_number) == 0) {
            return slice_of(note->meaning);
        }
    }
    return before.len == 0 && slice_starts_with(after, EMPTY_NOTE)
               ? slice_of("read's note that a file is empty. Leave it out")
               : NO_SLICE;
}

struct slice notes_find_added_redaction(const struct tool_call *call, struct slice before,
                                        struct slice after)
{
    if (count(after, REDACTED, false) <= count(before, REDACTED, false) || !seen_redaction(call))
        return NO_SLICE;
    return slice_of(REDACTED ", which this session was shown in place of a key. Use edit on the "
                             "text around the key, or cp or sed in bash");
}
