#include "host/lazy.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_CANNOT_LOAD = 127 };

const char *lazy_load(struct lazy_library *library)
{
    if (library->handle != NULL) return NULL;
    void *handle = dlopen(library->name, RTLD_LAZY);
    if (handle == NULL) return dlerror();
    if (library->newest != NULL && dlsym(handle, library->newest) == NULL) return dlerror();
    if (library->loaded != NULL) library->loaded(handle);
    library->handle = handle;
    return NULL;
}

void *lazy_function(struct lazy_library *library, const char *name)
{
    const char *error = lazy_load(library);
    void *function = error == NULL ? dlsym(library->handle, name) : NULL;
    if (function != NULL) return function;
    fprintf(stderr, "cairn: %s\n", error != NULL ? error : dlerror());
    _exit(EXIT_CANNOT_LOAD);
}
