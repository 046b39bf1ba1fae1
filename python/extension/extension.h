/* extension.h: `cairn_agent._core`, on Python's stable ABI. cairn_agent/_core.pyi has its types. */
#ifndef CAIRN_PYTHON_EXTENSION_H
#define CAIRN_PYTHON_EXTENSION_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <setjmp.h>

#include "base/json.h"

extern PyType_Spec core_spec;
extern PyType_Spec executor_spec;
extern PyType_Spec database_files_spec;

PyObject *choose_routes(PyObject *module, PyObject *settings);

/* Runs `work` with an arena that lasts for the call. If that runs out, it raises MemoryError. */
PyObject *with_arena(PyObject *(*work)(struct arena *arena, void *context), void *context);

/* Start one as all zero, and end it with heap_free_all. */
struct guarded_heap {
    struct heap heap;
    jmp_buf escape;
};

/* The same on a heap that outlasts the call. */
PyObject *with_heap(struct guarded_heap *guarded,
                    PyObject *(*work)(struct arena *arena, void *context), void *context);

/* Raises `type`, and gives NULL. */
PyObject *raise_text(PyObject *type, struct slice message);

/* Ends the `tp_dealloc` of each type. */
void free_object(PyObject *self);

/* Appends `item`, which it takes over. False if either ran out of memory. */
bool append_item(PyObject *list, PyObject *item);

#endif
