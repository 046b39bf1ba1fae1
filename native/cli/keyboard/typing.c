#include "cli/keyboard/typing.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/keyboard/editor.h"
#include "cli/keyboard/tty.h"
#include "host/os/os.h"

#define QUESTION_HINT "Enter sends this, Tab sets it aside."

enum {
    PAUSE_MS = 700, /* Without a key for this long, the person has stopped typing. */
    TICK_MS = 100,
    DRAFT_ROWS = 5,
    WIDE_COLUMNS = 80,
    MOST_READS = 64, /* In one go, so that a flood of input holds nothing else up. */
};

static void render(struct typing *typing)
{
    struct stream *screen = &typing->program->err;
    struct status *status = &typing->program->display.status;
    struct stream rows = {.colours = screen->colours,
                          .pending = buffer_on_heap(screen->pending.heap)};
    size_t width = stream_width(screen);
    if (typing->is_listening) {
        steering_put_rows(&typing->steering, &rows, width,
                          typing->has_prompt ? "after this turn" : "not sent");
        if (typing->holds_question && typing->draft.text.len > 0) {
            put_styled(&rows, YELLOW, "  " QUESTION_HINT);
            PUT(&rows.pending, "\n");
        }
        size_t room = MAX_OF(status_most_rows(status) / 2, 1);
        composer_put_rows(&typing->draft, &rows, width, MIN_OF(room, DRAFT_ROWS));
    }
    bool invites = width >= WIDE_COLUMNS && rows.pending.len == 0;
    status->hint = !typing->is_listening ? NULL
                   : invites             ? "Type to steer, Esc stops"
                                         : "Esc stops";
    status_set_typed(status, buffer_slice(&rows.pending));
    status_redraw(status);
    buffer_free(&rows.pending);
}

static void press(struct typing *typing, struct key key)
{
    struct composer *draft = &typing->draft;
    bool sets_aside = key.kind == KEY_TAB && typing->holds_question;
    typing->is_set_aside = sets_aside;
    typing->typed_at = sets_aside || key.kind == KEY_ESCAPE ? 0 : uv_now(typing->overdue->loop);
    if (key.kind == KEY_ESCAPE) {
        steering_stop(&typing->steering);
        typing->program->interrupted = true;
    } else if (key.kind == KEY_ENTER) {
        struct slice text = buffer_slice(&draft->text);
        if (trim_space(text).len > 0) steering_add(&typing->steering, text);
        composer_clear(draft);
    } else if (key.kind == KEY_DELETE_OR_LEAVE && draft->text.len == 0 && typing->has_prompt) {
        steering_add(&typing->steering, slice_of("/exit"));
    } else if (!sets_aside) {
        composer_edit(draft, key);
    }
}

static bool has_input(void)
{
    return os_poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

static void listen_to_keys(struct typing *typing, bool on);
static void rest_is_overdue(uv_timer_t *timer);

/* Returns whether anything was there. */
static bool read_bytes(struct typing *typing)
{
    struct buffer *bytes = &typing->keys.bytes;
    size_t before = bytes->len;
    for (int i = 0; i < MOST_READS && typing->is_listening && has_input(); i++) {
        /* A parent that was stopped has lost us the terminal, and a read would stop us too. */
        if (tty_is_background(STDIN_FILENO)) {
            tty_give_back();
            listen_to_keys(typing, false);
            break;
        }
        ssize_t count = read(STDIN_FILENO, buffer_reserve(bytes, BUFSIZ), BUFSIZ);
        if (count > 0) bytes->len += (size_t)count;
        typing->has_hung_up = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
        if (typing->has_hung_up) listen_to_keys(typing, false);
    }
    return bytes->len > before;
}

/* Even when the time is up, the rest of a key may be waiting, if this process was kept busy. */
static void read_keys(struct typing *typing, bool is_time_up)
{
    bool has_more = read_bytes(typing);
    if (!has_more && !is_time_up) return;
    for (struct key key; keys_next(&typing->keys, !has_more, &key);) press(typing, key);
    uint64_t patience = keys_patience_ms(&typing->keys);
    uv_timer_stop(typing->overdue);
    if (patience > 0) timer_start(typing->overdue, rest_is_overdue, patience);
    if (!typing->keys.is_pasting) render(typing);
}

static void rest_is_overdue(uv_timer_t *timer)
{
    read_keys(timer->data, true);
}

static void readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    read_keys(poll->data, false);
}

/* libuv makes the descriptor non-blocking, for every process that shares it, so that is undone.
 * NULL if the terminal cannot be watched, as /dev/tty cannot on macOS. */
static uv_poll_t *watch_input(struct typing *typing)
{
    struct reactor *reactor = &typing->program->reactor;
    uv_poll_t *input = HEAP_NEW(&reactor->heap, uv_poll_t);
    int flags = fcntl(STDIN_FILENO, F_GETFL);
    int error = uv_poll_init(&reactor->loop, input, STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFL, flags);
    input->data = typing;
    if (error == 0) return input;
    heap_free(&reactor->heap, input);
    return NULL;
}

static void listen_to_keys(struct typing *typing, bool on)
{
    typing->is_listening = on && !typing->has_hung_up;
    if (typing->is_listening) tty_take(&typing->program->err);
    if (typing->input != NULL && typing->is_listening)
        uv_poll_start(typing->input, UV_READABLE, readable);
    if (typing->input != NULL && !typing->is_listening) uv_poll_stop(typing->input);
    render(typing);
}

/* After `fg`, the terminal has the shell's modes. */
static void continued(uv_signal_t *signal, int number)
{
    (void)number;
    struct typing *typing = signal->data;
    bool must_read = typing->redraw_prompt != NULL || typing->holds_question;
    if (must_read) tty_wait_for_foreground();
    if (must_read || typing->has_prompt || tty_is_taken()) tty_take(&typing->program->err);
    if (typing->redraw_prompt != NULL) {
        typing->redraw_prompt(typing->program);
    } else {
        listen_to_keys(typing, typing->holds_question ||
                                   (typing->hears_turn && tty_is_foreground(STDIN_FILENO)));
    }
}

/* Ctrl-Z. No SIGCONT follows if there is no shell to stop for, so this does not count on one. */
static void stopped(uv_signal_t *signal, int number)
{
    struct typing *typing = signal->data;
    struct display *display = &typing->program->display;
    bool was_animated = uv_is_active((uv_handle_t *)display->ticker);
    if (typing->redraw_prompt == NULL) display_animate(display, false);
    tty_give_back();
    uv_signal_stop(typing->continued);
    uv_signal_stop(signal);
    raise(number);
    uv_signal_start(signal, stopped, number);
    uv_signal_start(typing->continued, continued, SIGCONT);
    if (was_animated) display_animate(display, true);
    continued(signal, SIGCONT);
}

static void resized(uv_signal_t *signal, int number)
{
    (void)number;
    render(signal->data);
}

static uv_signal_t *watch_signal(struct typing *typing, int number, uv_signal_cb signalled)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    uv_signal_t *signal = reactor_signal(&typing->program->reactor, typing);
    if (number != SIGTSTP || action.sa_handler != SIG_IGN)
        uv_signal_start(signal, signalled, number);
    return signal;
}

struct typing *typing_open(struct program *program)
{
    if (program->typing != NULL) return program->typing;
    struct typing *typing = program->typing = ARENA_NEW(&program->arena, struct typing);
    typing->program = typing->steering.program = program;
    typing->keys.bytes = typing->draft.text = buffer_on_heap(&program->reactor.heap);
    typing->input = editor_available(program) ? watch_input(typing) : NULL;
    typing->overdue = reactor_timer(&program->reactor, typing);
    typing->stopped = watch_signal(typing, SIGTSTP, stopped);
    typing->continued = watch_signal(typing, SIGCONT, continued);
    typing->resized = watch_signal(typing, SIGWINCH, resized);
    return typing;
}

void typing_begin_conversation(struct program *program)
{
    typing_open(program)->has_prompt = true;
    tty_take(&program->err);
}

/* The reader of a pipe may be a pager. Input that waits already was typed for the shell. */
static bool may_have_rival(void)
{
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) != 0) return true;
    return S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode) ||
           (tty_is_foreground(STDIN_FILENO) && has_input());
}

void typing_begin_turn(struct program *program)
{
    if (!program->err.is_terminal && !editor_available(program)) return;
    struct typing *typing = typing_open(program);
    typing->hears_turn = typing->input != NULL && program->display.mode == DISPLAY_LIVE &&
                         (typing->has_prompt || !may_have_rival());
    typing_attend(typing);
}

void typing_attend(struct typing *typing)
{
    if (typing == NULL) return;
    /* A shell sends no signal when it brings a running job to the foreground. */
    if (typing->hears_turn && !typing->is_listening && !typing->has_hung_up &&
        tty_is_foreground(STDIN_FILENO))
        listen_to_keys(typing, true);
    if (typing->program->interrupted) steering_stop(&typing->steering);
    if (steering_send(&typing->steering)) render(typing);
}

void typing_publish(struct program *program, yyjson_val *logged)
{
    struct typing *typing = program->typing;
    if (typing == NULL || !editor_available(program)) {
        display_event(&program->display, logged);
    } else if (steering_publish(&typing->steering, logged)) {
        render(typing);
    }
}

void typing_stop(struct typing *typing)
{
    if (typing != NULL) steering_stop(&typing->steering);
}

static bool is_within_key(const struct typing *typing)
{
    return typing->is_listening && keys_patience_ms(&typing->keys) > 0;
}

static bool has_just_typed(const struct typing *typing)
{
    return typing->typed_at > 0 && uv_now(typing->overdue->loop) < typing->typed_at + PAUSE_MS;
}

/* Half a key or a paste cannot be left to the prompt, nor half a sentence to the shell. */
void typing_end_turn(struct typing *typing)
{
    if (typing == NULL) return;
    struct program *program = typing->program;
    while (program->stopped_by == 0 &&
           (is_within_key(typing) || (!typing->has_prompt && has_just_typed(typing)))) {
        if (program->interrupted) typing->typed_at = 0;
        program->interrupted = false;
        program_wait(program, -1, TICK_MS, NULL);
    }
    program->interrupted = false; /* It was meant for the turn, and would clear the prompt. */
    typing->hears_turn = false;
    typing->typed_at = 0;
    listen_to_keys(typing, false);
    if (!typing->has_prompt) tty_give_back();
    steering_end(&typing->steering, &typing->draft);
}

void typing_hold_question(struct typing *typing)
{
    struct stream *screen = &typing->program->err;
    tty_wait_for_foreground();
    typing->holds_question = true;
    listen_to_keys(typing, true);
    read_keys(typing, false);
    if (!typing->hears_turn) steering_put_off(&typing->steering); /* They were for the shell. */
    if (screen->is_terminal || typing->draft.text.len == 0 || typing->is_set_aside) return;
    PUT(&screen->pending, "> ");
    put_text(&screen->pending, buffer_slice(&typing->draft.text));
    PUT(&screen->pending, "\n  " QUESTION_HINT "\n");
    stream_flush(screen);
}

bool typing_wait_for_pause(struct typing *typing)
{
    struct program *program = typing->program;
    if (steering_send(&typing->steering)) render(typing);
    read_keys(typing, false);
    bool has_draft = typing->draft.text.len > 0 && !typing->is_set_aside;
    if (typing->has_hung_up || !(has_draft || is_within_key(typing) || has_just_typed(typing)))
        return true;
    if (program->err.is_terminal)
        status_draw(&program->display.status, slice_of("a question waits"), 0);
    program_wait(program, -1, TICK_MS, &program->host.is_due);
    return false;
}

void typing_release_question(struct typing *typing)
{
    typing->holds_question = false;
    status_hide(&typing->program->display.status);
    listen_to_keys(typing, false);
}

void typing_take_over(struct typing *typing)
{
    if (typing->has_prompt || typing->hears_turn) {
        tty_take(&typing->program->err);
    } else {
        tty_give_back();
    }
}

void typing_close(struct typing *typing)
{
    if (typing == NULL) return;
    tty_give_back();
    steering_close(&typing->steering);
    struct slice unsent = trim_space(buffer_slice(&typing->draft.text));
    if (unsent.len > 0) SAY(typing->program, NOT_SENT, unsent);
    reactor_discard(typing->input);
    reactor_discard(typing->overdue);
    reactor_discard(typing->stopped);
    reactor_discard(typing->continued);
    reactor_discard(typing->resized);
    buffer_free(&typing->keys.bytes);
    buffer_free(&typing->draft.text);
}
