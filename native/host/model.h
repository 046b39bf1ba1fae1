/* model.h: the core's requests to a model, over HTTP and over the Responses WebSocket. */
#ifndef CAIRN_HOST_MODEL_H
#define CAIRN_HOST_MODEL_H

#include "host/host.h"

struct transfer;

/* Points `transfer` at the endpoint of `request`, with the service's query and headers. Free the
 * result when the transfer is over. */
struct curl_slist *model_prepare(struct transfer *transfer, struct host *host, yyjson_val *request);

/* A POST, or with no body a GET. */
void model_request(struct host *host, uint32_t id, yyjson_val *request, struct slice body);
void model_socket_open(struct host *host, uint32_t id, yyjson_val *request);

/* `job` is that of the `socket_open`, or NULL if the socket has closed. */
void model_socket_send(struct host *host, uint32_t id, struct job *job, struct slice frame);

/* Answers with a response's status and headers. */
void model_answer_head(struct job *job, const struct service *service, struct slice head);

/* Releases the job and gives its last answer. `error` is empty after a whole response. */
void model_answer_end(struct job *job, struct slice error);

#endif
