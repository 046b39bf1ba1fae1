#include "tools/refused_write.h"

#include <unistd.h>

#include "tools/confinement.h"

/* Each is a list of phrases, without a first letter whose case varies. */
#define SURE_SIGNS "ead-only file system|evice or resource busy|EROFS:|EBUSY:"
#define SIGNS_IN_A_FAILURE                                                                  \
    "EROFS|ermission denied|peration not permitted|cross-device link|new privileges|sudo:|" \
    "nable to create|annot create|mkdir"

static bool has_any(struct slice output, const char *phrases)
{
    for (struct slice rest = slice_of(phrases); rest.len > 0;) {
        struct slice phrase = slice_split(&rest, '|');
        if (output.len > 0 && memmem(output.ptr, output.len, phrase.ptr, phrase.len) != NULL)
            return true;
    }
    return false;
}

bool refused_write_misled_git(struct slice output)
{
    for (struct slice rest = has_any(output, SURE_SIGNS) ? output : NO_SLICE; rest.len > 0;) {
        struct slice line = slice_split(&rest, '\n');
        if ((slice_starts_with(line, "error: unable to ") ||
             slice_starts_with(line, "warning: unable to ") ||
             slice_starts_with(line, "error: could not write config")) &&
            has_any(line, SURE_SIGNS))
            return true;
    }
    return false;
}

struct slice refused_write_note(const struct workspace *workspace, struct arena *scratch,
                                struct slice output, bool has_failed)
{
    if (!has_any(output, has_failed ? SURE_SIGNS "|" SIGNS_IN_A_FAILURE : SURE_SIGNS))
        return NO_SLICE;
    struct buffer note = buffer_in(scratch);
    PUT(&note, "[This command was confined. It could write only to ", workspace->root);
    for (struct path *each = workspace->confinement->granted; each != NULL; each = each->next) {
        if (access(each->text, F_OK) == 0) PUT(&note, ", ", each->text);
    }
    PUT(&note,
        ", temporary folders and package caches, and not to cairn's files or git's hooks and "
        "config. If the task needs more, " UNCONFINED_TOOL " asks a person.]\n");
    if (refused_write_misled_git(output)) {
        PUT(&note, "[Git did only a part of its work. A file that it could not update now looks "
                   "changed: do not commit that file.]\n");
    }
    return buffer_slice(&note);
}
