#include "globals.h"

#include <string.h>

struct globals {
    uint8_t entropy[GLOBALS_ENTROPY_BYTES];
    const char *refusal;
};

static struct globals *globals_of(JSContext *ctx)
{
    return JS_GetRuntimeOpaque(JS_GetRuntime(ctx));
}

bool globals_install(JSContext *ctx)
{
    JS_SetRuntimeOpaque(JS_GetRuntime(ctx), js_mallocz(ctx, sizeof(struct globals)));
    return globals_of(ctx) != NULL;
}

void globals_seed(JSContext *ctx, const void *entropy, size_t size)
{
    struct globals *globals = globals_of(ctx);
    if (globals == NULL) return;
    memcpy(globals->entropy, entropy, size < GLOBALS_ENTROPY_BYTES ? size : GLOBALS_ENTROPY_BYTES);
}

const char *globals_refusal(JSContext *ctx)
{
    return globals_of(ctx) != NULL ? globals_of(ctx)->refusal : NULL;
}
