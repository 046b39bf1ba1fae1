#include "model/context/rewrite.h"

#include "base/text.h"

/* Some Mistral models take no other length, and every other server takes this one. */
enum { CALL_ID_LENGTH = 9 };

struct rewriter {
    struct context *out;
    const struct context *in;
    const struct rewrite_plan *rewrite_plan;
    struct bridge *bridge;
    struct arena *scratch;
    size_t unproven;
};

static void add_text(struct rewriter *rewriter, struct message message, struct slice text)
{
    message.parts = &(struct part){.data = text};
    message.part_count = 1;
    message.origin = 0;
    context_add(rewriter->out, &message);
}

static struct slice pdf_note(struct arena *arena, struct slice names)
{
    return JOIN(arena, "[Set aside, and no longer readable: ", names,
                ". If your answer depends on that, say so.]");
}

/* No summary stands for a PDF, since its writer sees only the name. So the last ones stay, and the
 * model is told of the others. */
static void add_preface(struct rewriter *rewriter)
{
    enum { NAMES_BYTES = 600 };
    const struct rewrite_plan *plan = rewriter->rewrite_plan;
    struct buffer all = buffer_in(rewriter->scratch);
    for (size_t i = 0; i < plan->from; i++) {
        const struct message *message = &rewriter->in->messages[i];
        for (const struct part *part = message->parts; part < message->parts + message->part_count;
             part++) {
            if (part_is_pdf(part)) buffer_put_bytes(&all, (const char *)part, sizeof *part);
        }
    }
    size_t count = all.len / sizeof(struct part);
    struct part *parts = (void *)(buffer_reserve(&all, sizeof *parts) - all.len);
    /* After a refusal, they may be the cause. */
    size_t lost = count - (plan->images != REACH_NONE ? 0 : MIN_OF(plan->pdfs, count));
    struct buffer names = buffer_in(rewriter->scratch);
    for (size_t i = lost; i > 0 && names.len < NAMES_BYTES; i--)
        PUT(&names, names.len > 0 ? ", " : "", parts[i - 1].name);
    parts[count] =
        (struct part){lost == 0 ? plan->preface
                                : JOIN(rewriter->scratch, plan->preface, "\\n\\n",
                                       pdf_note(rewriter->scratch, buffer_slice(&names)))};
    context_add(rewriter->out, &(struct message){ROLE_USER, parts + lost, count - lost + 1});
}

static bool reaches(const struct rewriter *rewriter, enum reach reach, size_t index)
{
    if (index >= rewriter->in->count - rewriter->rewrite_plan->inputs) return false;
    return (reach & (index >= rewriter->unproven ? REACH_UNPROVEN : REACH_PROVEN)) != 0;
}

/* Adds `message`, which is or stands for the one at `index`. */
static void add_content(struct rewriter *rewriter, struct message message, size_t index)
{
    const struct rewrite_plan *rewrite_plan = rewriter->rewrite_plan;
    bool is_result = message.role == ROLE_RESULT;
    if (is_result && reaches(rewriter, rewrite_plan->results, index)) {
        add_text(rewriter, message,
                 slice_of("[This output was set aside: the provider refused it.]"));
        return;
    }

    struct part *parts = ARENA_ARRAY(rewriter->scratch, struct part, message.part_count);
    for (size_t i = 0; i < message.part_count; i++) {
        parts[i] = message.parts[i];
        if (parts[i].media_type.len > 0) {
            if (!reaches(rewriter, rewrite_plan->images, index)) continue;
            parts[i] =
                (struct part){part_is_pdf(&parts[i]) ? pdf_note(rewriter->scratch, parts[i].name)
                                                     : slice_of("[An image was set aside.]")};
            message.origin = 0;
        } else if (is_result && rewrite_plan->result_bytes > 0) {
            struct buffer clipped = buffer_in(rewriter->scratch);
            text_put_clipped(&clipped, parts[i].data,
                             rewrite_plan->result_bytes / message.part_count);
            if (slice_equals(parts[i].data, buffer_slice(&clipped))) continue;
            parts[i].data = buffer_slice(&clipped);
            message.origin = 0;
        }
    }
    message.parts = parts;
    context_add(rewriter->out, &message);
}

static bool add_reply(struct rewriter *rewriter, const struct buffer *stored, size_t origin)
{
    if (stored->len == 0) return false;
    context_add(
        rewriter->out,
        &(struct message){.role = ROLE_REPLY, .stored = buffer_slice(stored), .origin = origin});
    return true;
}

/* Adds the reply at `index` in plain form, with exactly one result for each call. */
static void add_plain_round(struct rewriter *rewriter, size_t index)
{
    const struct context *in = rewriter->in;
    struct plain_reply reply =
        in->provider->read_plain(rewriter->scratch, in->messages[index].stored);
    struct slice *old_ids = ARENA_ARRAY(rewriter->scratch, struct slice, reply.call_count);
    for (size_t i = 0; i < reply.call_count; i++) {
        old_ids[i] = reply.calls[i].id;
        reply.calls[i].id = bridge_random_name(rewriter->bridge, CALL_ID_LENGTH);
        reply.calls[i].kind = NO_SLICE;
    }
    struct buffer stored = buffer_in(rewriter->scratch);
    rewriter->out->provider->write_plain(&stored, rewriter->scratch, &reply);
    if (!add_reply(rewriter, &stored, 0)) return;

    size_t next = index + 1;
    for (size_t i = 0; i < reply.call_count; i++) {
        bool answered = next < in->count && in->messages[next].role == ROLE_RESULT &&
                        slice_equals(in->messages[next].call_id, old_ids[i]);
        struct message result =
            answered ? in->messages[next] : (struct message){.role = ROLE_RESULT, .failed = true};
        result.call_id = reply.calls[i].id;
        result.call_kind = NO_SLICE;
        result.call_index = i;
        if (answered) {
            add_content(rewriter, result, next++);
        } else {
            add_text(rewriter, result, slice_of("No result was recorded for this call."));
        }
    }
}

/* The media of these user messages, and then their texts as one. */
static struct message join_messages(struct arena *arena, const struct message *first,
                                    const struct message *end)
{
    struct buffer parts = buffer_in(arena);
    struct buffer text = buffer_in(arena);
    for (const struct message *message = first; message < end; message++) {
        for (size_t i = 0; i < message->part_count; i++) {
            const struct part *part = &message->parts[i];
            if (part->media_type.len > 0) {
                buffer_put_bytes(&parts, (const char *)part, sizeof *part);
            } else {
                PUT(&text, text.len > 0 ? "\\n\\n" : "", part->data);
            }
        }
    }
    struct part joined = {.data = buffer_slice(&text)};
    if (text.len > 0) buffer_put_bytes(&parts, (const char *)&joined, sizeof joined);
    return (struct message){
        .role = ROLE_USER, .parts = (void *)parts.ptr, .part_count = parts.len / sizeof joined};
}

static void join_user_messages(struct context *context, struct arena *scratch)
{
    struct context apart = *context;
    *context = (struct context){.arena.heap = apart.arena.heap, .provider = apart.provider};
    for (size_t i = 0, end; i < apart.count; i = end) {
        struct message message = apart.messages[i];
        end = i + 1;
        while (message.role == ROLE_USER && end < apart.count &&
               apart.messages[end].role == ROLE_USER) {
            end++;
        }
        if (end > i + 1) message = join_messages(scratch, apart.messages + i, apart.messages + end);
        context_add(context, &message);
        arena_reset(scratch);
    }
    context_clear(&apart);
}

void rewrite_context(struct context *out, const struct context *in,
                     const struct rewrite_plan *rewrite_plan, const struct provider *provider,
                     struct bridge *bridge)
{
    struct arena scratch = {.heap = &bridge->heap};
    struct rewriter rewriter = {out, in, rewrite_plan, bridge, &scratch, context_unproven(in)};
    struct message user = {.role = ROLE_USER};
    bool plain = rewrite_plan->plain || in->provider != provider;
    out->provider = provider;

    if (rewrite_plan->preface.len > 0) add_preface(&rewriter);
    for (size_t i = rewrite_plan->from; i < in->count; i++) {
        const struct message *message = &in->messages[i];
        if (message->role != ROLE_USER && out->count == 0) {
            add_text(&rewriter, user, slice_of("[The start of the conversation is missing.]"));
        }
        if (message->role == ROLE_REPLY && plain) {
            add_plain_round(&rewriter, i);
        } else if (message->role == ROLE_REPLY) {
            struct buffer stored = buffer_in(&scratch);
            provider->unbind(&stored, &scratch, message->stored);
            add_reply(&rewriter, &stored, i + 1);
        } else if (message->role == ROLE_USER || !plain) {
            struct message same = *message;
            same.origin = i + 1;
            add_content(&rewriter, same, i);
        }
        arena_reset(&scratch);
    }
    /* A paused reply cannot be resumed once it has been changed. */
    if (context_unproven(out) == out->count) add_text(&rewriter, user, slice_of("Go on."));
    if (rewrite_plan->joins) join_user_messages(out, &scratch);
    arena_free(&scratch);
}

struct rewrite_writer rewrite_begin(const struct context *before, const struct context *after)
{
    uint64_t kept = 0;
    for (size_t i = 0; i < after->count; i++) {
        if (after->messages[i].origin != 0) kept += message_bulk(&after->messages[i]).bytes;
    }
    return (struct rewrite_writer){before, after, .keeps = kept * 2 > before->added_bytes};
}

static bool was_unbound(const struct rewrite_writer *writer, const struct message *message)
{
    return !slice_equals(message->stored, writer->before->messages[message->origin - 1].stored);
}

struct record rewrite_next_record(struct rewrite_writer *writer, struct arena *arena)
{
    const struct message *messages = writer->after->messages;
    const struct message *first = &messages[writer->next++];
    if (!writer->keeps || first->origin == 0) return context_record_of(arena, writer->after, first);

    /* Unbinding parses, so a load is spared it for the replies that an earlier rewrite has been
     * over. */
    bool unbinds = was_unbound(writer, first);
    size_t until = first->origin;
    for (; writer->next < writer->after->count; writer->next++, until++) {
        const struct message *message = &messages[writer->next];
        if (message->origin != until + 1 || (!unbinds && was_unbound(writer, message))) break;
    }
    return (struct record){.kind = RECORD_KEPT_MESSAGES,
                           .notes = JOIN(arena, "{\"from\":", first->origin - 1, ",\"until\":",
                                         until, unbinds ? ",\"unbind\":true}" : "}")};
}

struct line {
    struct line *next;
    struct slice speaker;
    struct slice text;
};

static struct line **add_line(struct arena *arena, struct line **end, struct slice speaker,
                              struct slice text)
{
    if (text.len == 0) return end;
    *end = ARENA_NEW(arena, struct line);
    **end = (struct line){.speaker = speaker, .text = text};
    return &(*end)->next;
}

static struct line *read_lines(struct arena *arena, const struct context *context, size_t count,
                               bool with_results)
{
    struct line *lines = NULL;
    struct line **end = &lines;
    struct arena scratch = {.heap = arena->heap};
    for (const struct message *message = context->messages; count > 0; count--, message++) {
        if (message->role == ROLE_RESULT && !with_results) continue;
        const char *speaker = message->role == ROLE_USER ? "user"
                              : message->failed          ? "tool error"
                                                         : "tool result";
        for (size_t i = 0; i < message->part_count; i++) {
            const struct part *part = &message->parts[i];
            struct slice text = part_is_media(part) ? slice_of("(an image)") : part->data;
            if (part_is_pdf(part)) text = JOIN(arena, "(a PDF, ", part->name, ")");
            end = add_line(arena, end, slice_of(speaker), text);
        }
        if (message->role != ROLE_REPLY) continue;

        struct plain_reply reply = context->provider->read_plain(&scratch, message->stored);
        end = add_line(arena, end, slice_of("assistant"), arena_keep(arena, reply.text));
        for (size_t i = 0; i < reply.call_count; i++) {
            end =
                add_line(arena, end, JOIN(arena, "assistant calls ", escaped(reply.calls[i].name)),
                         JOIN(arena, escaped(reply.calls[i].input)));
        }
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return lines;
}

/* The longest that a line may be, so that long lines are cut before any short one is. */
static size_t fair_share(const struct line *lines, size_t limit)
{
    enum { SHORTEST = 200, LINE_OVERHEAD = 8 };
    size_t share = limit;
    for (; share > SHORTEST; share -= share / 4) {
        uint64_t total = 0;
        for (const struct line *line = lines; line != NULL; line = line->next) {
            total += line->speaker.len + LINE_OVERHEAD + MIN_OF(line->text.len, share);
        }
        if (total <= limit) break;
    }
    return share;
}

struct slice rewrite_transcript(struct arena *arena, const struct context *context, size_t count,
                                size_t limit, bool with_results)
{
    struct line *lines = read_lines(arena, context, count, with_results);
    size_t share = fair_share(lines, limit);
    struct buffer text = buffer_in(arena);
    for (const struct line *line = lines; line != NULL; line = line->next) {
        PUT(&text, "[", line->speaker, "]\\n");
        /* The first message is the task, or the summary of all that went before. */
        text_put_clipped(&text, line->text, line == lines ? MAX_OF(share, limit / 4) : share);
        PUT(&text, "\\n\\n");
    }
    if (text.len <= limit) return buffer_slice(&text);
    struct buffer clipped = buffer_in(arena);
    text_put_clipped(&clipped, buffer_slice(&text), limit);
    return buffer_slice(&clipped);
}
