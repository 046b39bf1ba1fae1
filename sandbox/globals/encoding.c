/* TextEncoder and TextDecoder, for UTF-8. */
#include "native.h"

NATIVE(construct_encoder)
{
    struct instance *encoder = NULL;
    return instance_new(ctx, CLASS_text_encoder, self, &encoder);
}

GETTER(get_encoding)
{
    return JS_NewString(ctx, "utf-8");
}

NATIVE(encode)
{
    TEXT(text);
    if (!JS_IsUndefined(ARG(0)) && !text_put_value(ctx, &text, argv[0])) return JS_EXCEPTION;
    OWNED(buffer, JS_NewArrayBufferCopy(ctx, text.buf, text.size));
    if (JS_IsException(buffer)) return buffer;
    JSValueConst arguments[] = {buffer, JS_UNDEFINED, JS_UNDEFINED};
    return JS_NewTypedArray(ctx, 3, arguments, JS_TYPED_ARRAY_UINT8);
}

NATIVE(encode_into)
{
    TEXT(text);
    if (!text_put_value(ctx, &text, argv[0])) return JS_EXCEPTION;
    if (!JS_IsObject(argv[1]) || qjs_kind_of(ctx, argv[1]) != QJS_BYTES)
        return JS_ThrowTypeError(ctx, "encodeInto writes to a Uint8Array");
    struct qjs_view target = qjs_view_of(argv[1]);
    uint32_t read = 0;
    uint32_t written = 0;
    for (struct span rest = span_in(&text); rest.len > 0;) {
        uint32_t units = text_take_point(&rest) > 0xFFFF ? 2 : 1;
        if (text.size - rest.len > target.size) break;
        read += units;
        written = text.size - rest.len;
    }
    memcpy(target.bytes, text.buf, written);
    JSValue result = JS_NewObject(ctx);
    put_property(ctx, result, "read", JS_NewUint32(ctx, read));
    put_property(ctx, result, "written", JS_NewUint32(ctx, written));
    return result;
}

static const member encoder_members[] = {
    PROTOTYPE_OF("TextEncoder", CLASS_text_encoder),
    ACCESSOR("encoding", get_encoding, NULL, 0),
    METHOD("encode", 0, encode, 0),
    METHOD("encodeInto", 2, encode_into, 0),
    {0},
};

const struct native_class text_encoder_class = {"TextEncoder", construct_encoder,
                                                .members = encoder_members};

struct decoder {
    bool is_fatal;
    bool keeps_bom;
    bool has_begun; /* The stream has had its first character. */
    uint8_t unfinished_size;
    uint8_t unfinished[3];
};

static bool read_flag(JSContext *ctx, JSValueConst options, const char *key, bool *flag)
{
    OWNED(value, JS_IsObject(options) ? JS_GetPropertyStr(ctx, options, key) : JS_UNDEFINED);
    *flag = JS_ToBool(ctx, value) > 0;
    return !JS_IsException(value);
}

NATIVE(construct_decoder)
{
    TEXT(label);
    if (!JS_IsUndefined(ARG(0))) {
        if (!text_put_value(ctx, &label, argv[0])) return JS_EXCEPTION;
        struct span name = span_in(&label);
        if (!span_is_like(name, span_of("utf-8")) && !span_is_like(name, span_of("utf8"))) {
            return refuse(ctx,
                          "TextDecoder for \"%.*s\" is not available in this sandbox: it "
                          "decodes only UTF-8",
                          SHOWN(name));
        }
    }
    struct instance *instance = NULL;
    OWNED(object, instance_new(ctx, CLASS_text_decoder, self, &instance));
    if (instance == NULL) return JS_EXCEPTION;
    struct decoder *decoder = instance->data;
    bool ok = read_flag(ctx, ARG(1), "fatal", &decoder->is_fatal) &&
              read_flag(ctx, ARG(1), "ignoreBOM", &decoder->keeps_bom);
    return ok ? JS_DupValue(ctx, object) : JS_EXCEPTION;
}

GETTER(get_flag)
{
    const struct decoder *decoder = instance_data(ctx, self, CLASS_text_decoder);
    if (decoder == NULL) return JS_EXCEPTION;
    return JS_NewBool(ctx, magic == 0 ? decoder->is_fatal : decoder->keeps_bom);
}

static bool put_bytes(JSContext *ctx, DynBuf *out, JSValueConst source)
{
    if (qjs_class_of(source) == QJS_VIEW) {
        dbuf_put(out, qjs_view_of(source).bytes, qjs_view_of(source).size);
    } else if (qjs_class_of(source) == QJS_BUFFER) {
        size_t size = 0;
        const uint8_t *bytes = JS_GetArrayBuffer(ctx, &size, source);
        dbuf_put(out, bytes, size);
    } else if (!JS_IsUndefined(source)) {
        JS_ThrowTypeError(ctx,
                          "decode takes an ArrayBuffer or a view of one, such as a Uint8Array");
        return false;
    }
    return true;
}

NATIVE(decode)
{
    struct decoder *decoder = instance_data(ctx, self, CLASS_text_decoder);
    bool more = false;
    if (decoder == NULL || !read_flag(ctx, ARG(1), "stream", &more)) return JS_EXCEPTION;
    TEXT(bytes);
    TEXT(out);
    dbuf_put(&bytes, decoder->unfinished, decoder->unfinished_size);
    if (!put_bytes(ctx, &bytes, ARG(0))) return JS_EXCEPTION;
    size_t faults = 0;
    size_t used = text_put_decoded(&out, span_in(&bytes), more, &faults);
    bool fails = faults > 0 && decoder->is_fatal;
    bool drops_bom = !decoder->keeps_bom && !decoder->has_begun && out.size >= 3 &&
                     memcmp(out.buf, "\uFEFF", 3) == 0;
    decoder->has_begun = more && (decoder->has_begun || out.size > 0);
    decoder->unfinished_size = fails ? 0 : (uint8_t)(bytes.size - used);
    memcpy(decoder->unfinished, bytes.buf + used, decoder->unfinished_size);
    if (fails) return JS_ThrowTypeError(ctx, "The encoded data was not valid for encoding utf-8");
    return text_string(ctx, span_after(span_in(&out), drops_bom ? 3 : 0));
}

static const member decoder_members[] = {
    PROTOTYPE_OF("TextDecoder", CLASS_text_decoder),
    ACCESSOR("encoding", get_encoding, NULL, 0),
    ACCESSOR("fatal", get_flag, NULL, 0),
    ACCESSOR("ignoreBOM", get_flag, NULL, 1),
    METHOD("decode", 0, decode, 0),
    {0},
};

const struct native_class text_decoder_class = {"TextDecoder", construct_decoder,
                                                .data_bytes = sizeof(struct decoder),
                                                .members = decoder_members};
