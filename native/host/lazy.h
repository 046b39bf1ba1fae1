/* lazy.h: libraries that are loaded when they are first called.
 *
 * Debian's libcurl brings thirty others, and loading them takes longer than all else that
 * `cairn sessions` does. A turn loads them on a thread instead, while it makes its first commits.
 */
#ifndef CAIRN_HOST_LAZY_H
#define CAIRN_HOST_LAZY_H

struct lazy_library {
    const char *name;
    void (*loaded)(void *handle); /* Optional. Runs before any function of the library. */
    const char *newest;           /* Optional. If this function is there, all are. */
    void *_Atomic handle;
};

/* Returns why it cannot be loaded, or NULL. It may be tried again. */
const char *lazy_load(struct lazy_library *library);

/* Ends the process if the library or the function is missing, as the system's loader would. So
 * libcairn calls lazy_load first. */
void *lazy_function(struct lazy_library *library, const char *name);

/* With `#define f LAZY(library, f)`, calls of `f` read as usual and keep their types. */
#define LAZY(library, function) ((__typeof__(&(function)))lazy_function(&(library), #function))

#endif
