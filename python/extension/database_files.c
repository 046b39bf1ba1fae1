/* DatabaseFiles: the files and locks of a SQLite database, as the native host keeps them. */
#include "extension.h"

#include <unistd.h>

#include "host/sqlite/lock_file.h"
#include "host/sqlite/wal_files.h"

struct database_files {
    PyObject base;
    struct wal_files files;
    struct lock_file lock;
    pid_t process;
};

/* The argument of a call that needs an arena. */
struct naming {
    struct database_files *self;
    const char *name;
};

static struct wal_files *files_of(PyObject *self)
{
    return &((struct database_files *)self)->files;
}

static PyObject *none_unless(const char *problem)
{
    return problem == NULL ? Py_NewRef(Py_None) : raise_text(PyExc_OSError, slice_of(problem));
}

static PyObject *find_files(struct arena *arena, void *context)
{
    struct naming *naming = context;
    const char *problem = wal_files_find(&naming->self->files, arena, naming->name);
    return problem == NULL ? Py_NewRef(&naming->self->base) : none_unless(problem);
}

static PyObject *files_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *path = NULL;
    if (!PyArg_ParseTuple(args, "O&", PyUnicode_FSConverter, &path)) return NULL;
    PyObject *self = PyType_GenericNew(type, args, keywords);
    PyObject *result = NULL;
    if (self != NULL) {
        ((struct database_files *)self)->process = getpid();
        wal_files_init(files_of(self), "");
        result = with_arena(
            find_files, &(struct naming){(struct database_files *)self, PyBytes_AsString(path)});
    }
    Py_XDECREF(self);
    Py_DECREF(path);
    return result;
}

static void files_free(PyObject *self)
{
    struct database_files *own = (struct database_files *)self;
    /* A forked child frees its copy as it exits, and the lock is still its parent's. */
    if (own->process == getpid()) lock_file_release(&own->lock);
    wal_files_close(&own->files);
    free_object(self);
}

static PyObject *path(PyObject *self, PyObject *unused)
{
    (void)unused;
    return PyUnicode_DecodeFSDefault(files_of(self)->paths[WAL_DATABASE]);
}

static PyObject *hold(PyObject *self, PyObject *unused)
{
    (void)unused;
    return none_unless(wal_files_hold(files_of(self)));
}

static PyObject *inspect(PyObject *self, PyObject *unused)
{
    (void)unused;
    static const char *const names[] = {[WAL_IN_PLACE] = "in_place",
                                        [WAL_RECONNECT] = "reconnect",
                                        [WAL_CHECKPOINT] = "checkpoint",
                                        [WAL_RESCUE] = "rescue"};
    return PyUnicode_FromString(names[wal_files_inspect(files_of(self))]);
}

static PyObject *is_same_database(PyObject *self, PyObject *unused)
{
    (void)unused;
    return PyBool_FromLong(wal_file_is_in_place(files_of(self), WAL_DATABASE));
}

static PyObject *find_read_only(PyObject *self, PyObject *unused)
{
    (void)unused;
    char found[WAL_PATH_BYTES];
    return wal_files_find_read_only(files_of(self), found) ? PyUnicode_DecodeFSDefault(found)
                                                           : Py_NewRef(Py_None);
}

static PyObject *version(PyObject *self, PyObject *unused)
{
    (void)unused;
    return PyLong_FromUnsignedLongLong(wal_version(files_of(self)));
}

static PyObject *log_pages(PyObject *self, PyObject *unused)
{
    (void)unused;
    return PyLong_FromUnsignedLong(wal_frames(files_of(self)));
}

static PyObject *unlock_files(PyObject *self, PyObject *unused)
{
    (void)unused;
    wal_files_unlock(files_of(self));
    return Py_NewRef(Py_None);
}

static PyObject *close_files(PyObject *self, PyObject *unused)
{
    (void)unused;
    wal_files_close(files_of(self));
    return Py_NewRef(Py_None);
}

static PyObject *take_lock(struct arena *arena, void *context)
{
    struct naming *naming = context;
    struct lock_file *lock = &naming->self->lock;
    errno = lock_file_take(lock, arena, naming->self->files.paths[WAL_DATABASE],
                           slice_of(naming->name));
    if (errno == 0 || errno == EAGAIN) return PyBool_FromLong(errno == 0);
    return PyErr_SetFromErrnoWithFilename(PyExc_OSError, lock->path);
}

static PyObject *lock(PyObject *self, PyObject *args)
{
    struct naming naming = {(struct database_files *)self};
    return PyArg_ParseTuple(args, "s", &naming.name) ? with_arena(take_lock, &naming) : NULL;
}

static PyObject *unlock(PyObject *self, PyObject *unused)
{
    (void)unused;
    lock_file_release(&((struct database_files *)self)->lock);
    return Py_NewRef(Py_None);
}

static PyObject *is_locked(PyObject *self, PyObject *args)
{
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "s", &name)) return NULL;
    return PyBool_FromLong(lock_file_is_held(files_of(self)->paths[WAL_DATABASE], slice_of(name)));
}

static PyMethodDef methods[] = {
    {"path", path, METH_NOARGS},
    {"hold", hold, METH_NOARGS},
    {"inspect", inspect, METH_NOARGS},
    {"is_same_database", is_same_database, METH_NOARGS},
    {"find_read_only", find_read_only, METH_NOARGS},
    {"version", version, METH_NOARGS},
    {"log_pages", log_pages, METH_NOARGS},
    {"unlock_files", unlock_files, METH_NOARGS},
    {"close_files", close_files, METH_NOARGS},
    {"lock", lock, METH_VARARGS},
    {"unlock", unlock, METH_NOARGS},
    {"is_locked", is_locked, METH_VARARGS},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)files_new},
    {Py_tp_dealloc, (void *)files_free},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec database_files_spec = {"cairn_agent._core.DatabaseFiles", sizeof(struct database_files),
                                   0, Py_TPFLAGS_DEFAULT, slots};
