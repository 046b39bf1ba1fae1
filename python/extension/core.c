/* Core: one instance. What it says in its callbacks waits in a list for `poll` (B2 of cairn.h). */
#include "extension.h"

#include "cairn.h"
#include "host/system.h"

struct core {
    PyObject base;
    cairn *instance;
    PyObject *outputs;
    bool has_lost_output;
};

static PyObject *join(const struct slice *parts, size_t count)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++) length += parts[i].len;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)length);
    if (bytes == NULL) return NULL;
    char *end = PyBytes_AsString(bytes);
    for (size_t i = 0; i < count; end += parts[i++].len) {
        if (parts[i].len > 0) memcpy(end, parts[i].ptr, parts[i].len);
    }
    return bytes;
}

static void keep(struct core *core, const char *kind, uint32_t id, struct slice json,
                 struct slice body)
{
    /* The core would wait for ever for what was lost, so nothing after it counts. */
    if (core->has_lost_output) return;
    bool has_spans = slice_starts_with(json, "{\"op\":\"http_start\",\"spans\":true");
    PyObject *whole =
        has_spans ? join((const void *)body.ptr, body.len / sizeof body) : join(&body, 1);
    PyObject *output = Py_BuildValue("sINN", kind, id, join(&json, 1), whole);
    core->has_lost_output = !append_item(core->outputs, output);
    if (core->has_lost_output) PyErr_Clear();
}

static void dispatch(void *core, uint32_t id, const char *request, size_t length, const char *body,
                     size_t body_length)
{
    keep(core, "request", id, (struct slice){request, length}, (struct slice){body, body_length});
}

static void cancel(void *core, uint32_t id)
{
    keep(core, "cancel", id, NO_SLICE, NO_SLICE);
}

static void reply(void *core, uint32_t id, const char *json, size_t length)
{
    keep(core, "reply", id, (struct slice){json, length}, NO_SLICE);
}

static void panicked(void *core, const char *message, size_t length)
{
    keep(core, "panic", 0, (struct slice){message, length}, NO_SLICE);
}

static PyObject *core_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    struct core *core = (struct core *)PyType_GenericNew(type, args, keywords);
    if (core == NULL) return NULL;
    core->outputs = PyList_New(0);
    core->instance =
        cairn_new(&(cairn_host){core, dispatch, cancel, core_clock, core_random, reply, panicked});
    if (core->outputs != NULL && core->instance != NULL) return &core->base;
    Py_DECREF(core);
    return PyErr_NoMemory();
}

static void core_free(PyObject *self)
{
    struct core *core = (struct core *)self;
    if (core->instance != NULL) cairn_free(core->instance);
    Py_XDECREF(core->outputs);
    free_object(self);
}

static PyObject *enter(PyObject *self, PyObject *args,
                       void (*entry)(cairn *, uint32_t, const char *, size_t))
{
    unsigned id = 0;
    const char *bytes = NULL;
    Py_ssize_t length = 0;
    if (!PyArg_ParseTuple(args, "Iy#", &id, &bytes, &length)) return NULL;
    entry(((struct core *)self)->instance, id, bytes, (size_t)length);
    return Py_NewRef(Py_None);
}

static PyObject *core_command(PyObject *self, PyObject *args)
{
    return enter(self, args, cairn_command);
}

static PyObject *core_complete(PyObject *self, PyObject *args)
{
    return enter(self, args, cairn_complete);
}

static PyObject *core_complete_bytes(PyObject *self, PyObject *args)
{
    return enter(self, args, cairn_complete_bytes);
}

static PyObject *core_poll(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct core *core = (struct core *)self;
    PyObject *next = PyList_New(0);
    if (next == NULL) return NULL;
    cairn_poll(core->instance);
    if (core->has_lost_output) {
        core->has_lost_output = false;
        keep(core, "panic", 0, slice_of("out of memory"), NO_SLICE);
        core->has_lost_output = true;
    }
    PyObject *outputs = core->outputs;
    core->outputs = next;
    return outputs;
}

static PyMethodDef methods[] = {
    {"command", core_command, METH_VARARGS},
    {"complete", core_complete, METH_VARARGS},
    {"complete_bytes", core_complete_bytes, METH_VARARGS},
    {"poll", core_poll, METH_NOARGS},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)core_new},
    {Py_tp_dealloc, (void *)core_free},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec core_spec = {"cairn_agent._core.Core", sizeof(struct core), 0, Py_TPFLAGS_DEFAULT,
                         slots};
