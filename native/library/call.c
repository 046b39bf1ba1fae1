#include "library/call.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "host/exhaustion.h"
#include "host/secrets.h"
#include "library/agent.h"
#include "library/answer.h"

/* CA1. It lasts as long as its agent or any of its calls. */
struct mailbox {
    pthread_mutex_t lock; /* Also guards each call's members from `holders` on. */
    size_t holders;
    uv_async_t *wake; /* NULL once the agent has closed. */
    struct list with_news;
};

/* What a tool has said since the agent last looked. */
struct news {
    struct note *progress; /* Only the latest. */
    struct note *answer;
    bool is_incomplete; /* There was no memory for something. */
};

/* The strings of a call, in this order, each with its NUL. The arguments are names and values. */
enum { CALL_ID, SESSION, REQUEST_ID, CONTEXT, INPUT, ARGUMENTS, STRING_COUNT };

/* Its strings are made before the tool starts, so that asking for one cannot fail. */
struct cairn_call {
    struct job job;
    struct calls *calls; /* These two are for the agent's thread, while it holds the call. */
    const cairn_tool *tool;
    struct mailbox *mailbox;
    bool is_deferred;
    atomic_bool is_cancelled;
    const char *strings[STRING_COUNT];
    const char *end;

    unsigned holders; /* CA2 */
    bool is_answered;
    struct news news;
    struct note *files;
    struct note **last_file;
    struct list_node in_with_news;
    char bytes[];
};

struct delivery {
    cairn_call *call;
    struct news news;
};

static void unlock_and_leave(struct mailbox *mailbox)
{
    bool is_unused = --mailbox->holders == 0;
    pthread_mutex_unlock(&mailbox->lock);
    if (!is_unused) return;
    pthread_mutex_destroy(&mailbox->lock);
    free(mailbox);
}

static void unlock_and_let_go(cairn_call *call)
{
    struct mailbox *mailbox = call->mailbox;
    if (--call->holders > 0) {
        pthread_mutex_unlock(&mailbox->lock);
        return;
    }
    unlock_and_leave(mailbox);
    notes_free(call->news.progress);
    notes_free(call->news.answer);
    notes_free(call->files);
    free(call);
}

const char *cairn_call_id(cairn_call *call)
{
    return call->strings[CALL_ID];
}

const char *cairn_call_session(cairn_call *call)
{
    return call->strings[SESSION];
}

const char *cairn_call_request_id(cairn_call *call)
{
    return call->strings[REQUEST_ID];
}

const char *cairn_call_context(cairn_call *call)
{
    return call->strings[CONTEXT][0] != '\0' ? call->strings[CONTEXT] : NULL;
}

const char *cairn_call_input(cairn_call *call)
{
    return call->strings[INPUT];
}

static const char *next_string(const char *text)
{
    return text + strlen(text) + 1;
}

const char *cairn_call_argument(cairn_call *call, const char *name)
{
    const char *key = call->strings[ARGUMENTS];
    for (; name != NULL && key < call->end; key = next_string(next_string(key))) {
        if (strcmp(key, name) == 0) return next_string(key);
    }
    return NULL;
}

bool cairn_call_cancelled(cairn_call *call)
{
    return atomic_load(&call->is_cancelled);
}

static void store(cairn_call *call, enum note_kind kind, struct note *note)
{
    call->news.is_incomplete |= note == NULL;
    if (kind == NOTE_PROGRESS) {
        notes_free(call->news.progress);
        call->news.progress = note;
    } else if (kind != NOTE_FILE) {
        call->news.answer = note;
    } else if (note != NULL) {
        *call->last_file = note;
        call->last_file = &note->next;
    }
}

static void say(cairn_call *call, struct note note)
{
    struct mailbox *mailbox = call->mailbox;
    struct note *copy = note_copy(note);
    pthread_mutex_lock(&mailbox->lock);
    if (call->is_answered) {
        pthread_mutex_unlock(&mailbox->lock);
        free(copy);
        return;
    }
    store(call, note.kind, copy);
    call->is_answered = note.kind != NOTE_FILE && note.kind != NOTE_PROGRESS;
    if (call->is_deferred && !cairn_call_cancelled(call) && mailbox->wake != NULL) {
        list_append(&mailbox->with_news, &call->in_with_news);
        uv_async_send(mailbox->wake);
    }
    if (call->is_deferred && call->is_answered) {
        unlock_and_let_go(call);
    } else {
        pthread_mutex_unlock(&mailbox->lock);
    }
}

void cairn_call_progress(cairn_call *call, const char *text)
{
    say(call, (struct note){.kind = NOTE_PROGRESS, .bytes = optional(text)});
}

void cairn_call_attach(cairn_call *call, const char *mime_type, const char *name, const void *bytes,
                       size_t length)
{
    say(call, (struct note){.kind = NOTE_FILE,
                            .mime_type = optional(mime_type),
                            .name = optional(name),
                            .bytes = {bytes, bytes != NULL ? length : 0}});
}

void cairn_call_reply(cairn_call *call, const char *text)
{
    say(call, (struct note){.kind = NOTE_TEXT, .bytes = optional(text)});
}

void cairn_call_reply_json(cairn_call *call, const char *json)
{
    say(call, (struct note){.kind = NOTE_JSON, .bytes = optional(json)});
}

void cairn_call_fail(cairn_call *call, const char *reason)
{
    say(call, (struct note){.kind = NOTE_FAILURE, .bytes = optional(reason)});
}

void cairn_call_suspend(cairn_call *call, uint64_t timeout_ms)
{
    say(call, (struct note){.kind = NOTE_SUSPENSION, .timeout_ms = timeout_ms});
}

/* The model is told too, but it is the program that needs mending. */
static void report_bad_json(cairn_call *call, struct slice json)
{
    struct host *host = call->calls->host;
    struct arena *scratch = &host->scratch;
    if (json_parse(scratch, json) != NULL) return;
    struct slice error =
        JOIN(scratch, "the reply of ", call->tool->name, json_complaint(scratch, json));
    agent_report(CONTAINER_OF(host, cairn_agent, host),
                 &(cairn_result){call->strings[SESSION], call->strings[REQUEST_ID],
                                 .error = c_string(scratch, error), .kind = "invalid"},
                 NULL, NULL);
}

static void tell_core(void *context)
{
    struct delivery *delivery = context;
    cairn_call *call = delivery->call;
    struct host *host = call->calls->host;
    struct arena *scratch = &host->scratch;
    struct slice secrets = call->calls->secrets;
    if (delivery->news.progress != NULL) {
        struct slice text = secrets_redact(secrets, scratch, delivery->news.progress->bytes);
        host_tell(host, JOIN(scratch,
                             "{\"progress\":{\"scope\":", quoted(slice_of(call->strings[SESSION])),
                             ",\"call_id\":", quoted(slice_of(call->strings[CALL_ID])),
                             ",\"data\":", quoted(text), "}}"));
    }
    const struct note *answer = delivery->news.answer;
    if (answer == NULL) return;
    host_complete(host, call->job.id, answer_write(scratch, secrets, answer, call->files));
    if (answer->kind == NOTE_JSON) report_bad_json(call, answer->bytes);
}

/* Takes the lock that is held. */
static void unlock_and_deliver(cairn_call *call)
{
    struct reactor *reactor = call->calls->host->reactor;
    struct delivery delivery = {call, call->news};
    bool is_answered = call->is_answered;
    call->news = (struct news){0};
    list_remove(&call->in_with_news);
    pthread_mutex_unlock(&call->mailbox->lock);

    if (delivery.news.is_incomplete) reactor_fail(reactor, OUT_OF_MEMORY);
    if (reactor->failure == NULL) reactor_try(reactor, tell_core, &delivery);
    notes_free(delivery.news.progress);
    notes_free(delivery.news.answer);
    if (!is_answered) return;
    host_release(&call->job);
    pthread_mutex_lock(&call->mailbox->lock);
    unlock_and_let_go(call);
}

void calls_deliver(struct calls *calls)
{
    struct mailbox *mailbox = calls->mailbox;
    pthread_mutex_lock(&mailbox->lock);
    /* A thread that keeps reporting progress must not keep the step from ending. */
    for (size_t left = mailbox->with_news.count; left > 0; left--) {
        struct list_node *first = mailbox->with_news.first;
        if (first == NULL) break; /* `on_error` drained, which delivered the rest. */
        cairn_call *call = CONTAINER_OF(first, cairn_call, in_with_news);
        if (call == calls->running) {
            list_append(&mailbox->with_news, first);
            continue;
        }
        unlock_and_deliver(call);
        pthread_mutex_lock(&mailbox->lock);
    }
    pthread_mutex_unlock(&mailbox->lock);
}

static void abort_call(struct job *job)
{
    cairn_call *call = CONTAINER_OF(job, cairn_call, job);
    pthread_mutex_lock(&call->mailbox->lock);
    atomic_store(&call->is_cancelled, true);
    list_remove(&call->in_with_news);
    bool is_answered = call->is_answered;
    pthread_mutex_unlock(&call->mailbox->lock);
    if (!is_answered && call->tool->cancel != NULL) call->tool->cancel(call, call->tool->context);
    pthread_mutex_lock(&call->mailbox->lock);
    unlock_and_let_go(call);
}

static void put_string(struct buffer *out, struct slice text)
{
    PUT(out, text);
    buffer_put_bytes(out, "", 1);
}

static bool has_nul(struct slice text)
{
    return slice_find(text, 0, '\0') < text.len;
}

/* Returns why the tool cannot be given them, or nothing. */
static struct slice put_strings(struct buffer *out, struct arena *arena, yyjson_val *request)
{
    yyjson_val *context = json_get(request, "context");
    yyjson_val *input = json_get(request, "input");
    put_string(out, json_get_string(request, "call_id"));
    put_string(out, json_get_string(request, "scope"));
    put_string(out, json_get_string(request, "request_id"));
    put_string(out, json_present(context) ? JOIN(arena, context) : NO_SLICE);
    put_string(out, JOIN(arena, input));
    JSON_EACH_MEMBER (key, input) {
        yyjson_val *value = json_member(key);
        /* The tool would see only its start, which is not what was asked for or approved. */
        if (has_nul(json_string(value)))
            return JOIN(arena, "the tool did not run: ", key, " holds a NUL, which it cannot take");
        if (!json_present(value) || has_nul(json_string(key))) continue;
        put_string(out, json_string(key));
        put_string(out, yyjson_is_str(value) ? json_string(value) : JOIN(arena, value));
    }
    return NO_SLICE;
}

static cairn_call *new_call(struct calls *calls, const cairn_tool *tool, struct slice strings)
{
    cairn_call *call = malloc(sizeof *call + strings.len);
    if (call == NULL) heap_panic(&calls->host->reactor->heap, OUT_OF_MEMORY);
    *call = (cairn_call){{abort_call},
                         calls,
                         tool,
                         calls->mailbox,
                         tool->deferred,
                         .holders = tool->deferred ? 2 : 1,
                         .last_file = &call->files};
    call->strings[0] = memcpy(call->bytes, strings.ptr, strings.len);
    for (size_t i = 1; i < STRING_COUNT; i++) call->strings[i] = next_string(call->strings[i - 1]);
    call->end = call->bytes + strings.len;
    pthread_mutex_lock(&call->mailbox->lock);
    call->mailbox->holders++;
    pthread_mutex_unlock(&call->mailbox->lock);
    return call;
}

void calls_start(struct calls *calls, const cairn_tool *tool, uint32_t id, yyjson_val *request)
{
    struct host *host = calls->host;
    if (tool->run == NULL) { /* An earlier version of the agent began the call, when it had one. */
        host_complete(
            host, id,
            answer_write(&host->scratch, NO_SLICE, &(struct note){.kind = NOTE_SUSPENSION}, NULL));
        return;
    }
    struct buffer strings = buffer_in(&host->scratch);
    struct slice refusal = put_strings(&strings, &host->scratch, request);
    if (refusal.len > 0) host_refuse(host, id, refusal);
    if (refusal.len > 0 || host->reactor->failure != NULL) return; /* X3 */

    cairn_call *call = calls->running = new_call(calls, tool, buffer_slice(&strings));
    host_hold(host, &call->job, id);
    tool->run(call, tool->context);
    calls->running = NULL;
    if (!call->is_deferred) cairn_call_fail(call, "the tool gave no result");
    pthread_mutex_lock(&call->mailbox->lock);
    unlock_and_deliver(call);
}

static void woken(uv_async_t *wake)
{
    calls_deliver(wake->data);
}

void calls_open(struct calls *calls, struct host *host)
{
    calls->host = host;
    calls->mailbox = malloc(sizeof *calls->mailbox);
    if (calls->mailbox == NULL) heap_panic(&host->reactor->heap, OUT_OF_MEMORY);
    *calls->mailbox = (struct mailbox){PTHREAD_MUTEX_INITIALIZER, 1};
    calls->mailbox->wake = reactor_async(host->reactor, woken, calls);
}

void calls_wake(struct calls *calls)
{
    uv_async_send(calls->mailbox->wake);
}

void calls_close(struct calls *calls)
{
    if (calls->mailbox == NULL) return;
    pthread_mutex_lock(&calls->mailbox->lock);
    reactor_discard(calls->mailbox->wake);
    calls->mailbox->wake = NULL;
    unlock_and_leave(calls->mailbox);
}
