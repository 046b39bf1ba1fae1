#include "hand/remote.h"

#include "hand/dialer.h"
#include "hand/hand.h"
#include "tools/confinement.h"

enum { TIMEOUT_MS = 60000, PATIENCE_MS = 600000 };

struct remote {
    struct host *host;
    struct remote_settings settings;
    bool started;
    struct dialer dialer;

    struct buffer catalog; /* Of the current link. Empty until it comes. */
    struct buffer frames;  /* That wait for a poll, as JSON strings. */
    bool is_known;         /* The core has been given this link's catalog. */
    struct buffer refusal; /* Why there will be no more links. */
    struct job reader;     /* The `remote_catalog` or `remote_poll` that waits, if it has an id. */
    bool reads_catalog;
    bool is_away;
    uint64_t lost_at; /* 0 until a link has dropped. */
};

static void put_catalog(const struct remote *remote, struct buffer *out, struct arena *scratch)
{
    yyjson_val *catalog = json_parse(scratch, buffer_slice(&remote->catalog));
    PUT(out, "{");
    JSON_EACH_MEMBER (key, catalog) {
        if (!slice_is(json_string(key), "tools")) PUT(out, key, ":", json_member(key), ",");
    }
    PUT(out, "\"tools\":[");
    JSON_EACH (tool, json_get(catalog, "tools")) {
        bool is_harmless = json_get_is(tool, "replay", "safe") && !json_get_true(tool, "approval");
        bool asks =
            (remote->settings.asks && !is_harmless) || json_get_is(tool, "name", UNCONFINED_TOOL);
        buffer_comma(out);
        PUT(out, "{\"approval\":", asks);
        /* The hand of release 0.1.0 does not say so itself. */
        if (slice_is_among(json_get_string(tool, "name"), "bash write edit") &&
            json_get(tool, "serial") == NULL) {
            PUT(out, ",\"serial\":true");
        }
        JSON_EACH_MEMBER (key, tool) {
            if (!slice_is(json_string(key), "approval")) PUT(out, ",", key, ":", json_member(key));
        }
        PUT(out, "}");
    }
    PUT(out, "]}");
}

/* The whole answer to the reader, or nothing if it has to wait. */
static struct slice take_answer(struct remote *remote, struct arena *scratch)
{
    struct buffer answer = buffer_in(scratch);
    if (!remote->reads_catalog && remote->frames.len > 0) {
        PUT(&answer, "{\"ok\":{\"frames\":[", buffer_slice(&remote->frames), "]}}");
        buffer_clear(&remote->frames);
    } else if (!remote->reads_catalog && !remote->is_known) {
        PUT(&answer, "{\"ok\":{\"closed\":\"the link dropped\"}}");
    } else if (remote->reads_catalog && remote->refusal.len > 0) {
        PUT(&answer, "{\"error\":{\"detail\":", quoted(buffer_slice(&remote->refusal)), "}}");
    } else if (remote->reads_catalog && remote->catalog.len > 0) {
        struct buffer catalog = buffer_in(scratch);
        put_catalog(remote, &catalog, scratch);
        PUT(&answer, "{\"ok\":{\"frame\":", quoted(buffer_slice(&catalog)),
            ",\"max_frame_bytes\":", HAND_FRAME_BYTES, ",\"timeout_ms\":", TIMEOUT_MS, "}}");
        remote->is_known = true;
        buffer_clear(&remote->frames);
    }
    return buffer_slice(&answer);
}

static void answer_reader(struct remote *remote)
{
    if (remote->reader.id == 0) return;
    struct arena scratch = {.heap = &remote->host->reactor->heap};
    struct slice answer = take_answer(remote, &scratch);
    if (answer.len > 0) {
        host_release(&remote->reader);
        host_complete(remote->host, remote->reader.id, answer);
        remote->reader.id = 0;
    }
    arena_free(&scratch);
}

static void abort_reader(struct job *job)
{
    job->id = 0;
}

static void arrived(struct remote *remote, struct slice frame)
{
    if (remote->catalog.len == 0) {
        PUT(&remote->catalog, frame.len > 0 ? frame : slice_of("null"));
        remote->host->is_due = true; /* A turn may be waiting for this link. */
    } else if (remote->is_known) {
        buffer_comma(&remote->frames);
        PUT(&remote->frames, quoted(frame));
    }
    answer_reader(remote);
}

static void lost(struct remote *remote)
{
    remote->catalog.len = 0;
    remote->is_known = false;
    answer_reader(remote);
}

static void dialer_opened(struct dialer *dialer)
{
    CONTAINER_OF(dialer, struct remote, dialer)->is_away = false;
}

static void dialer_message(struct dialer *dialer, struct slice text)
{
    arrived(CONTAINER_OF(dialer, struct remote, dialer), text);
}

static void dialer_dropped(struct dialer *dialer, struct slice reason, bool for_good)
{
    struct remote *remote = CONTAINER_OF(dialer, struct remote, dialer);
    if (for_good) PUT(&remote->refusal, reason);
    remote->host->is_due |= for_good;
    if (remote->catalog.len > 0) remote->lost_at = uv_now(&dialer->reactor->loop);
    if (for_good || !remote->is_away) {
        struct arena scratch = {.heap = &dialer->reactor->heap};
        remote->settings.trouble(remote->settings.context, JOIN(&scratch, "executor: ", reason,
                                                                for_good ? "" : "; redialling"));
        arena_free(&scratch);
    }
    remote->is_away = true;
    lost(remote);
}

static void start(struct remote *remote)
{
    remote->started = true;
    remote->dialer = (struct dialer){dialer_opened, dialer_message, .dropped = dialer_dropped};
    dialer_start(&remote->dialer, remote->host->reactor, remote->settings.url,
                 remote->settings.token);
}

static void send_frames(struct remote *remote, uint32_t id, yyjson_val *frames)
{
    /* Frames for a link that has dropped are lost as if they had been on it. The next link asks. */
    JSON_EACH (frame, remote->is_known ? frames : NULL) {
        websocket_send(remote->dialer.socket, json_string(frame));
    }
    host_answer(remote->host, id, slice_of("null"));
}

static void serve(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    struct remote *remote = context;
    struct slice op = json_get_string(request, "op");
    struct slice reason = json_get_string(request, "reason");
    if (!remote->started) start(remote);
    if (slice_is(op, "remote_send")) {
        send_frames(remote, id, json_get(request, "frames"));
    } else if (!slice_is(op, "remote_close")) {
        remote->reads_catalog = slice_is(op, "remote_catalog");
        host_hold(host, &remote->reader, id);
        answer_reader(remote);
    } else {
        dialer_reject(&remote->dialer, reason);
    }
}

struct remote *remote_open(struct host *host, struct remote_settings settings)
{
    struct remote *remote = HEAP_NEW(&host->reactor->heap, struct remote);
    remote->host = host;
    remote->settings = settings;
    remote->catalog = remote->frames = remote->refusal = buffer_on_heap(&host->reactor->heap);
    remote->reader.abort = abort_reader;
    host->remote = (struct handler){serve, remote};
    return remote;
}

bool remote_is_expected_back(const struct remote *remote)
{
    return remote != NULL && remote->lost_at != 0 && remote->refusal.len == 0 &&
           uv_now(&remote->host->reactor->loop) - remote->lost_at < PATIENCE_MS;
}

void remote_close(struct remote *remote)
{
    if (remote == NULL) return;
    if (remote->started) dialer_stop(&remote->dialer);
    buffer_free(&remote->catalog);
    buffer_free(&remote->frames);
    buffer_free(&remote->refusal);
    heap_free(remote->catalog.heap, remote);
}
