#include "host/network.h"

#include "cairn.h"

/* Or an address that drops packets would cost five minutes for each try. */
#define CONNECT_SECONDS 15L

struct lazy_library libcurl = {"libcurl.so.4"};

struct network {
    struct reactor *reactor;
    CURLM *multi;
    uv_timer_t *timer;
    uv_thread_t starter;
    bool starting;
};

static void advance(struct network *network, curl_socket_t socket, int events)
{
    int count = 0;
    curl_multi_socket_action(network->multi, socket, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(network->multi, &count)) != NULL;) {
        struct transfer *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        CURLcode code = message->data.result;
        const char *error = transfer->error[0] != '\0' ? transfer->error : curl_easy_strerror(code);
        transfer->done(transfer, code == CURLE_OK ? NULL : error);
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

static void start_libcurl(void *context)
{
    struct network *network = context;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return;
    network->multi = curl_multi_init();
    curl_multi_setopt(network->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(network->multi, CURLMOPT_SOCKETDATA, network);
    curl_multi_setopt(network->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(network->multi, CURLMOPT_TIMERDATA, network);
}

void network_prepare(struct reactor *reactor)
{
    if (reactor->network != NULL) return;
    struct network *network = reactor->network = HEAP_NEW(&reactor->heap, struct network);
    network->reactor = reactor;
    network->timer = reactor_timer(reactor, network);
    require_uv(uv_thread_create(&network->starter, start_libcurl, network));
    network->starting = true;
}

static void finish_starting(struct network *network)
{
    if (network->starting) uv_thread_join(&network->starter);
    network->starting = false;
    if (network->multi == NULL) panic(&network->reactor->heap, "libcurl could not start");
}

void network_close(struct reactor *reactor)
{
    struct network *network = reactor->network;
    if (network == NULL) return;
    finish_starting(network);
    curl_multi_cleanup(network->multi);
    reactor_discard(network->timer);
    curl_global_cleanup();
}

/* libcurl ignores OpenSSL's two variables. Without them a hashed folder beats the bundle, which
 * takes 15 ms to read. */
static void choose_authorities(CURL *easy)
{
    const char *file = environment_variable("SSL_CERT_FILE");
    const char *folder = environment_variable("SSL_CERT_DIR");
    if (file == NULL && folder == NULL) curl_easy_getinfo(easy, CURLINFO_CAPATH, &folder);
    if (file == NULL && folder == NULL) return;
    curl_easy_setopt(easy, CURLOPT_CAINFO, file);
    curl_easy_setopt(easy, CURLOPT_CAPATH, folder);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, file);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, folder);
}

void transfer_init(struct transfer *transfer, struct reactor *reactor, const char *url)
{
    network_prepare(reactor);
    finish_starting(reactor->network);
    CURL *easy = curl_easy_init();
    if (easy == NULL) panic(&reactor->heap, "out of memory");
    transfer->reactor = reactor;
    transfer->easy = easy;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "cairn/" CAIRN_VERSION);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* Or closing a transfer would wait for a name lookup that hangs. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    choose_authorities(easy);
}

void transfer_start(struct transfer *transfer)
{
    CURLMcode code = curl_multi_add_handle(transfer->reactor->network->multi, transfer->easy);
    if (code != CURLM_OK) panic(&transfer->reactor->heap, curl_multi_strerror(code));
}

void transfer_close(struct transfer *transfer)
{
    if (transfer->easy == NULL) return;
    curl_multi_remove_handle(transfer->reactor->network->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    transfer->easy = NULL;
}
