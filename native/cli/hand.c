/* `cairn hand`: serves the frames to runtimes that dial in, or to one that it dials. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/settings/confine.h"
#include "cli/settings/instructions.h"
#include "cli/settings/servers.h"
#include "hand/dialer.h"
#include "hand/hand.h"
#include "host/head.h"
#include "tools/confinement.h"

enum { NAME_BYTES = 64, HIGHEST_PORT = 65535, LEAST_TOKEN_BYTES = 16 };

struct station {
    struct program *program;
    struct hand hand;
    struct slice token;

    struct dialer dialer; /* With --connect. */
    struct hand_link link;
    bool is_away;
    bool is_unwelcome;
};

/* A runtime that has dialled in. */
struct visitor {
    struct station *station;
    struct websocket *socket;
    struct hand_link link;
};

/* A hand with no tools tells nothing of its folder. */
static void greet(struct station *station, struct hand_link *link)
{
    struct program *program = station->program;
    hand_link(&station->hand, link,
              program->options.tools != NULL ? instructions_for_hand(program) : NO_SLICE);
}

static void visitor_closed(void *context, unsigned code, struct slice reason)
{
    (void)code;
    (void)reason;
    struct visitor *visitor = context;
    hand_unlink(&visitor->station->hand, &visitor->link);
    heap_free(&visitor->station->program->reactor.heap, visitor);
}

static void visitor_send(struct hand_link *link, struct slice frame)
{
    websocket_send(CONTAINER_OF(link, struct visitor, link)->socket, frame);
}

static void visitor_reject(struct hand_link *link, struct slice reason)
{
    struct visitor *visitor = CONTAINER_OF(link, struct visitor, link);
    websocket_close(visitor->socket, WEBSOCKET_PROTOCOL_ERROR, reason);
    visitor_closed(visitor, 0, reason);
}

static void visitor_opened(void *context, struct slice head)
{
    (void)head;
    struct visitor *visitor = context;
    greet(visitor->station, &visitor->link);
}

static void visitor_message(void *context, struct slice text)
{
    struct visitor *visitor = context;
    hand_receive(&visitor->station->hand, &visitor->link, text);
}

/* Its time depends only on the length of `given`. */
static bool is_token(struct slice given, struct slice token)
{
    size_t difference = given.len ^ token.len;
    for (size_t i = 0; i < given.len; i++) {
        difference |= (uint8_t)(given.ptr[i] ^ token.ptr[i % token.len]);
    }
    return difference == 0;
}

static unsigned admit(void *context, struct websocket *socket, struct slice head,
                      struct websocket_options *options)
{
    static const struct websocket_events events = {visitor_opened, NULL, visitor_message,
                                                   visitor_closed};
    struct station *station = context;
    /* A browser cannot set headers, so it offers the subprotocols `bearer` and the token. */
    struct slice protocols = head_get(head, "sec-websocket-protocol");
    bool as_protocol = slice_is(slice_split(&protocols, ','), "bearer");
    struct slice header = head_get(head, "authorization");
    struct slice scheme = slice_split(&header, ' ');
    bool as_header = slice_is(scheme, "Bearer") || slice_is(scheme, "bearer");
    if (!(as_header && is_token(trim_space(header), station->token)) &&
        !(as_protocol && is_token(trim_space(protocols), station->token))) {
        return 401;
    }
    struct visitor *visitor = HEAP_NEW(&station->program->reactor.heap, struct visitor);
    *visitor = (struct visitor){station, socket, {visitor_send, .reject = visitor_reject}};
    *options = (struct websocket_options){&events, visitor, HAND_FRAME_BYTES, PING_MS,
                                          as_protocol ? "bearer" : NULL};
    return 101;
}

static void start_listening(struct station *station, const char *where)
{
    struct program *program = station->program;
    const char *colon = strrchr(where, ':');
    struct slice host = {where, colon != NULL ? (size_t)(colon - where) : 0};
    if (host.len == 0 || slice_is(host, "localhost")) host = slice_of("127.0.0.1");
    struct slice address = host.ptr[0] == '[' ? json_inside(host) : host;
    uint64_t number = 0;
    if (!slice_to_number(slice_of(colon != NULL ? colon + 1 : where), &number) ||
        number > HIGHEST_PORT) {
        FAIL(program, EXIT_USAGE,
             "--listen takes a port, or an address and a port, as in 0.0.0.0:7000");
    }
    /* Even on loopback, any page in the user's browser can go on guessing. */
    if (station->token.len < LEAST_TOKEN_BYTES) {
        FAIL(program, EXIT_USAGE, "--listen needs a CAIRN_TOKEN of at least ", LEAST_TOKEN_BYTES,
             " characters, as from `openssl rand -hex 24`");
    }
    unsigned port = (unsigned)number;
    if (websocket_listen(&program->reactor, c_string(&program->arena, address), &port, admit,
                         station) == NULL) {
        FAIL(program, EXIT_FAILED, "cannot listen on ", host, ":", port, ": ",
             errno == EINVAL ? "the address must be numeric" : strerror(errno));
    }
    PUT(&program->out.pending, "ws://", host, ":", port, "\n");
    stream_flush(&program->out);
}

static void dialled_send(struct hand_link *link, struct slice frame)
{
    websocket_send(CONTAINER_OF(link, struct station, link)->dialer.socket, frame);
}

static void dialled_reject(struct hand_link *link, struct slice reason)
{
    dialer_reject(&CONTAINER_OF(link, struct station, link)->dialer, reason);
}

static void dialer_opened(struct dialer *dialer)
{
    struct station *station = CONTAINER_OF(dialer, struct station, dialer);
    station->is_away = false;
    greet(station, &station->link);
    program_say(station->program, slice_of("connected"));
}

static void dialer_message(struct dialer *dialer, struct slice text)
{
    struct station *station = CONTAINER_OF(dialer, struct station, dialer);
    hand_receive(&station->hand, &station->link, text);
}

static void dialer_dropped(struct dialer *dialer, struct slice reason, bool for_good)
{
    struct station *station = CONTAINER_OF(dialer, struct station, dialer);
    hand_unlink(&station->hand, &station->link);
    if (for_good || !station->is_away)
        SAY(station->program, reason, for_good ? "" : "; redialling");
    station->is_away = true;
    station->is_unwelcome = for_good;
}

static void offer_confined_bash(struct program *program, struct buffer *tools)
{
    workspace_put_unconfined(&program->workspace, tools);
    struct slice fault = confinement_fault(&program->workspace);
    if (fault.len > 0)
        SAY(program, fault, ". Without --unconfined, only those that a person approves will run");
}

/* The definitions of those that --tools names, as a JSON array. */
static struct slice choose_tools(struct program *program)
{
    struct arena *arena = &program->arena;
    struct buffer chosen = buffer_in(arena);
    struct buffer taken = buffer_in(arena);
    const char *names = program->options.tools;
    for (struct slice rest = slice_of(names != NULL ? names : ""); rest.len > 0;) {
        struct slice name = trim_space(slice_split(&rest, ','));
        if (slice_is_among(name, c_string(arena, buffer_slice(&taken)))) continue;
        if (!slice_starts_with(name, MCP_PREFIX) && !workspace_put_offer(&chosen, name)) {
            FAIL(program, EXIT_USAGE,
                 "--tools takes bash, read, write, edit and mcp__SERVER, not \"", name, "\"");
        }
        if (slice_is(name, "bash")) offer_confined_bash(program, &chosen);
        PUT(&taken, name, " ");
    }
    if (names != NULL) servers_start(program, names);
    servers_put_tools(program, &chosen, names, false);
    return JOIN(arena, "[", buffer_slice(&chosen), "]");
}

static struct slice choose_name(struct program *program)
{
    char host[UV_MAXHOSTNAMESIZE] = "";
    const char *given = program->options.name;
    if (given == NULL && program->options.connect != NULL) gethostname(host, sizeof host - 1);
    struct buffer name = buffer_in(&program->arena);
    text_put_valid(&name, slice_of(given != NULL ? given : host));
    if (name.len > NAME_BYTES || text_has_control(buffer_slice(&name))) {
        FAIL(program, EXIT_USAGE, "--name takes one line of at most ", NAME_BYTES, " bytes");
    }
    return buffer_slice(&name);
}

int cli_hand(struct program *program)
{
    static struct station station;
    const struct options *options = &program->options;
    if ((options->listen == NULL) == (options->connect == NULL)) {
        FAIL(program, EXIT_USAGE, "give --listen PORT or --connect URL");
    }
    const char *fault = options->connect != NULL ? dialer_check(options->connect) : NULL;
    if (fault != NULL) FAIL(program, EXIT_USAGE, "--connect ", fault);
    station = (struct station){.program = program, .token = token_from_environment(&fault)};
    if (fault != NULL) FAIL(program, EXIT_USAGE, fault);
    confine_workspace(program);
    struct slice tools = choose_tools(program);
    struct slice name = choose_name(program);

    /* After a restart, files have to be read again. */
    program_check(program, EXIT_FAILED,
                  database_open(&program->workspace.reads, &program->arena, ":memory:"));
    program_catch_signals(program);
    if (options->listen != NULL) start_listening(&station, options->listen);
    hand_open(&station.hand, &program->reactor, name, &program->workspace, tools);
    if (program->servers != NULL) station.hand.servers = &program->servers->catalog;
    if (options->tools == NULL) SAY(program, "this hand only runs cells; --tools offers more");
    if (options->connect != NULL) {
        station.link = (struct hand_link){dialled_send, .reject = dialled_reject};
        station.dialer = (struct dialer){dialer_opened, dialer_message, .dropped = dialer_dropped};
        dialer_start(&station.dialer, &program->reactor, options->connect, station.token);
    }
    while (!program->interrupted && program->stopped_by == 0 && !station.is_unwelcome) {
        reactor_step(&program->reactor);
        arena_reset(&program->scratch);
    }

    if (options->connect != NULL) dialer_stop(&station.dialer);
    while (options->listen != NULL && station.hand.links != NULL) {
        struct visitor *visitor = CONTAINER_OF(station.hand.links, struct visitor, link);
        websocket_close(visitor->socket, WEBSOCKET_GOING_AWAY, NO_SLICE);
        visitor_closed(visitor, 0, NO_SLICE);
    }
    hand_close(&station.hand);
    database_close(program->workspace.reads);
    return station.is_unwelcome ? EXIT_FAILED : EXIT_DONE;
}
