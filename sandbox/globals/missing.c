/* What V8 or its hosts have and the sandbox lacks, and what to write instead. None of it is
 * defined, so `typeof` finds it missing. Using it is a refusal. */
#include "native.h"

struct advice {
    const char *names;
    const char *instead;
};

static const struct advice missing_globals[] = {
    {"fetch|XMLHttpRequest|WebSocket|EventSource|Request|Response|Headers|FormData",
     "there is no network, so call a tool"},
    {"require|module|exports|importScripts",
     "there are no modules, so call a tool or write it in plain JavaScript"},
    {"process|Deno|Bun|__dirname|__filename|fs",
     "there are no files, processes or environment, so call a tool"},
    {"Buffer|Blob|File|FileReader", "use Uint8Array, TextEncoder, TextDecoder, btoa and atob"},
    {"window|self|global", "use globalThis"},
    {"document|navigator|location|alert|DOMParser",
     "there is no page, so work on text, and return what is to be shown"},
    {"localStorage|sessionStorage|indexedDB|caches",
     "keep the value in a variable, or call a tool"},
    {"setTimeout|clearTimeout", "a plan has no timers, so await the calls themselves"},
    {"setInterval|clearInterval|setImmediate|clearImmediate|requestAnimationFrame",
     "write a loop that awaits"},
    {"AbortController|AbortSignal", "a call cannot be aborted, so use Promise.race"},
    {"Event|EventTarget|CustomEvent|MessageChannel|BroadcastChannel|Worker|Atomics|WebAssembly",
     "use plain functions and promises"},
    {"ReadableStream|WritableStream|TransformStream|TextEncoderStream|TextDecoderStream|"
     "CompressionStream|DecompressionStream",
     "work on whole values, or call a tool"},
    {"URLPattern", "use URL and a regular expression"},
    {"Temporal", "use Date"},
    {"Float16Array", "use Float32Array"},
    {"DisposableStack|AsyncDisposableStack|SuppressedError", "use try and finally"},
};

/* By the end of what was called. Only names that a script is unlikely to give its own methods. */
static const struct advice missing_members[] = {
    {"Segmenter", "use Array.from(text) or a regular expression with the u flag"},
    {"DisplayNames|Intl.Locale|getCanonicalLocales|supportedValuesOf|supportedLocalesOf",
     "the only locale is en-US, so write the names out"},
    {"DurationFormat", "format each number, and join them"},
    {"formatRange|formatRangeToParts|selectRange", "format each end"},
    {"formatToParts|resolvedOptions", "only NumberFormat and DateTimeFormat have it"},
    {"Uint8Array.fromBase64|setFromBase64|toBase64", "use btoa and atob"},
    {"Uint8Array.fromHex|setFromHex|toHex", "use toString(16) and parseInt on each byte"},
    {"getOrInsert|getOrInsertComputed", "use has, get and set"},
    {"Math.sumPrecise", "use reduce"},
    {"Math.f16round|getFloat16|setFloat16", "use 32-bit floats"},
    {"JSON.rawJSON|JSON.isRawJSON", "keep the number as a string"},
    {"Iterator.concat|Iterator.zip|Iterator.zipKeyed", "spread them into arrays"},
    {"buffer.transfer|buffer.resize|transferToFixedLength", "copy with slice"},
    {"URL.createObjectURL", "make a data: URL with btoa"},
    {"crypto.createHash|crypto.createHmac", "call a tool that computes it"},
    {"crypto.randomBytes|crypto.randomInt", "use crypto.getRandomValues"},
    {"performance.mark|performance.measure", "use performance.now"},
};

static const char *find(const struct advice *table, size_t count, struct span name)
{
    for (size_t i = 0; i < count; i++) {
        if (word_index(table[i].names, name) >= 0) return table[i].instead;
    }
    return NULL;
}

static const char *advice_on_call(struct span callee)
{
    struct span rest = callee;
    if (span_is(span_take_until(&rest, "."), "globalThis") && span_skip(&rest, ".")) {
        const char *instead = find(missing_globals, countof(missing_globals), rest);
        if (instead != NULL) return instead;
    }
    do {
        const char *instead = find(missing_members, countof(missing_members), callee);
        if (instead != NULL) return instead;
        span_take_until(&callee, ".");
    } while (span_skip(&callee, "."));
    return NULL;
}

bool missing_explain(JSContext *ctx, enum qjs_fault fault, const char *name)
{
    if (globals_of(ctx) == NULL) return false;
    if (fault == QJS_PROMISE_IN_JSON) return JS_IsException(throw_unawaited(ctx));
    if (fault == QJS_LOOSE_JSON) {
        JS_ThrowSyntaxError(ctx, "a number in JSON is malformed at \"%.12s\"", name);
        return true;
    }
    const char *instead = fault == QJS_NOT_DEFINED
                              ? find(missing_globals, countof(missing_globals), span_of(name))
                              : advice_on_call(span_of(name));
    if (instead != NULL) {
        refuse(ctx, "%s is not available in this sandbox: %s", name, instead);
    } else if (fault == QJS_BAD_CALLBACK) {
        JS_ThrowTypeError(ctx, "what was given to %s is not a function", name);
    } else if (fault != QJS_NOT_DEFINED) {
        JS_ThrowTypeError(ctx, "%s is not a %s", name,
                          fault == QJS_NOT_A_FUNCTION ? "function" : "constructor");
    }
    return instead != NULL || fault != QJS_NOT_DEFINED;
}

/* Left undefined, these would pass for a group that did not match. */
GETTER(refuse_last_match)
{
    return refuse(ctx, "RegExp.$1, RegExp.lastMatch and the like are not available in this "
                       "sandbox: use the array that match or exec returns");
}

#define LAST_MATCH(name) QJS_LAZY_DEF(name, refuse_last_match, 0)
const member missing_regexp_statics[] = {
    LAST_MATCH("$1"),           LAST_MATCH("$2"),
    LAST_MATCH("$3"),           LAST_MATCH("$4"),
    LAST_MATCH("$5"),           LAST_MATCH("$6"),
    LAST_MATCH("$7"),           LAST_MATCH("$8"),
    LAST_MATCH("$9"),           LAST_MATCH("lastMatch"),
    LAST_MATCH("lastParen"),    LAST_MATCH("leftContext"),
    LAST_MATCH("rightContext"), {0},
};
