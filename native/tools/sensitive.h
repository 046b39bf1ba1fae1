/* sensitive.h: the files that usually hold secrets, which no provider gets unasked. */
#ifndef CAIRN_TOOLS_SENSITIVE_H
#define CAIRN_TOOLS_SENSITIVE_H

#include "tools/file.h"

/* Goes by the name that was given, by the file that it leads to, and by a private key in it. */
bool file_is_sensitive(const struct workspace *workspace, const struct file *file,
                       struct arena *scratch);

/* For a file on another machine, whose name is all that is known. */
bool name_is_sensitive(struct slice name, struct arena *scratch);

#endif
