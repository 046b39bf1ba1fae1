#include "cli/screen/lines.h"

enum { AGENT_COLUMNS = 16 };

void lines_put_reply(struct display *display, struct slice text)
{
    struct stream *stream = display->replies;
    if (stream->is_terminal) {
        markdown_put(&display->reply, &(struct page){stream, stream_width(stream)}, text);
    } else {
        put_text(&stream->pending, text);
        struct slice written = buffer_slice(&stream->pending);
        if (written.len > 0) display->is_mid_line = !slice_ends_with(written, "\n");
    }
    status_erase(&display->status);
    stream_flush(stream);
}

static struct stream *begin_now(struct display *display)
{
    struct stream *replies = display->replies;
    status_erase(&display->status);
    if (display->is_mid_line) PUT(&replies->pending, "\n");
    display->is_mid_line = false;
    stream_flush(replies);
    return display->mode == DISPLAY_TIMELINE ? replies : display->progress;
}

void lines_flush(struct display *display)
{
    struct stream *replies = display->replies;
    markdown_flush(&display->reply, &(struct page){replies, stream_width(replies)});
    struct stream *stream = begin_now(display);
    PUT(&stream->pending, buffer_slice(&display->aside.pending));
    buffer_clear(&display->aside.pending);
    stream_flush(stream);
}

void lines_end_reply(struct display *display)
{
    lines_flush(display);
    markdown_reset(&display->reply);
    display->streamed = false;
}

struct stream *lines_begin(struct display *display)
{
    return display->streamed ? &display->aside : begin_now(display);
}

void lines_end(struct stream *stream)
{
    end_style(stream);
    PUT(&stream->pending, "\n");
    stream_flush(stream);
}

void lines_put_message(struct display *display, struct slice text)
{
    struct stream *stream = lines_begin(display);
    if (stream->is_terminal) {
        struct page page = {stream, stream_width(stream)};
        markdown_put(&display->reply, &page, text);
        markdown_flush(&display->reply, &page);
        markdown_reset(&display->reply);
    } else {
        put_text(&stream->pending, trim_space(text));
        PUT(&stream->pending, "\n");
    }
    stream_flush(stream);
}

void lines_note(struct display *display, const char *style, struct slice text)
{
    struct buffer brief = buffer_in(&display->scratch);
    put_brief(&brief, text, display->is_verbose ? text.len + 1 : NOTE_COLUMNS);
    struct stream *stream = lines_begin(display);
    wrap_put_line(stream, style, slice_of("  "), buffer_slice(&brief));
    stream_flush(stream);
}

void lines_put_block(struct display *display, const char *style, struct slice text)
{
    struct buffer safe = buffer_in(&display->scratch);
    put_text(&safe, text);
    struct stream *stream = lines_begin(display);
    for (struct slice rest = buffer_slice(&safe); rest.len > 0;)
        wrap_put_line(stream, style, slice_of("    "),
                      slice_without(slice_split(&rest, '\n'), "\r"));
    stream_flush(stream);
}

struct slice content_text(struct arena *arena, yyjson_val *content)
{
    if (yyjson_is_str(content) || !json_present(content)) return json_string(content);
    yyjson_val *parts = yyjson_is_obj(content) ? json_get(content, "content") : content;
    if (!yyjson_is_str(json_get(yyjson_arr_get_first(parts), "type"))) return JOIN(arena, content);
    struct buffer text = buffer_in(arena);
    JSON_EACH (part, parts) {
        struct slice name = json_get_string(part, "name");
        if (json_present(json_get(part, "text"))) {
            PUT(&text, json_get_string(part, "text"), "\n");
        } else {
            PUT(&text, "[", json_get_string(part, "type"), name.len > 0 ? " " : "", name, "]\n");
        }
    }
    return buffer_slice(&text);
}

struct slice agent_label(struct arena *arena, yyjson_val *event)
{
    struct buffer name = buffer_in(arena);
    put_brief(&name, json_get_string(event, "agent"), AGENT_COLUMNS);
    return name.len > 0 ? JOIN(arena, "[", buffer_slice(&name), "] ") : NO_SLICE;
}
