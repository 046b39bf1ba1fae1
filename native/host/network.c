#include "host/network.h"

#include <pthread.h>

#include "cairn.h"
#include "host/exhaustion.h"

/* Or an address that drops packets would cost five minutes for each try. */
#define CONNECT_SECONDS 15L

/* From 7.87 on, libcurl makes the writes of TLS itself, in a way that raises no SIGPIPE. */
enum { SIGNAL_FREE_VERSION = 0x075700 };

/* Two for the resolver's thread, a socket, and a file of certificates. */
enum { TRANSFER_DESCRIPTORS = 4 };

/* Before 7.84, libcurl cannot start or stop on two threads at once. */
static pthread_mutex_t libcurl_mutex = PTHREAD_MUTEX_INITIALIZER;

struct network {
    struct reactor *reactor;
    CURLM *multi;
    uv_timer_t *timer;
    bool needs_bundle;
};

static void set_authorities(CURL *easy, const char *file, const char *folder)
{
    curl_easy_setopt(easy, CURLOPT_CAINFO, file);
    curl_easy_setopt(easy, CURLOPT_CAPATH, folder);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, file);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, folder);
}

/* libcurl ignores the variables that curl reads. Without them the system's hashed folder is tried
 * first, since its bundle takes 15 ms to read. Before 7.84 libcurl names neither, and reads both.
 */
static void choose_authorities(struct transfer *transfer)
{
    const char *file = environment_variable("SSL_CERT_FILE");
    const char *folder = environment_variable("SSL_CERT_DIR");
    const char *usual_file = NULL;
    const char *usual_folder = NULL;
    if (file == NULL) file = environment_variable("CURL_CA_BUNDLE");
    curl_easy_getinfo(transfer->easy, CURLINFO_CAINFO, &usual_file);
    curl_easy_getinfo(transfer->easy, CURLINFO_CAPATH, &usual_folder);
    bool is_usual =
        file == NULL && usual_folder != NULL &&
        (folder == NULL || slice_is(slice_without(slice_of(folder), "/"), usual_folder));
    transfer->skips_bundle = is_usual && !transfer->reactor->network->needs_bundle;
    if (is_usual) {
        set_authorities(transfer->easy, transfer->skips_bundle ? NULL : usual_file, usual_folder);
    } else if (file != NULL || folder != NULL) {
        set_authorities(transfer->easy, file, folder);
    }
}

/* The folder may lack what the bundle has, or be empty. Nothing has been sent yet. */
static void retry_with_bundle(struct network *network, struct transfer *transfer)
{
    network->needs_bundle = true;
    curl_multi_remove_handle(network->multi, transfer->easy);
    choose_authorities(transfer);
    transfer_start(transfer);
}

static const int shortages[] = {UV_EMFILE, UV_ENFILE, UV_ENOMEM, UV_ENOBUFS};

bool network_is_shortage(struct slice error)
{
    for (size_t i = 0; i < COUNT_OF(shortages); i++) {
        if (slice_is(error, uv_strerror(shortages[i]))) return true;
    }
    return slice_is(error, OUT_OF_MEMORY);
}

/* libcurl blames the server for the process's own shortage. */
static const char *explain(struct transfer *transfer, CURLcode code)
{
    struct reactor *reactor = transfer->reactor;
    long number = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &number);
    int status = check_descriptors(TRANSFER_DESCRIPTORS);
    if (status == 0) status = uv_translate_sys_error((int)number);
    const char *cause = code == CURLE_OUT_OF_MEMORY ? OUT_OF_MEMORY : NULL;
    for (size_t i = 0; cause == NULL && i < COUNT_OF(shortages); i++) {
        if (status == shortages[i]) cause = uv_strerror(status);
    }
    if (cause != NULL && reactor->stops_at_shortage) reactor_fail(reactor, cause);
    if (cause != NULL) return cause;
    return transfer->error[0] != '\0' ? transfer->error : curl_easy_strerror(code);
}

static void advance(struct network *network, curl_socket_t socket, int events)
{
    int count = 0;
    if (curl_multi_socket_action(network->multi, socket, events, &count) == CURLM_OUT_OF_MEMORY)
        reactor_fail(network->reactor, OUT_OF_MEMORY);
    for (CURLMsg *message; (message = curl_multi_info_read(network->multi, &count)) != NULL;) {
        struct transfer *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        CURLcode code = message->data.result;
        if (code == CURLE_PEER_FAILED_VERIFICATION && transfer->skips_bundle) {
            retry_with_bundle(network, transfer);
            continue;
        }
        transfer->done(transfer, code == CURLE_OK ? NULL : explain(transfer, code));
    }
}

static void socket_ready(uv_poll_t *poll, int status, int events)
{
    uv_os_fd_t socket = -1;
    uv_fileno((uv_handle_t *)poll, &socket);
    /* On an error libcurl is let try both ways, so that it learns the cause itself. */
    bool readable = status < 0 || (events & UV_READABLE) != 0;
    bool writable = status < 0 || (events & UV_WRITABLE) != 0;
    advance(poll->data, socket,
            (readable ? CURL_CSELECT_IN : 0) | (writable ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *poll)
{
    (void)easy;
    struct network *network = context;
    if (what == CURL_POLL_REMOVE) {
        reactor_discard(poll);
        return 0;
    }
    if (poll == NULL) {
        poll = reactor_poll(network->reactor, socket, network);
        curl_multi_assign(network->multi, socket, poll);
    }
    int events = ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                 ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);
    uv_poll_start(poll, events, socket_ready);
    return 0;
}

static void timer_fired(uv_timer_t *timer)
{
    advance(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long milliseconds, void *context)
{
    (void)multi;
    struct network *network = context;
    if (milliseconds < 0) return uv_timer_stop(network->timer);
    timer_start(network->timer, timer_fired, (uint64_t)milliseconds);
    return 0;
}

static CURLM *start_libcurl(void)
{
    pthread_mutex_lock(&libcurl_mutex);
    bool has_started = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    CURLM *multi = has_started ? curl_multi_init() : NULL;
    if (has_started && multi == NULL) curl_global_cleanup();
    pthread_mutex_unlock(&libcurl_mutex);
    return multi;
}

static void stop_libcurl(CURLM *multi)
{
    curl_multi_cleanup(multi);
    pthread_mutex_lock(&libcurl_mutex);
    curl_global_cleanup();
    pthread_mutex_unlock(&libcurl_mutex);
}

static struct network *network_of(struct reactor *reactor)
{
    if (reactor->network != NULL) return reactor->network;
    struct network *network = HEAP_NEW(&reactor->heap, struct network);
    network->reactor = reactor;
    network->timer = reactor_timer(reactor, network);
    return reactor->network = network;
}

const char *network_start(struct reactor *reactor)
{
    struct network *network = network_of(reactor);
    if (network->multi != NULL) return NULL;
    network->multi = start_libcurl();
    if (network->multi == NULL)
        return "cannot start libcurl: too little memory, or too many open files";
    curl_multi_setopt(network->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(network->multi, CURLMOPT_SOCKETDATA, network);
    curl_multi_setopt(network->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(network->multi, CURLMOPT_TIMERDATA, network);
    return NULL;
}

void network_close(struct reactor *reactor)
{
    struct network *network = reactor->network;
    if (network == NULL) return;
    if (network->multi != NULL) stop_libcurl(network->multi);
    reactor_discard(network->timer);
}

void transfer_require(struct transfer *transfer, CURLcode code)
{
    if (code == CURLE_OUT_OF_MEMORY) reactor_fail(transfer->reactor, OUT_OF_MEMORY);
}

void transfer_init(struct transfer *transfer, struct reactor *reactor, const char *url)
{
    const char *error = network_start(reactor);
    if (error != NULL) heap_panic(&reactor->heap, error);
    CURL *easy = curl_easy_init();
    if (easy == NULL) heap_panic(&reactor->heap, OUT_OF_MEMORY);
    transfer->reactor = reactor;
    transfer->easy = easy;
    transfer_require(transfer, curl_easy_setopt(easy, CURLOPT_URL, url));
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "cairn/" CAIRN_VERSION);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* Or closing a transfer would wait for a name lookup that hangs, as it does before 7.87. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    /* Or libcurl would change the whole process's handling of SIGPIPE, each time it runs. */
    bool is_signal_free = curl_version_info(CURLVERSION_NOW)->version_num >= SIGNAL_FREE_VERSION;
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, (long)is_signal_free);
    choose_authorities(transfer);
}

void transfer_start(struct transfer *transfer)
{
    if (transfer->reactor->failure != NULL) return; /* X3. It may lack its body. */
    CURLMcode code = curl_multi_add_handle(transfer->reactor->network->multi, transfer->easy);
    if (code != CURLM_OK) reactor_fail(transfer->reactor, curl_multi_strerror(code));
}

void transfer_close(struct transfer *transfer)
{
    if (transfer->easy == NULL) return;
    curl_multi_remove_handle(transfer->reactor->network->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    transfer->easy = NULL;
}
