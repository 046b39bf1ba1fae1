#include "extension.h"

#include "cairn.h"

static void escape(struct heap *heap, const char *message)
{
    (void)message;
    longjmp(CONTAINER_OF(heap, struct guarded_heap, heap)->escape, 1);
}

PyObject *with_heap(struct guarded_heap *guarded,
                    PyObject *(*work)(struct arena *arena, void *context), void *context)
{
    guarded->heap.escape = escape;
    if (setjmp(guarded->escape) != 0) return PyErr_NoMemory();
    struct arena arena = {.heap = &guarded->heap};
    PyObject *result = work(&arena, context);
    arena_free(&arena);
    return result;
}

PyObject *with_arena(PyObject *(*work)(struct arena *arena, void *context), void *context)
{
    struct guarded_heap guarded = {0};
    PyObject *result = with_heap(&guarded, work, context);
    heap_free_all(&guarded.heap);
    return result;
}

PyObject *raise_text(PyObject *type, struct slice message)
{
    PyObject *text = PyUnicode_DecodeUTF8(message.ptr, (Py_ssize_t)message.len, "replace");
    if (text != NULL) PyErr_SetObject(type, text);
    Py_XDECREF(text);
    return NULL;
}

void free_object(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

bool append_item(PyObject *list, PyObject *item)
{
    bool is_appended = item != NULL && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return is_appended;
}

static int add_members(PyObject *module)
{
    PyType_Spec *specs[] = {&core_spec, &executor_spec, &database_files_spec};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        PyObject *type = PyType_FromSpec(specs[i]);
        int status = type != NULL ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
        Py_XDECREF(type);
        if (status != 0) return -1;
    }
    return PyModule_AddStringConstant(module, "VERSION", CAIRN_VERSION);
}

static PyMethodDef functions[] = {{"choose_routes", choose_routes, METH_O}, {0}};
static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)add_members}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cairn_agent._core", .m_methods = functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void)
{
    return PyModuleDef_Init(&definition);
}
