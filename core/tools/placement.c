#include "tools/placement.h"

#include "tools/prefix.h"
#include "tools/toolbox.h"

/* How often the standing executor is greeted: at most while a drive lasts, and then by the host. */
enum { GREETING_GAP_MS = 250, EXECUTOR_RETRY_MS = 30000 };

const char *placement_find(struct driver *driver, const struct turn *turn, struct slice *hand)
{
    const struct config *config = driver->config;
    *hand = turn->root->placement.is_settled ? turn->root->placement.hand : turn->root->named_hand;
    if (turn->root->placement.is_settled) return NULL;
    if (config->remote && (hand->len == 0 || slice_equals(*hand, config->executor))) {
        *hand = NO_SLICE;
        return NULL;
    }
    if (hand->len > 0) {
        return config->hands ? NULL : "the turn names a hand, and the session lacks `hands: true`";
    }
    size_t attached = 0;
    for (const struct peer *peer = code_of(driver)->peers; peer != NULL; peer = peer->next) {
        if (peer->hand.len == 0 || peer->phase == PEER_DOWN) continue;
        *hand = attached++ == 0 ? peer->hand : NO_SLICE;
    }
    if (attached == 1 || config->local_engine) return NULL;
    return attached == 0 ? "no hand is attached"
                         : "several hands are attached, and the turn names none of them";
}

/* Whether the executor may yet come up without the host's help. */
static bool greet_executor(struct turn_run *run, bool is_new_wait)
{
    struct code *code = code_of(run->driver);
    struct bridge *bridge = run->driver->bridge;
    struct peer *peer = code_standing_peer(code);
    if (is_new_wait && peer->phase == PEER_DOWN) peer->failure.len = 0;
    if (peer->phase == PEER_DOWN && peer->failure.len == 0 && bridge_due(bridge, code->greet_at)) {
        code->greet_at = bridge->now + GREETING_GAP_MS;
        peer_greet(peer);
    }
    if (peer->failure.len > 0 && peer->unconfigured) {
        run_fail(
            run, "configuration",
            JOIN(run->scratch, "Code Mode has nowhere to run: ", buffer_slice(&peer->failure)));
    }
    return peer->failure.len == 0;
}

struct peer *placement_await(struct turn_run *run, struct slice hand, uint64_t until)
{
    struct driver *driver = run->driver;
    struct code *code = code_of(driver);
    struct peer *peer = code_find_peer(code, hand);
    if (peer != NULL) {
        code->patient_for = 0;
        return peer;
    }
    const struct turn *root = run->turn->root;
    bool is_new_wait = code->patient_for != root->running_at;
    if (is_new_wait) {
        code->patient_for = root->running_at;
        code->patient_until = driver->bridge->now + run->limits->wait_ms;
    }
    /* A link that drops in the middle of a turn is usually back soon. */
    bool hopeful = hand.len > 0 ? root->replies.answered : greet_executor(run, is_new_wait);
    for (peer = code->peers; peer != NULL; peer = peer->next) {
        if (!slice_equals(peer->hand, hand) || peer->phase != PEER_GREETING) continue;
        hopeful = true;
        if (is_new_wait) code->patient_until += GREETING_GAP_MS;
    }
    if (hopeful && !bridge_due(driver->bridge, code->patient_until)) {
        driver_note_busy(driver);
        return NULL;
    }
    driver_note_blocked(driver, (struct turn_wait){WAIT_HAND, until});
    if (hand.len == 0) {
        uint64_t retry_at =
            bridge_wall_clock(driver->bridge) + run->limits->wait_ms + EXECUTOR_RETRY_MS;
        driver_note_blocked(driver, (struct turn_wait){WAIT_HAND, retry_at});
    }
    return NULL;
}

bool placement_admits_request(struct turn_run *run)
{
    struct driver *driver = run->driver;
    struct code *code = code_of(driver);
    const struct turn *turn = run->turn;
    if (turn->prompt.len == 0 || turn->replies.concluded)
        return true; /* Neither request has tools. */
    if (!driver->config->code_mode && turn->replies.answered) return true;

    struct slice hand;
    const char *fault = placement_find(driver, turn, &hand);
    if (fault != NULL && hand.len > 0) {
        run_fail(run, "configuration", slice_of(fault));
        return false;
    }
    if (!driver->config->code_mode) return true;
    if (fault != NULL || (hand.len == 0 && !driver->config->remote)) {
        prefix_show(code, NULL, &run->settings);
        return true;
    }
    /* Once its tools are known the model can go on without it, if only to say that it is away. */
    bool is_known = code->shown_epoch != 0 && slice_equals(buffer_slice(&code->shown_hand), hand);
    bool may_go_on = is_known && turn->root->replies.answered;
    struct peer *peer = may_go_on ? code_find_peer(code, hand) : placement_await(run, hand, 0);
    if (peer != NULL) prefix_show(code, peer, &run->settings);
    return peer != NULL || may_go_on;
}

static bool is_out_of_reach(const struct driver *driver, const struct turn *turn)
{
    const struct turn *root = turn->root;
    if (root->placement.hand.len > 0) return !driver->config->hands;
    return root->placement.is_settled && root->placement.on_executor != driver->config->remote;
}

enum wait_reason placement_blocker(const struct driver *driver, const struct turn *turn)
{
    return is_out_of_reach(driver, turn) ? WAIT_HAND : WAIT_NONE;
}

void placement_begin_drive(struct driver *driver)
{
    code_of(driver)->patient_for = 0;
}

bool placement_may_resume(struct driver *driver, const struct turn *turn)
{
    struct slice hand;
    if (turn->parked.reason != WAIT_HAND || is_out_of_reach(driver, turn)) return false;
    if (placement_find(driver, turn, &hand) != NULL) return true;
    /* The executor is tried once in each drive. */
    if (hand.len == 0) return code_of(driver)->patient_for != turn->running_at;
    return code_find_peer(code_of(driver), hand) != NULL;
}
