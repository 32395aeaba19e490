/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The library's state.  Work moves down this list, one answer at a time:
 *
 *   ports.c    follows the local ports, and starts a survey on each active one
 *   survey.c   asks the SA for a port's targets: far ports that support DM
 *   units.c    gathers all targets into units, and publishes what changed
 *   probe.c    asks one unit about itself
 *   request.c  carries the questions of surveys and probes
 */
#ifndef IBDM_ENGINE_H
#define IBDM_ENGINE_H

#include <sys/param.h>
#include <sys/queue.h>

#include "transport.h"

#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

enum { SUBSCRIPTIONS = 3 };

/* An agent that we talk to.  A redirection changes its address. */
struct peer {
	struct port *port;
	struct address address;
	unsigned int response_ms; /* 0 until the agent has told us */
};

struct request;

/* @answer is set for IBDM_OK and IBDM_REFUSED.  May reuse or free @request. */
typedef void request_done(struct request *request, enum ibdm_error error,
			  const struct message *answer);

/* All zeros is idle. */
struct request {
	TAILQ_ENTRY(request) entry;
	enum { REQUEST_IDLE, REQUEST_QUEUED, REQUEST_SENT, REQUEST_PAUSED } state;
	struct peer *peer;
	struct query query;
	request_done *done;
	uint64_t started_ms, due_ms;
	uint32_t transaction;
	uint16_t sent_to; /* a LID, or 0 if a router may answer */
	uint8_t silences, pauses, redirections;
	struct address unresolved; /* while "global", the SA is asked for its LID */
};

TAILQ_HEAD(request_list, request);

struct target {
	LIST_ENTRY(target) entry;
	struct port *port;
	uint16_t lid;
	bool listed; /* in the SA's latest table */
	bool stale; /* to be looked up */
	bool renewed; /* looked up since its unit was last probed */
	struct target_facts {
		struct node_record node;
		struct ibdm_path *paths; /* an array */
		size_t path_count;
	} known, learning;
	unsigned int pkey_index;
	struct request request;
};

/* Outlives its card, so that nothing points at a port that is gone. */
struct port {
	struct port *next;
	struct ibdm *dm;
	struct port_facts facts;
	struct link *link;
	bool present, seen, announced;
	bool deaf; /* it gets no events */
	enum ibdm_error error;
	struct ibdm_port public;
	uint64_t restart_ms;
	unsigned int failures;

	struct peer sa;
	uint64_t sa_heard_ms;
	bool sa_filters, surveying;
	enum ibdm_error survey_error, subscription_error;
	uint32_t listener_qp;
	bool subscribed;
	struct request request, subscriptions[SUBSCRIPTIONS];
	size_t pending;
	LIST_HEAD(, target) targets;
	uint64_t relist_ms;
	unsigned int relists;
};

struct unit {
	struct unit *next;
	struct ibdm *dm;
	struct node_record node;
	struct ibdm_path *paths; /* an array */
	size_t path_count;
	struct probe *probe;
	bool probe_again;
	unsigned int reprobed_slot;
	struct ibdm_unit *public; /* NULL until the first probe has ended */
};

struct ibdm {
	struct transport *transport;
	unsigned int timeout_ms, retries, window, rescan_s, first_port;
	char device[UMAD_CA_NAME_LEN];
	unsigned int port_number;

	ibdm_callback *callback; /* set while watching */
	void *context;
	bool in_callback, out_of_memory;

	struct request_list queued, active;
	unsigned int active_count;
	uint32_t transaction;

	struct port *ports;
	struct unit *units;
	uint64_t refresh_ms, gather_ms;
};

/* ibdm.c */
/* Zeroed.  A failure is also reported by the public call under way. */
void *engine_alloc(struct ibdm *dm, size_t count, size_t size);
void engine_emit(struct ibdm *dm, struct ibdm_event event);

/* request.c */
/* Only queues the request, so @done never runs before this returns. */
void request_submit(struct request *request, struct peer *peer,
		    struct query query, request_done *done);
void request_cancel(struct request *request);
void requests_receive(struct port *port, uint16_t lid,
		      const struct message *message);
/* Handles timeouts, and fills the window. */
void requests_run(struct ibdm *dm);
uint64_t requests_due_ms(const struct ibdm *dm);

/* ports.c */
/* Reads the host's ports, and restarts those that changed or are due. */
enum ibdm_error ports_refresh(struct ibdm *dm, bool restart_all);
void ports_run(struct ibdm *dm);
uint64_t ports_due_ms(const struct ibdm *dm);
void ports_notify(struct ibdm *dm, const struct arrival *arrival);
void ports_free(struct ibdm *dm);
struct port *port_of(const struct ibdm *dm, const struct ibdm_path *path);
/* The entry with this very key, or else one of its partition; or -1. */
int port_pkey_index(const struct port *port, uint16_t pkey);
enum ibdm_error port_send(struct port *port, struct envelope envelope,
			  const uint8_t mad[MAD_BYTES]);
void port_surveyed(struct port *port, enum ibdm_error error);

/* survey.c */
/* Subscribes if watching, and looks up every target. */
void survey_start(struct port *port);
/* Looks up only the targets that are new or stale. */
void survey_relist(struct port *port);
void survey_cancel(struct port *port);
void survey_forget(struct port *port);
void survey_unsubscribe(struct port *port);
void survey_take_report(struct port *port, const struct arrival *arrival,
			const struct message *report);

/* units.c */
void units_gather(struct ibdm *dm);
/* Ends the unit's probe, and takes over its @result. */
void unit_publish(struct unit *unit, struct ibdm_unit *result);
void units_free(struct ibdm *dm);

/* probe.c */
/* With @only, other controllers are kept unless the unit's list has changed. */
void probe_start(struct unit *unit, const uint64_t *only);
void probe_cancel(struct unit *unit);
void result_free(struct ibdm_unit *result);

#endif
