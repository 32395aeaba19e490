/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One question and its answer: the window, timeouts, busy agents and
 * redirection.  Each attempt has a transaction of its own, so an answer that is
 * late or comes twice matches nothing.
 */
#include "engine.h"

enum {
	MAX_REDIRECTIONS = 4,
	/* An agent may claim two hours.  Only the caller can ask for more. */
	LONGEST_WAIT_MS = 60000,
	FIRST_PAUSE_MS = 32,
	PAUSE_DOUBLINGS = 5,
};

static struct ibdm *owner(const struct request *request)
{
	return request->peer->port->dm;
}

void request_submit(struct request *request, struct peer *peer,
		    struct query query, request_done *done)
{
	*request = (struct request){
		.state = REQUEST_QUEUED,
		.peer = peer,
		.query = query,
		.done = done,
	};
	TAILQ_INSERT_TAIL(&owner(request)->queued, request, entry);
}

void request_cancel(struct request *request)
{
	if (request->state == REQUEST_QUEUED) {
		TAILQ_REMOVE(&owner(request)->queued, request, entry);
	} else if (request->state != REQUEST_IDLE) {
		TAILQ_REMOVE(&owner(request)->active, request, entry);
		owner(request)->active_count--;
	}
	request->state = REQUEST_IDLE;
}

static void finish(struct request *request, enum ibdm_error error,
		   const struct message *answer)
{
	request_cancel(request);
	request->done(request, error, answer);
}

static bool is_resolving(const struct request *request)
{
	return request->unresolved.global;
}

static struct query current_query(const struct request *request)
{
	if (is_resolving(request))
		return query_path(request->peer->port->facts.lid,
				  &request->unresolved);
	return request->query;
}

static void attempt(struct request *request)
{
	struct port *port = request->peer->port;
	const struct peer *peer = is_resolving(request) ? &port->sa : request->peer;
	/* The agent's own time, and a quarter more for the journey. */
	unsigned int claimed_ms = peer->response_ms + peer->response_ms / 4;
	struct query query = current_query(request);
	struct ibdm *dm = port->dm;
	struct envelope envelope = {
		.to = peer->address,
		.timeout_ms = MAX(dm->timeout_ms, MIN(claimed_ms, LONGEST_WAIT_MS)),
		.from_listener = query.attribute == UMAD_ATTR_INFORM_INFO,
	};
	uint8_t mad[MAD_BYTES];
	enum ibdm_error error;

	/* OpenSM takes 0 for no transaction. */
	dm->transaction = dm->transaction + 1 ?: 1;
	request->transaction = dm->transaction;
	request->state = REQUEST_SENT;
	request->sent_to = peer->address.global ? 0 : peer->address.lid;
	wire_encode(mad, &query, request->transaction);
	error = port_send(port, envelope, mad);
	request->due_ms = transport_now_ms() + envelope.timeout_ms;
	if (error)
		finish(request, error, NULL);
}

static uint64_t patience_ms(const struct ibdm *dm)
{
	return (uint64_t)dm->timeout_ms * (dm->retries + 1);
}

static void time_out(struct request *request, uint64_t now)
{
	struct ibdm *dm = owner(request);
	/* Only a long response time ends the retries before their number does. */
	bool overdue = request->peer->response_ms > dm->timeout_ms &&
		       now - request->started_ms >=
			       MAX(patience_ms(dm), LONGEST_WAIT_MS);

	if (request->silences++ >= dm->retries || overdue)
		finish(request, IBDM_NO_ANSWER, NULL);
	else
		attempt(request);
}

/* A busy agent gets as long as a silent one, and is asked ever less often. */
static void pause_for_busy(struct request *request)
{
	uint64_t now = transport_now_ms();

	if (now - request->started_ms >= patience_ms(owner(request))) {
		finish(request, IBDM_BUSY, NULL);
		return;
	}
	request->state = REQUEST_PAUSED;
	request->due_ms = now + (FIRST_PAUSE_MS << request->pauses);
	request->pauses = MIN(request->pauses + 1, PAUSE_DOUBLINGS);
}

/* Fills in what the agent left open.  False if we cannot send there. */
static bool complete_address(const struct peer *peer, struct address *to)
{
	const struct port *port = peer->port;
	int index;

	if (!to->lid && !to->global)
		to->lid = peer->address.lid;
	if (to->qp <= GSI_QP) {
		to->qp = GSI_QP;
		to->qkey = UMAD_QKEY;
	}
	if (!(to->pkey & PKEY_PARTITION))
		to->pkey = peer->address.pkey;
	index = port_pkey_index(port, to->pkey | PKEY_FULL_MEMBER);
	if (index < 0 || to->lid >= UNICAST_LIDS)
		return false;
	to->pkey = port->facts.pkeys[index];
	/* Only QP1 joins the parts of a table, and only the SA resolves a GID. */
	return peer != &port->sa || (to->lid && to->qkey == UMAD_QKEY);
}

static void redirect(struct request *request, const struct message *answer)
{
	struct class_info info;

	if (request->redirections++ == MAX_REDIRECTIONS ||
	    !wire_class_info(answer, &info) ||
	    !complete_address(request->peer, &info.redirect)) {
		finish(request, IBDM_BAD_REDIRECT, NULL);
		return;
	}
	request->peer->response_ms = MAX(request->peer->response_ms, info.response_ms);
	if (info.redirect.lid)
		request->peer->address = info.redirect;
	else
		request->unresolved = info.redirect;
	attempt(request);
}

static void resolve(struct request *request, const struct message *answer)
{
	if (answer->status || !wire_path(answer, &request->unresolved)) {
		finish(request, IBDM_BAD_REDIRECT, NULL);
		return;
	}
	request->peer->address = request->unresolved;
	request->unresolved.global = false;
	attempt(request);
}

static bool awaits(const struct request *request, const struct port *port,
		   uint16_t lid, const struct message *message)
{
	struct query query;

	if (request->transaction != message->transaction ||
	    request->state != REQUEST_SENT || request->peer->port != port ||
	    (request->sent_to && request->sent_to != lid))
		return false;
	query = current_query(request);
	return wire_answers(message, &query);
}

void requests_receive(struct port *port, uint16_t lid,
		      const struct message *message)
{
	struct request *request;

	TAILQ_FOREACH(request, &port->dm->active, entry)
		if (awaits(request, port, lid, message))
			break;
	if (!request)
		return;
	if (message->class == UMAD_CLASS_SUBN_ADM) {
		/* So Linux answers in place of a manager that has stopped. */
		if (message->status == UMAD_STATUS_ATTR_NOT_SUPPORTED) {
			finish(request, IBDM_NO_ANSWER, NULL);
			return;
		}
		port->sa_heard_ms = transport_now_ms();
	}
	if (message->status & UMAD_STATUS_BUSY)
		pause_for_busy(request);
	else if (is_resolving(request))
		resolve(request, message);
	else if (message->status & UMAD_STATUS_REDIRECT)
		redirect(request, message);
	else
		finish(request, message->status ? IBDM_REFUSED : IBDM_OK, message);
}

static struct request *first_due(const struct ibdm *dm)
{
	struct request *request, *first = NULL;

	TAILQ_FOREACH(request, &dm->active, entry)
		if (!first || request->due_ms < first->due_ms)
			first = request;
	return first;
}

static bool can_send(const struct ibdm *dm)
{
	return !TAILQ_EMPTY(&dm->queued) && dm->active_count < dm->window;
}

uint64_t requests_due_ms(const struct ibdm *dm)
{
	const struct request *first = first_due(dm);

	if (can_send(dm))
		return 0;
	return first ? first->due_ms : NEVER;
}

void requests_run(struct ibdm *dm)
{
	uint64_t now = transport_now_ms();
	struct request *request;

	/* Ending one request may cancel any other, so each search starts anew. */
	while ((request = first_due(dm)) && request->due_ms <= now) {
		if (request->state == REQUEST_PAUSED)
			attempt(request);
		else
			time_out(request, now);
	}
	while (can_send(dm)) {
		request = TAILQ_FIRST(&dm->queued);
		TAILQ_REMOVE(&dm->queued, request, entry);
		TAILQ_INSERT_TAIL(&dm->active, request, entry);
		dm->active_count++;
		request->started_ms = now;
		attempt(request);
	}
}
