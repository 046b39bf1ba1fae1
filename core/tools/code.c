#include "tools/code.h"

#include "journal/records/cells.h"
#include "tools/cell_run.h"
#include "tools/check.h"
#include "tools/remote_call.h"
#include "tools/toolbox.h"

enum { MOST_PEERS = 256 };

static bool received(struct peer *peer, yyjson_val *frame)
{
    struct slice type = json_get_string(frame, "type");
    if (slice_is(type, "checked")) return check_receive(peer, frame);
    return slice_is(type, "result") ? remote_calls_receive(peer, frame)
                                    : cell_runs_receive(peer, type, frame);
}

static void refused(struct peer *peer, uint64_t batch, struct slice reason)
{
    remote_calls_refuse(peer, batch, reason);
    cell_runs_refuse(peer, batch, reason);
}

static struct peer *add_peer(struct code *code, struct slice hand, struct slice connection)
{
    static const struct peer_listener listener = {received, refused};
    struct peer *peer = peer_new(code->driver->bridge, hand, connection);
    peer->code = code;
    peer->listener = &listener;
    peer->next = code->peers;
    code->peers = peer;
    return peer;
}

static void remove_peer(struct peer **link)
{
    struct peer *peer = *link;
    *link = peer->next;
    peer_free(peer);
}

static struct peer **find_connection(struct code *code, struct slice connection)
{
    struct peer **link = &code->peers;
    while (*link != NULL && !slice_equals((*link)->connection, connection)) link = &(*link)->next;
    return link;
}

struct peer *code_find_peer(const struct code *code, struct slice hand)
{
    struct peer *peer = code->peers;
    while (peer != NULL && !slice_equals(peer->hand, hand)) peer = peer->next;
    return peer != NULL && peer->phase == PEER_UP ? peer : NULL;
}

struct peer *code_standing_peer(struct code *code)
{
    struct peer *peer = *find_connection(code, slice_of("null"));
    return peer != NULL ? peer : add_peer(code, NO_SLICE, slice_of("null"));
}

void code_init(struct code *code, struct driver *driver)
{
    *code = (struct code){.driver = driver};
    code->description = code->tool_names = code->shown_hand = buffer_on_heap(&driver->bridge->heap);
}

void code_drop_work(struct driver *driver)
{
    struct code *code = code_of(driver);
    while (code->cell_runs != NULL) cell_run_free(code->cell_runs);
    remote_calls_free(code);
}

void code_drop_executor(struct code *code)
{
    struct peer **link = find_connection(code, slice_of("null"));
    if (*link != NULL) remove_peer(link);
    code->greet_at = 0;
}

void code_drop_links(struct code *code)
{
    while (code->peers != NULL) remove_peer(&code->peers);
}

void code_free(struct code *code)
{
    code_drop_links(code);
    code_drop_work(code->driver);
    buffer_free(&code->description);
    buffer_free(&code->tool_names);
    buffer_free(&code->shown_hand);
}

void code_flush(struct code *code)
{
    remote_calls_release(code);
    for (struct peer **link = &code->peers; *link != NULL;) {
        if ((*link)->phase == PEER_DOWN && (*link)->hand.len > 0) { /* PE3 */
            remove_peer(link);
        } else {
            peer_flush(*link);
            link = &(*link)->next;
        }
    }
}

void code_observe(struct driver *driver, const struct record *record)
{
    const struct code *code = code_of(driver);
    bool ends_turn = record->kind == RECORD_RESULT || record->kind == RECORD_AGENT_RESULT;
    if (code->cell_runs == NULL || !(ends_turn || record->kind == RECORD_CELL_ENDED)) return;
    const struct turn *turn =
        state_find_turn(&driver->scope->state, record->request_id, record->session);
    struct slice id = record_read_cell(&driver->bridge->scratch, record).cell;
    for (const struct cell *cell = turn != NULL ? turn->cells : NULL; cell != NULL;
         cell = cell->next) {
        if (ends_turn || slice_equals(cell->id, id)) cell_run_free(cell_run_find(code, cell->id));
    }
}

void code_attach(struct code *code, uint32_t command, struct slice hand, struct slice connection)
{
    struct driver *driver = code->driver;
    struct bridge *bridge = driver->bridge;
    struct slice json = JOIN(&bridge->scratch, quoted(connection));
    code_flush(code);
    if (*find_connection(code, json) != NULL) {
        bridge_reply(bridge, command, slice_of("null"));
        return;
    }
    /* The older link is left open, or two hands of one name would evict each other for ever. */
    size_t count = 0;
    for (struct peer **link = &code->peers; *link != NULL;) {
        if (slice_equals((*link)->hand, hand)) {
            remove_peer(link);
        } else {
            count++;
            link = &(*link)->next;
        }
    }
    if (!driver->config->hands) {
        bridge_refuse(bridge, command, "configuration",
                      slice_of("attach needs a session that was opened with `hands: true`"));
    } else if (count >= MOST_PEERS) {
        bridge_refuse(bridge, command, "limit",
                      JOIN(&bridge->scratch, "a session may have ", MOST_PEERS, " hands"));
    } else {
        struct peer *peer = add_peer(code, hand, json);
        peer->command = command;
        peer_greet(peer);
    }
}

void code_detach(struct code *code, struct slice connection)
{
    struct arena *scratch = &code->driver->bridge->scratch;
    struct peer **link = find_connection(code, JOIN(scratch, quoted(connection)));
    if (*link != NULL) remove_peer(link);
}
