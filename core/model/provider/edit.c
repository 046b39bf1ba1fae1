#include "model/provider/edit.h"

void edit_json(struct edits *edits, const char *key, struct slice json)
{
    edits->items[edits->count++] = (struct edit){key, json, EDIT_JSON};
}

void edit_text(struct edits *edits, const char *key, struct slice escaped_text)
{
    edits->items[edits->count++] = (struct edit){key, escaped_text, EDIT_TEXT};
}

void edit_remove(struct edits *edits, const char *key)
{
    edits->items[edits->count++] = (struct edit){key, NO_SLICE, EDIT_REMOVE};
}

static void put_edit(struct buffer *out, const struct edit *edit)
{
    if (edit->kind == EDIT_REMOVE) return;
    const char *quote = edit->kind == EDIT_TEXT ? "\"" : "";
    buffer_comma(out);
    PUT(out, "\"", edit->key, "\":", quote, edit->value, quote);
}

void edits_apply(struct buffer *out, yyjson_val *object, const struct edits *edits)
{
    bool written[COUNT_OF(edits->items)] = {0};
    PUT(out, "{");
    JSON_EACH_MEMBER (key, object) {
        size_t i = 0;
        while (i < edits->count && !slice_is(json_string(key), edits->items[i].key)) i++;
        if (i == edits->count) {
            buffer_comma(out);
            PUT(out, key, ":", json_member(key));
        } else if (!written[i]) {
            put_edit(out, &edits->items[i]);
            written[i] = true;
        }
    }
    for (size_t i = 0; i < edits->count; i++) {
        if (!written[i]) put_edit(out, &edits->items[i]);
    }
    PUT(out, "}");
}

void edits_end_array(struct buffer *out, size_t start)
{
    if (out->len == start + 1) {
        out->len = start;
    } else {
        PUT(out, "]");
    }
}
