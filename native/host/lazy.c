#include "host/lazy.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_CANNOT_LOAD = 127 };

void *lazy_function(struct lazy_library *library, const char *name)
{
    if (library->handle == NULL) {
        void *handle = dlopen(library->name, RTLD_LAZY);
        if (handle != NULL && library->loaded != NULL) library->loaded(handle);
        library->handle = handle;
    }
    void *function = library->handle != NULL ? dlsym(library->handle, name) : NULL;
    if (function != NULL) return function;
    fprintf(stderr, "cairn: %s\n", dlerror());
    _exit(EXIT_CANNOT_LOAD);
}
