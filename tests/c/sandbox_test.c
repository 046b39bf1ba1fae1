/* Runs plans in the wasm2c translation of sandbox.wasm. */
#include <sandbox.h>
#include <signal.h>
#include <stdio.h>
#include <wasm-rt-exceptions.h>
#include <wasm-rt-impl.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

/* From sandbox/plan/plan.h, sandbox/value/value.h and sandbox/engine/engine.h. */
enum { PLAN_START = 0, PLAN_RETURNED = 4, PLAN_THREW = 5 };
enum { VALUE_UNDEFINED = 0, VALUE_FALSE = 2, VALUE_LATIN1 = 7, VALUE_ARRAY = 9 };
enum { ENGINE_LIVE, ENGINE_OUT_OF_MEMORY, ENGINE_OUT_OF_BUDGET };

struct outcome {
    bool trapped;
    uint32_t stop;
    uint8_t message;
    char text[128];
};

static _Noreturn void fail(const char *condition, int line)
{
    (void)fprintf(stderr, "sandbox_test.c:%d: %s\n", line, condition);
    exit(1);
}

/* A frozen clock: only counted steps can end a plan. */
f64 w2c_host_now(struct w2c_host *host)
{
    (void)host;
    return 0;
}

static void send_start(w2c_sandbox *sandbox, const char *source)
{
    size_t length = strlen(source);
    CHECK(length < 128);
    const uint8_t head[] = {VALUE_ARRAY, 4, VALUE_LATIN1, (uint8_t)length};
    const uint8_t tail[] = {VALUE_UNDEFINED, VALUE_LATIN1, 0, VALUE_FALSE};
    uint32_t inbox = w2c_sandbox_plan_inbox(sandbox, sizeof head + length + sizeof tail);
    CHECK(inbox != 0);
    uint8_t *at = w2c_sandbox_memory(sandbox)->data + inbox;
    memcpy(at, head, sizeof head);
    memcpy(at + sizeof head, source, length + 1);
    memcpy(at + sizeof head + length, tail, sizeof tail);
}

/* Every plan here sends DEFERRED, then its end with a short string. */
static void read_end(w2c_sandbox *sandbox, struct outcome *outcome)
{
    const uint8_t *end = w2c_sandbox_memory(sandbox)->data + w2c_sandbox_plan_outbox(sandbox) + 2;
    CHECK(end[2] == VALUE_LATIN1 && end[3] < sizeof outcome->text);
    CHECK(w2c_sandbox_plan_outbox_size(sandbox) == 6U + end[3]);
    outcome->message = end[0];
    memcpy(outcome->text, end + 4, end[3]);
}

static struct outcome run(const char *source)
{
    /* Static, so that they keep their values across the jump out of a trap. */
    static w2c_sandbox sandbox;
    static struct outcome outcome;
    outcome = (struct outcome){0};
    wasm2c_sandbox_instantiate(&sandbox, NULL);
    sandbox.call_depth = 0;
    if (wasm_rt_impl_try() == WASM_RT_TRAP_NONE) {
        CHECK(w2c_sandbox_plan_prepare(&sandbox));
        w2c_sandbox_plan_configure(&sandbox, 16U << 20U, 512U << 10U, 50, 0, 1);
        send_start(&sandbox, source);
        outcome.stop = w2c_sandbox_plan_step(&sandbox, PLAN_START, 0, 86400000);
        if (outcome.stop == ENGINE_LIVE) read_end(&sandbox, &outcome);
    } else {
        outcome.trapped = true;
        outcome.stop = w2c_sandbox_plan_stopped(&sandbox);
    }
    wasm2c_sandbox_free(&sandbox);
    return outcome;
}

static bool ends_with(const char *source, uint8_t message, const char *text)
{
    struct outcome outcome = run(source);
    return !outcome.trapped && outcome.message == message && strcmp(outcome.text, text) == 0;
}

static void test_plans_run(void)
{
    CHECK(ends_with("return `${await 6 * 7} ${new Date().toISOString().slice(0, 10)}`",
                    PLAN_RETURNED, "42 1970-01-02"));
    CHECK(ends_with("const f = (n) => n && 1 + f(n - 1); return String(f(1000))", PLAN_RETURNED,
                    "1000"));
    CHECK(ends_with("\nthrow new RangeError('no')", PLAN_THREW, "RangeError: no (line 2)"));
}

static void test_limits_hold(void)
{
    CHECK(ends_with("const f = () => 1 + f(); f()", PLAN_THREW,
                    "InternalError: stack overflow (line 1)"));
    CHECK(run("for (;;);").stop == ENGINE_OUT_OF_BUDGET);
    CHECK(run("const all = []; for (;;) all.push(new ArrayBuffer(1e6))").stop ==
          ENGINE_OUT_OF_MEMORY);
    struct outcome stuck = run("[].includes.call({length: 2 ** 53}, 1)");
    CHECK(stuck.trapped && stuck.stop == ENGINE_OUT_OF_BUDGET);
}

int main(void)
{
    struct sigaction before;
    struct sigaction after;
    CHECK(sigaction(SIGSEGV, NULL, &before) == 0);
    wasm_rt_init();

    test_plans_run();
    test_limits_hold();

    CHECK(sigaction(SIGSEGV, NULL, &after) == 0 && after.sa_sigaction == before.sa_sigaction);
    wasm_rt_free();
    return 0;
}
