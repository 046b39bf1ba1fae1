#include "tools/prefix.h"

#include "tools/exec.h"
#include "tools/signature.h"

static const char purpose[] =
    "Run JavaScript that calls tools. Do as much as you can in one script: loop, filter, and use "
    "Promise.all for calls that are independent. Only what the script prints or returns comes "
    "back to you. Write plain JavaScript: no TypeScript types, JSX, import or export. It is the "
    "body of an async function in a fresh sandbox with no network, files or Node APIs. ";

/* By the version of the language, which an older hand may hold back. */
static const char *const languages[CATALOG_LANGUAGE + 1] = {
    [1] = "It has no locale, Intl, URL or other web globals. Await every call: those still open "
          "when it ends are stopped.\n",
    [2] = "It has URL, URLSearchParams, TextEncoder, TextDecoder, btoa, atob, structuredClone, "
          "crypto.randomUUID and getRandomValues, and Intl and the toLocale methods for en-US "
          "only. Its time zone is UTC. Await every call. An integer that is too long for a Number "
          "is a BigInt: pass it on as it is.\n",
};

static const char guide[] =
    "A script that runs for over 10 s gives you a cell ID and goes on; call `wait` for the rest, "
    "since it ends with your turn. An optional first line sets this and the output's size: "
    "// @exec: {\"yield_time_ms\": 60000, \"max_output_tokens\": 2000}\n\n"
    "declare function text(...values: unknown[]): void; // Prints, objects as JSON.\n"
    "declare function image(part: {data: string; mimeType: string}): void; // Shows base64.\n"
    "declare function store(key: string, json: unknown): void; // Keeps it for later scripts.\n"
    "declare function load(key: string): any;\n"
    "declare function yield_control(): void; // Returns the output so far, and goes on.\n"
    "declare function exit(): never;\n"
    "// Also setTimeout, clearTimeout and console.log.\n"
    "// A call that fails throws an Error with `tool` and `status`. If that is \"unknown\", it may "
    "have taken effect.\n"
    "declare const tools: {\n";

static void list(struct code *code, struct buffer *text, const struct tool *tool,
                 const struct model_settings *settings)
{
    if (!model_settings_allow(settings, tool->name)) return;
    signature_put(text, &code->driver->bridge->scratch, tool);
    buffer_comma(&code->tool_names);
    PUT(&code->tool_names, quoted(tool->name));
}

static void describe(struct code *code, const struct catalog *catalog, struct slice hand,
                     const struct model_settings *settings)
{
    const struct config *config = code->driver->config;
    const struct config *offer = &catalog->offer;
    struct buffer text = buffer_in(&code->driver->bridge->scratch);
    PUT(&text, purpose, languages[catalog->language], guide);
    code->tool_names.len = code->description.len = 0;
    for (size_t i = 0; i < config->tool_count; i++) {
        const struct tool *tool = &config->tools[i];
        if (exec_hand_tool(config, offer, tool->name) == NULL) list(code, &text, tool, settings);
    }
    if (offer->tool_count > 0) {
        PUT(&text, "\n  // These run on ", hand.len > 0 ? "the machine " : "the executor", hand,
            catalog->workspace.len > 0 ? ", in " : "", catalog->workspace, "\n\n");
    }
    for (size_t i = 0; i < offer->tool_count; i++) {
        const struct tool *tool = exec_hand_tool(config, offer, offer->tools[i].name);
        if (tool != NULL) list(code, &text, tool, settings);
    }
    PUT(&text, "};");
    /* They go with the machine's tools, and leave the host's own instructions as they are. */
    if (catalog->instructions.len > 0)
        PUT(&text, "\n\nInstructions for all work on that machine:\n\n", catalog->instructions);
    PUT(&code->description, escaped(buffer_slice(&text)));
}

void prefix_show(struct code *code, const struct peer *peer, const struct model_settings *settings)
{
    static const struct catalog none = {.language = CATALOG_LANGUAGE};
    struct driver *driver = code->driver;
    if (peer != NULL && peer->hand.len == 0 && !driver->config->remote) peer = NULL; /* Local. */
    uint64_t epoch = peer != NULL ? peer->epoch : 0;
    uint64_t allowed = slice_hash(JOIN(&driver->bridge->scratch, settings->tools));
    if (code->description.len > 0 && code->shown_epoch == epoch && code->shown_for == allowed)
        return;
    if (driver_has_request_out(driver)) return;
    struct slice hand = peer != NULL ? peer->hand : NO_SLICE;
    describe(code, peer != NULL ? &peer->catalog : &none, hand, settings);
    code->shown_for = allowed;
    code->shown_epoch = epoch;
    code->shown_hand.len = 0;
    PUT(&code->shown_hand, hand);

    exec_define(code->offered, buffer_slice(&code->description));
    driver->prefix = prefix_make(driver->config->model, driver->config->instructions, code->offered,
                                 COUNT_OF(code->offered));
}

void prefix_begin(struct code *code)
{
    code->description.len = 0;
    prefix_show(code, NULL, &code->driver->config->settings);
}
