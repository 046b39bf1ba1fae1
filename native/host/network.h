/* network.h: libcurl on the reactor. It brings TLS, proxies, HTTP/2 and reused connections.
 *
 * The system's libcurl may be as old as 7.62, whatever the headers say. Call no newer function, and
 * let nothing depend on a newer option, which it refuses. */
#ifndef CAIRN_HOST_NETWORK_H
#define CAIRN_HOST_NETWORK_H

/* The options that replace the deprecated ones are unknown to the oldest libcurl that works. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

#include "host/reactor.h"

struct transfer {
    /* `error` is NULL on success. The transfer lasts until transfer_close. */
    void (*done)(struct transfer *transfer, const char *error);
    struct reactor *reactor;
    CURL *easy;
    bool skips_bundle;
    char error[CURL_ERROR_SIZE];
};

/* Starts libcurl, unless that is done. Returns why it cannot, or NULL. A transfer would panic
 * instead. */
const char *network_start(struct reactor *reactor);

/* Whether a transfer's error says that this process lacks descriptors or memory. */
bool network_is_shortage(struct slice error);

/* Prepares `easy` for `url`. It speaks HTTP or HTTPS only, and follows no redirect. */
void transfer_init(struct transfer *transfer, struct reactor *reactor, const char *url);

/* Takes the result of setting an option that libcurl copies. */
void transfer_require(struct transfer *transfer, CURLcode code);
void transfer_start(struct transfer *transfer);

/* Not from inside one of libcurl's own callbacks. `done` is not one. */
void transfer_close(struct transfer *transfer);

void network_close(struct reactor *reactor);

#endif
