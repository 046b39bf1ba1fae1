#include "tools/serve.h"

struct served {
    struct job job;
    struct tool_run run;
};

static void done(struct tool_run *run, bool ok, struct slice result)
{
    struct served *served = CONTAINER_OF(run, struct served, run);
    struct host *host = served->job.host;
    host_release(&served->job);
    (ok ? host_answer : host_refuse)(host, served->job.id, result);
    heap_free(&host->reactor->heap, served);
}

static void abort_run(struct job *job)
{
    struct served *served = CONTAINER_OF(job, struct served, job);
    workspace_abort(&served->run);
    heap_free(&job->host->reactor->heap, served);
}

void workspace_serve(void *context, struct host *host, uint32_t id, yyjson_val *request)
{
    struct workspace *workspace = context;
    struct served *served = HEAP_NEW(&host->reactor->heap, struct served);
    served->job.abort = abort_run;
    served->run.done = done;
    served->run.is_for_script = json_present(json_get(request, "parent"));
    host_hold(host, &served->job, id);
    workspace->reads = host->database;
    (json_get_is(request, "op", "tool_check") ? workspace_check : workspace_start)(
        workspace, &served->run, json_get_string(request, "name"), request);
}
