#include "sandbox/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <uv.h>

#include "base/list.h"
#include "sandbox/instances.h"

enum {
    STACK_BYTES = 16 << 20, /* Twice what mk/wasm2c.mk asks for. */
    FEWEST_THREADS = 4,
    MOST_GROWTH = 4, /* W4 */
    STALL_MS = 100,
    STALL_LOOK_MS = 10,
};

#define NO_MEMORY "the sandbox is out of memory"

/* `lock` guards all of this, and all of each worker but its `instances`. */
struct worker_pool {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    void (*wake)(void *context); /* NULL once it is closed. The last thread then frees it. */
    void *context;
    struct list workers;
    struct list ready;     /* Workers with tasks, that wait for a thread. */
    struct list with_mail; /* Workers with messages, or a failure. */
    struct parcel *in_delivery;
    uint64_t stalls_at; /* In nanoseconds, unless a task ends first. */
    size_t usual_threads;
    size_t threads;
    size_t idle_threads;
};

struct worker {
    struct worker_pool *pool;
    struct worker_listener *listener; /* NULL once it is stopped. Its thread then frees it. */
    struct list_node in_workers;
    struct list_node in_ready;
    struct list_node in_with_mail;
    struct parcels tasks;
    struct parcels messages;
    const char *failure;
    bool is_running;
    struct instances instances;
};

static void free_worker(struct worker *worker)
{
    instances_free(&worker->instances);
    parcels_free(&worker->tasks);
    parcels_free(&worker->messages);
    free(worker);
}

static void unlock_or_free(struct worker_pool *pool)
{
    bool is_unused = pool->wake == NULL && pool->threads == 0;
    pthread_mutex_unlock(&pool->lock);
    if (!is_unused) return;
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->posted);
    free(pool->in_delivery);
    free(pool);
}

static void announce_mail(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    bool is_first = pool->with_mail.count == 0;
    list_append(&pool->with_mail, &worker->in_with_mail);
    if (is_first) pool->wake(pool->context);
}

static void fail(struct worker *worker, const char *cause)
{
    worker->failure = cause;
    list_remove(&worker->in_ready);
    announce_mail(worker);
}

static void add_thread(struct worker_pool *pool);

/* Beyond the usual threads, one stands by for a stall. */
static void grow(struct worker_pool *pool)
{
    bool has_room = pool->threads < pool->usual_threads ||
                    (pool->idle_threads == 0 && pool->threads < pool->usual_threads * MOST_GROWTH);
    if (pool->idle_threads < pool->ready.count && has_room) add_thread(pool);
}

/* Of the first worker that is ready. The lock is held before and after, but not meanwhile. */
static void do_task(struct worker_pool *pool)
{
    struct worker *worker = CONTAINER_OF(pool->ready.first, struct worker, in_ready);
    struct instances *instances = &worker->instances;
    struct parcel *task = parcels_take(&worker->tasks);
    list_remove(&worker->in_ready);
    worker->is_running = true;
    grow(pool);
    pthread_mutex_unlock(&pool->lock);
    instances_step(instances, task);
    free(task);
    pthread_mutex_lock(&pool->lock);
    worker->is_running = false;
    if (worker->listener == NULL) {
        free_worker(worker);
    } else if (instances->is_out_of_memory || worker->failure != NULL) {
        fail(worker, NO_MEMORY);
    } else {
        parcels_append(&worker->messages, instances->made);
        instances->made.first = NULL;
        if (worker->messages.first != NULL) announce_mail(worker);
        if (worker->tasks.first != NULL) list_append(&pool->ready, &worker->in_ready);
    }
}

static void *work(void *argument)
{
    struct worker_pool *pool = argument;
    wasm_rt_init();
    pthread_mutex_lock(&pool->lock);
    while (pool->wake != NULL) {
        if (pool->ready.first == NULL) {
            pthread_cond_wait(&pool->posted, &pool->lock);
            continue;
        }
        if (pool->threads - pool->idle_threads >= pool->usual_threads &&
            uv_hrtime() < pool->stalls_at) { /* W4 */
            pthread_mutex_unlock(&pool->lock);
            uv_sleep(STALL_LOOK_MS);
            pthread_mutex_lock(&pool->lock);
            continue;
        }
        pool->idle_threads--;
        pool->stalls_at = uv_hrtime() + (STALL_MS * 1000000ULL);
        do_task(pool);
        pool->stalls_at = 0;
        pool->idle_threads++;
    }
    pool->threads--;
    unlock_or_free(pool);
    wasm_rt_free();
    return NULL;
}

static void add_thread(struct worker_pool *pool)
{
    sigset_t every_signal;
    sigset_t before;
    sigfillset(&every_signal);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* A thread starts with the mask of the one that makes it. */
    pthread_sigmask(SIG_SETMASK, &every_signal, &before);
    if (pthread_create(&thread, &attributes, work, pool) == 0) {
        pool->threads++;
        pool->idle_threads++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

struct worker_pool *worker_pool_open(void (*wake)(void *context), void *context)
{
    struct worker_pool *pool = malloc(sizeof *pool);
    if (pool == NULL) return NULL;
    size_t cores = uv_available_parallelism();
    *pool = (struct worker_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, wake, context,
                                 .usual_threads = MAX_OF(cores, FEWEST_THREADS)};
    return pool;
}

/* False if there was nothing. The pool keeps the message, since a listener may panic. */
static bool deliver_one(struct worker_pool *pool)
{
    free(pool->in_delivery);
    pool->in_delivery = NULL;
    pthread_mutex_lock(&pool->lock);
    struct list_node *node = pool->with_mail.first;
    if (node == NULL) {
        pthread_mutex_unlock(&pool->lock);
        return false;
    }
    struct worker *worker = CONTAINER_OF(node, struct worker, in_with_mail);
    struct worker_listener *listener = worker->listener;
    const char *failure = worker->failure;
    struct parcel *message = pool->in_delivery = parcels_take(&worker->messages);
    if (failure != NULL || worker->messages.first == NULL) list_remove(node);
    pthread_mutex_unlock(&pool->lock);
    if (failure != NULL) {
        listener->failed(listener, failure);
    } else {
        listener->message(listener, message->kind, message->target,
                          (struct slice){message->bytes, message->length});
    }
    return true;
}

void worker_pool_deliver(struct worker_pool *pool)
{
    while (deliver_one(pool)) {
    }
}

void worker_pool_close(struct worker_pool *pool)
{
    if (pool == NULL) return;
    for (struct list_node *node = pool->workers.first, *next; node != NULL; node = next) {
        next = node->next;
        worker_stop(CONTAINER_OF(node, struct worker, in_workers));
    }
    pthread_mutex_lock(&pool->lock);
    pool->wake = NULL;
    pthread_cond_broadcast(&pool->posted);
    unlock_or_free(pool);
}

struct worker *worker_start(struct worker_pool *pool, struct worker_listener *listener)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (worker == NULL) return NULL;
    worker->pool = pool;
    worker->listener = listener;
    list_append(&pool->workers, &worker->in_workers);
    return worker;
}

static void find_thread(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    if (worker->is_running || worker->in_ready.list != NULL) return;
    list_append(&pool->ready, &worker->in_ready);
    grow(pool);
    if (pool->threads == 0) fail(worker, "no thread can be started for the sandbox");
    pthread_cond_signal(&pool->posted);
}

void worker_post(struct worker *worker, enum task_kind kind, uint32_t target, struct slice bytes)
{
    struct parcels task = parcel_wrap(kind, target, bytes);
    pthread_mutex_lock(&worker->pool->lock);
    parcels_append(&worker->tasks, task);
    if (task.first == NULL) fail(worker, NO_MEMORY);
    if (worker->failure == NULL) find_thread(worker);
    pthread_mutex_unlock(&worker->pool->lock);
}

void worker_stop(struct worker *worker)
{
    if (worker == NULL) return;
    struct worker_pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock);
    list_remove(&worker->in_workers);
    list_remove(&worker->in_ready);
    list_remove(&worker->in_with_mail);
    worker->listener = NULL;
    atomic_store(&worker->instances.host.is_stopped, true);
    bool is_running = worker->is_running;
    pthread_mutex_unlock(&pool->lock);
    if (!is_running) free_worker(worker);
}
