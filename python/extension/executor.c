/* Executor: Code Mode's local executor. Its answers wait in a list for `poll`. */
#include "extension.h"

#include <unistd.h>

#include "sandbox/local_executor.h"

struct executor {
    PyObject base;
    struct guarded_heap memory;
    struct local_executor *local; /* NULL once it is closed. */
    int wake_descriptor;
    PyObject *answers;
    bool is_polling;
    bool has_lost_answer;
};

/* The arguments of one method. */
struct call {
    struct executor *executor;
    unsigned id;
    struct slice bytes;
};

/* It runs on the sandbox's threads too. A descriptor that is full will wake its reader anyway. */
static void wake(void *executor)
{
    ssize_t written = write(((struct executor *)executor)->wake_descriptor, "", 1);
    (void)written;
}

static void keep(void *context, uint32_t id, struct slice json)
{
    struct executor *executor = context;
    if (executor->has_lost_answer) return;
    if (!executor->is_polling && PyList_Size(executor->answers) == 0) wake(executor);
    executor->has_lost_answer =
        !append_item(executor->answers, Py_BuildValue("Iy#", id, json.ptr, (Py_ssize_t)json.len));
}

static PyObject *executor_close(PyObject *self, PyObject *unused)
{
    (void)unused;
    struct executor *executor = (struct executor *)self;
    local_executor_close(executor->local);
    executor->local = NULL;
    heap_free_all(&executor->memory.heap);
    return Py_NewRef(Py_None);
}

/* One that ran out of memory closes, since the core would wait for ever for what was lost. */
static PyObject *perform(PyObject *(*work)(struct arena *arena, void *context), struct call call)
{
    struct executor *executor = call.executor;
    PyObject *result = with_heap(&executor->memory, work, &call);
    if (result != NULL && !executor->has_lost_answer) return result;
    Py_XDECREF(result);
    Py_DECREF(executor_close(&executor->base, NULL));
    return PyErr_NoMemory();
}

static PyObject *perform_if_open(PyObject *(*work)(struct arena *arena, void *context),
                                 struct call call)
{
    if (call.executor->local != NULL) return perform(work, call);
    return raise_text(PyExc_ValueError, slice_of("the executor is closed"));
}

static PyObject *open_local(struct arena *arena, void *context)
{
    struct executor *executor = ((struct call *)context)->executor;
    executor->local =
        local_executor_open(arena->heap, (struct local_executor_hooks){wake, keep, executor});
    return Py_NewRef(&executor->base);
}

static PyObject *executor_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    int descriptor = -1;
    if (!PyArg_ParseTuple(args, "i", &descriptor)) return NULL;
    struct executor *executor = (struct executor *)PyType_GenericNew(type, args, keywords);
    if (executor == NULL) return NULL;
    executor->wake_descriptor = descriptor;
    executor->answers = PyList_New(0);
    PyObject *self =
        executor->answers != NULL ? perform(open_local, (struct call){executor}) : NULL;
    Py_DECREF(executor);
    return self;
}

static void executor_free(PyObject *self)
{
    Py_DECREF(executor_close(self, NULL));
    Py_XDECREF(((struct executor *)self)->answers);
    free_object(self);
}

static PyObject *start_request(struct arena *arena, void *context)
{
    struct call *call = context;
    local_executor_request(call->executor->local, call->id, json_parse(arena, call->bytes));
    return Py_NewRef(Py_None);
}

static PyObject *executor_request(PyObject *self, PyObject *args)
{
    struct call call = {(struct executor *)self};
    Py_ssize_t length = 0;
    if (!PyArg_ParseTuple(args, "Iy#", &call.id, &call.bytes.ptr, &length)) return NULL;
    call.bytes.len = (size_t)length;
    return perform_if_open(start_request, call);
}

static PyObject *executor_cancel(PyObject *self, PyObject *args)
{
    struct executor *executor = (struct executor *)self;
    unsigned id = 0;
    if (!PyArg_ParseTuple(args, "I", &id)) return NULL;
    if (executor->local != NULL) local_executor_cancel(executor->local, id);
    return Py_NewRef(Py_None);
}

static PyObject *release_scope(struct arena *arena, void *context)
{
    (void)arena;
    struct call *call = context;
    if (call->executor->local != NULL) local_executor_release(call->executor->local, call->bytes);
    return Py_NewRef(Py_None);
}

static PyObject *executor_release(PyObject *self, PyObject *args)
{
    struct call call = {(struct executor *)self};
    Py_ssize_t length = 0;
    if (!PyArg_ParseTuple(args, "s#", &call.bytes.ptr, &length)) return NULL;
    call.bytes.len = (size_t)length;
    return perform(release_scope, call);
}

static PyObject *take_answers(struct arena *arena, void *context)
{
    (void)arena;
    struct executor *executor = ((struct call *)context)->executor;
    executor->is_polling = true;
    if (executor->local != NULL) local_executor_deliver(executor->local);
    executor->is_polling = false;
    PyObject *next = executor->has_lost_answer ? NULL : PyList_New(0);
    if (next == NULL) return NULL;
    PyObject *answers = executor->answers;
    executor->answers = next;
    return answers;
}

static PyObject *executor_poll(PyObject *self, PyObject *unused)
{
    (void)unused;
    return perform(take_answers, (struct call){(struct executor *)self});
}

static PyMethodDef methods[] = {
    {"request", executor_request, METH_VARARGS}, {"cancel", executor_cancel, METH_VARARGS},
    {"release", executor_release, METH_VARARGS}, {"poll", executor_poll, METH_NOARGS},
    {"close", executor_close, METH_NOARGS},      {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)executor_new},
    {Py_tp_dealloc, (void *)executor_free},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec executor_spec = {"cairn_agent._core.Executor", sizeof(struct executor), 0,
                             Py_TPFLAGS_DEFAULT, slots};
