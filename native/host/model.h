/* model.h: the core's requests to a model, over HTTP and over the Responses WebSocket. */
#ifndef CAIRN_HOST_MODEL_H
#define CAIRN_HOST_MODEL_H

#include "host/host.h"

void model_post(struct host *host, uint32_t id, yyjson_val *request, struct slice body);
void model_socket_open(struct host *host, uint32_t id, yyjson_val *request);

/* `job` is that of the `socket_open`, or NULL if the socket has closed. */
void model_socket_send(struct host *host, uint32_t id, struct job *job, struct slice frame);

/* Answers with a response's status and headers. */
void model_answer_head(struct job *job, struct slice head);

/* Answers with the body of a refusal, less the credential, which some servers quote. */
void model_answer_refusal(struct job *job, struct slice body);

#endif
