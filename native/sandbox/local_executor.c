#include "sandbox/local_executor.h"

#include "base/hash_table.h"
#include "sandbox/worker.h"

/* The time is long, since a cell may first have to wait for a thread. */
enum { FRAME_BYTES = 64 << 20, TIMEOUT_MS = 300000 };

#define NO_LINK "the session has no link to the sandbox"

struct local_executor {
    struct heap *heap;
    struct local_executor_hooks hooks;
    struct worker_pool *pool;
    struct list links;
    struct list with_news;
    struct hash_table by_scope;
    struct hash_table by_poll;
    struct arena scratch; /* Lasts for one answer. */
};

/* One session's, from its `remote_catalog` on. */
struct link {
    struct local_executor *executor;
    struct list_node in_links;
    struct list_node in_with_news;
    struct hash_node in_by_scope;
    struct hash_node in_by_poll;
    uint32_t poll; /* The `remote_poll` that waits, or 0. */
    struct worker *worker;
    struct worker_listener listener;
    struct buffer scope;
    struct buffer frames; /* That wait for a poll, as JSON strings. */
    struct buffer closed; /* Why it has dropped, as a JSON string. */
};

static void answer(struct local_executor *executor, uint32_t id, struct slice json)
{
    if (id != 0) executor->hooks.answer(executor->hooks.context, id, json);
    arena_reset(&executor->scratch);
}

static struct link *find_link(struct local_executor *executor, struct slice scope)
{
    struct hash_node *node = hash_table_chain(&executor->by_scope, (uint32_t)slice_hash(scope));
    for (; node != NULL; node = node->next) {
        struct link *link = CONTAINER_OF(node, struct link, in_by_scope);
        if (slice_equals(buffer_slice(&link->scope), scope)) return link;
    }
    return NULL;
}

static uint32_t take_poll(struct link *link)
{
    uint32_t id = link->poll;
    if (id != 0) hash_table_remove(&link->executor->by_poll, &link->in_by_poll);
    link->poll = 0;
    return id;
}

static void answer_poll(struct link *link)
{
    struct local_executor *executor = link->executor;
    struct arena *scratch = &executor->scratch;
    list_remove(&link->in_with_news);
    if (link->poll == 0) return;
    if (link->frames.len > 0) {
        answer(executor, take_poll(link),
               JOIN(scratch, "{\"ok\":{\"frames\":[", buffer_slice(&link->frames), "]}}"));
        buffer_clear(&link->frames);
    } else if (link->closed.len > 0) {
        answer(executor, take_poll(link),
               JOIN(scratch, "{\"ok\":{\"closed\":", buffer_slice(&link->closed), "}}"));
    }
}

static void drop(struct link *link, struct slice reason)
{
    worker_stop(link->worker);
    link->worker = NULL;
    if (link->closed.len == 0) PUT(&link->closed, quoted(reason));
    answer_poll(link);
}

static void free_link(struct link *link)
{
    struct local_executor *executor = link->executor;
    worker_stop(link->worker);
    take_poll(link);
    list_remove(&link->in_links);
    list_remove(&link->in_with_news);
    hash_table_remove(&executor->by_scope, &link->in_by_scope);
    buffer_free(&link->scope);
    buffer_free(&link->frames);
    buffer_free(&link->closed);
    heap_free(executor->heap, link);
}

static void take_message(struct worker_listener *listener, enum hand_message_kind kind,
                         uint32_t target, struct slice bytes)
{
    (void)target;
    struct link *link = CONTAINER_OF(listener, struct link, listener);
    if (kind == HAND_SEND) {
        buffer_comma(&link->frames);
        PUT(&link->frames, quoted(bytes));
        list_append(&link->executor->with_news, &link->in_with_news);
    } else {
        drop(link, bytes);
    }
}

static void worker_failed(struct worker_listener *listener, const char *cause)
{
    drop(CONTAINER_OF(listener, struct link, listener), slice_of(cause));
}

/* The catalog is written here, so that a turn that runs no cell costs no thread or instance. With
 * no tools there are no calls to forget, and `runtime_id` need never change. */
static void open_link(struct local_executor *executor, uint32_t id, struct slice scope)
{
    struct heap *heap = executor->heap;
    local_executor_release(executor, scope);
    struct link *link = HEAP_NEW(heap, struct link);
    link->executor = executor;
    link->listener = (struct worker_listener){take_message, worker_failed};
    link->scope = link->frames = link->closed = buffer_on_heap(heap);
    PUT(&link->scope, scope);
    hash_table_add(&executor->by_scope, heap, &link->in_by_scope, (uint32_t)slice_hash(scope));
    list_append(&executor->links, &link->in_links);

    struct slice catalog =
        JOIN(&executor->scratch,
             "{\"type\":\"catalog\",\"version\":1,\"language\":", CELL_LANGUAGE_LATEST,
             ",\"runtime_id\":\"local\",\"tools\":[]}");
    answer(executor, id,
           JOIN(&executor->scratch, "{\"ok\":{\"frame\":", quoted(catalog),
                ",\"max_frame_bytes\":", FRAME_BYTES, ",\"timeout_ms\":", TIMEOUT_MS, "}}"));
}

static void send_frames(struct link *link, yyjson_val *frames)
{
    if (link->worker == NULL) link->worker = worker_start(link->executor->pool, &link->listener);
    if (link->worker == NULL) heap_panic(link->executor->heap, "out of memory");
    JSON_EACH (frame, frames) worker_post(link->worker, TASK_RECEIVE, 0, json_string(frame));
}

static void start_poll(struct link *link, uint32_t id)
{
    struct local_executor *executor = link->executor;
    answer(executor, take_poll(link), slice_of("{\"ok\":null}"));
    hash_table_add(&executor->by_poll, executor->heap, &link->in_by_poll, id);
    link->poll = id;
    answer_poll(link);
}

void local_executor_request(struct local_executor *executor, uint32_t id, yyjson_val *request)
{
    struct slice op = json_get_string(request, "op");
    struct slice scope = json_get_string(request, "scope");
    bool is_standing = !json_present(json_get(request, "connection"));
    struct link *link = is_standing ? find_link(executor, scope) : NULL;
    if (slice_is(op, "remote_catalog") && is_standing) {
        open_link(executor, id, scope);
    } else if (slice_is(op, "remote_send") && link != NULL && link->closed.len == 0) {
        send_frames(link, json_get(request, "frames"));
        answer(executor, id, slice_of("{\"ok\":null}"));
    } else if (slice_is(op, "remote_poll") && link != NULL && id != 0) {
        start_poll(link, id);
    } else if (slice_is(op, "remote_poll")) {
        answer(executor, id, slice_of("{\"ok\":{\"closed\":\"" NO_LINK "\"}}"));
    } else if (slice_is(op, "remote_close")) {
        if (link != NULL) drop(link, json_get_string(request, "reason"));
        answer(executor, id, slice_of("{\"ok\":null}"));
    } else {
        answer(executor, id, slice_of("{\"error\":{\"detail\":\"" NO_LINK "\",\"unsent\":true}}"));
    }
}

void local_executor_cancel(struct local_executor *executor, uint32_t id)
{
    struct hash_node *node = hash_table_chain(&executor->by_poll, id);
    while (node != NULL && node->hash != id) node = node->next;
    if (node != NULL) take_poll(CONTAINER_OF(node, struct link, in_by_poll));
}

void local_executor_release(struct local_executor *executor, struct slice scope)
{
    struct link *link = find_link(executor, scope);
    if (link == NULL) return;
    buffer_clear(&link->frames);
    drop(link, slice_of(NO_LINK));
    free_link(link);
}

void local_executor_deliver(struct local_executor *executor)
{
    worker_pool_deliver(executor->pool);
    while (executor->with_news.first != NULL)
        answer_poll(CONTAINER_OF(executor->with_news.first, struct link, in_with_news));
}

struct local_executor *local_executor_open(struct heap *heap, struct local_executor_hooks hooks)
{
    struct local_executor *executor = HEAP_NEW(heap, struct local_executor);
    *executor = (struct local_executor){heap, hooks, worker_pool_open(hooks.wake, hooks.context),
                                        .scratch.heap = heap};
    if (executor->pool == NULL) heap_panic(heap, "out of memory");
    return executor;
}

void local_executor_close(struct local_executor *executor)
{
    if (executor == NULL) return;
    while (executor->links.first != NULL)
        free_link(CONTAINER_OF(executor->links.first, struct link, in_links));
    worker_pool_close(executor->pool);
    hash_table_free(&executor->by_scope, executor->heap);
    hash_table_free(&executor->by_poll, executor->heap);
    arena_free(&executor->scratch);
    heap_free(executor->heap, executor);
}
