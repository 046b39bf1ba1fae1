#include "cli/keyboard/steering.h"

#include "cli/conversation/slash.h"
#include "cli/keyboard/history.h"
#include "host/session.h"

/* Tells what was typed here, also by an earlier process, from another client's steers. */
#define ID_PREFIX "typed-"

enum { MOST_ROWS = 4, PAGE_EVENTS = 1000 };

enum line_state { UNSENT, QUEUED, RETURNED, LATER };

struct line {
    struct list_node node;
    struct arena arena;
    enum line_state state;
    bool is_command;
    struct slice id;
    struct slice text;
    struct slice request_id; /* Set if an earlier process queued it. Then the text is in the log. */
};

static struct line *line_at(struct list_node *node)
{
    return node != NULL ? CONTAINER_OF(node, struct line, node) : NULL;
}

#define EACH_LINE(name, steering)                                                 \
    for (struct line * (name) = line_at((steering)->lines.first); (name) != NULL; \
         (name) = line_at((name)->node.next))

static struct line *add(struct steering *steering, struct slice id, struct slice text)
{
    struct arena arena = {.heap = &steering->program->reactor.heap};
    struct line *line = ARENA_NEW(&arena, struct line);
    line->arena = arena;
    line->id = arena_keep(&line->arena, id);
    line->text = arena_keep(&line->arena, text);
    list_append(&steering->lines, &line->node);
    return line;
}

static void drop(struct line *line)
{
    struct arena arena = line->arena;
    list_remove(&line->node);
    arena_free(&arena);
}

static struct line *find(const struct steering *steering, struct slice id)
{
    EACH_LINE(line, steering)
    {
        if (slice_equals(line->id, id)) return line;
    }
    return NULL;
}

static struct line *first_in(const struct steering *steering, enum line_state state)
{
    EACH_LINE(line, steering)
    {
        if (line->state == state) return line;
    }
    return NULL;
}

void steering_add(struct steering *steering, struct slice text)
{
    struct line *line = add(steering, NO_SLICE, text);
    line->id = JOIN(&line->arena, ID_PREFIX, new_request_id(&line->arena));
    line->is_command = slash_is_command(&line->arena, text);
    line->state = steering->is_stopped || line->is_command ? LATER : UNSENT;
}

bool steering_send(struct steering *steering)
{
    struct program *program = steering->program;
    struct arena *scratch = &program->scratch;
    bool has_tried = false;
    for (struct line *line; !steering->is_refused && (line = first_in(steering, UNSENT)) != NULL;) {
        /* Events come during the call: one may drop the line, or say that a turn runs. */
        struct slice id = JOIN(scratch, line->id);
        struct slice text = JOIN(scratch, line->text);
        struct slice ask = JOIN(scratch, "{\"steer\":{\"scope\":", quoted(program->session),
                                ",\"id\":", quoted(id), ",\"prompt\":", quoted(text), "}}");
        has_tried = steering->is_refused = true;
        if (!yyjson_is_true(host_call(&program->host, scratch, ask).ok)) continue;
        steering->is_refused = false;
        history_add(program, text);
        line = find(steering, id);
        if (line != NULL && line->state == UNSENT) line->state = QUEUED;
    }
    return has_tried;
}

static void show_taken(struct program *program, struct line *line)
{
    struct slice logged =
        JOIN(&line->arena, "{\"event\":{\"type\":\"steer.queued\",\"prompt\":", quoted(line->text),
             "}}");
    display_event(&program->display, json_parse(&line->arena, logged));
}

bool steering_publish(struct steering *steering, yyjson_val *logged)
{
    yyjson_val *event = json_get(logged, "event");
    struct slice type = json_get_string(event, "type");
    struct slice id = json_get_string(event, "id");
    bool is_ours = slice_starts_with(type, "steer.") && slice_starts_with(id, ID_PREFIX);
    struct line *line = is_ours ? find(steering, id) : NULL;
    if (slice_is(type, "running")) steering->is_refused = false;
    if (is_ours && line == NULL && slice_is(type, "steer.withdrawn")) {
        line = add(steering, id, NO_SLICE);
        line->request_id = arena_keep(&line->arena, json_get_string(logged, "request_id"));
    }
    if (line == NULL) {
        display_event(&steering->program->display, logged);
    } else if (slice_is(type, "steer.taken")) {
        show_taken(steering->program, line);
        drop(line);
    } else {
        line->state = slice_is(type, "steer.queued") ? QUEUED : RETURNED;
    }
    return line != NULL;
}

void steering_stop(struct steering *steering)
{
    if (steering->is_stopped) return;
    steering->is_stopped = true;
    EACH_LINE(line, steering)
    {
        if (line->state != QUEUED && !line->is_command) line->state = RETURNED;
    }
}

void steering_put_off(struct steering *steering)
{
    EACH_LINE(line, steering)
    {
        if (line->state == UNSENT) line->state = LATER;
    }
}

static void recall_text(struct program *program, struct line *line)
{
    uint64_t cursor = 0;
    for (bool more = true; more && line->text.len == 0;) {
        yyjson_val *page =
            ASK_SESSION(program, "page", ",\"after\":", cursor, ",\"limit\":", PAGE_EVENTS,
                        ",\"request_id\":", quoted(line->request_id));
        JSON_EACH (logged, json_get(page, "events")) {
            yyjson_val *event = json_get(logged, "event");
            if (json_get_is(event, "type", "steer.queued") &&
                slice_equals(json_get_string(event, "id"), line->id))
                line->text = arena_keep(&line->arena, json_get_string(event, "prompt"));
        }
        cursor = json_get_number(page, "next_cursor");
        more = json_get_true(page, "has_more");
    }
}

void steering_end(struct steering *steering, struct composer *draft)
{
    steering_put_off(steering);
    steering->is_refused = steering->is_stopped = false;
    struct buffer returned = buffer_in(&steering->program->scratch);
    for (struct line *line; (line = first_in(steering, RETURNED)) != NULL; drop(line)) {
        if (line->request_id.len > 0) recall_text(steering->program, line);
        PUT(&returned, line->text, "\n");
    }
    struct slice text = buffer_slice(&returned);
    composer_insert(draft, 0, draft->text.len > 0 ? text : slice_without(text, "\n"));
}

bool steering_take_later(struct steering *steering, struct slice *out)
{
    struct line *line = first_in(steering, LATER);
    if (line == NULL) return false;
    *out = JOIN(&steering->program->scratch, line->text);
    drop(line);
    return true;
}

void steering_put_rows(const struct steering *steering, struct stream *out, size_t width,
                       const char *later)
{
    const char *labels[] = {[UNSENT] = steering->is_refused ? later : "sending",
                            [QUEUED] = "queued",
                            [RETURNED] = "not sent",
                            [LATER] = later};
    size_t left = steering->lines.count;
    EACH_LINE(line, steering)
    {
        bool stands_for_more = left == MOST_ROWS && steering->lines.count > MOST_ROWS;
        if (left-- > MOST_ROWS) continue;
        const char *label = labels[line->state];
        begin_style(out, DIM);
        if (stands_for_more) {
            PUT(&out->pending, "  ", steering->lines.count - left, " earlier lines");
        } else {
            PUT(&out->pending, "  ", label, ": ");
            end_style(out);
            put_brief(&out->pending, line->text, width - MIN_OF(width, strlen(label) + 4));
        }
        end_style(out);
        PUT(&out->pending, "\n");
    }
}

void steering_close(struct steering *steering)
{
    for (struct line *line; (line = line_at(steering->lines.first)) != NULL; drop(line)) {
        if (line->state != QUEUED) SAY(steering->program, NOT_SENT, line->text);
    }
}
