/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What one port learns from its SA: the SA's abilities, subscriptions, the table
 * of ports that support DM, and for each of those its node and paths.  If the SA
 * fails, what was known stands, since a fabric works on without its manager.
 *
 * A notice is only a reason to ask again.
 */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum { STATUS_NO_RECORDS = UMAD_SA_STATUS_NO_RECORDS << 8 };

/* The last tells of a target that starts on a port that was up already. */
static const uint16_t notices[SUBSCRIPTIONS] = {
	NOTICE_PORT_UP, NOTICE_PORT_DOWN, NOTICE_CAPABILITIES
};

/* OpenSM passes a port's notice on before its own tables show the change. */
static const unsigned int relist_delays_ms[] = { 100, 1000, 4000, 15000 };

static void free_target(struct target *target)
{
	request_cancel(&target->request);
	LIST_REMOVE(target, entry);
	free(target->known.paths);
	free(target->learning.paths);
	free(target);
}

static void drop_targets(struct port *port, bool listed_too)
{
	struct target *next = LIST_FIRST(&port->targets);

	while (next) {
		struct target *target = next;

		next = LIST_NEXT(target, entry);
		if (listed_too || !target->listed)
			free_target(target);
	}
}

void survey_forget(struct port *port)
{
	drop_targets(port, true);
	port->relist_ms = NEVER;
}

void survey_cancel(struct port *port)
{
	struct target *target;

	request_cancel(&port->request);
	for (size_t i = 0; i < SUBSCRIPTIONS; i++)
		request_cancel(&port->subscriptions[i]);
	LIST_FOREACH(target, &port->targets, entry)
		request_cancel(&target->request);
	port->surveying = false;
}

static void note_failure(struct port *port, enum ibdm_error error)
{
	if (error == IBDM_NO_ANSWER || error == IBDM_BUSY)
		error = IBDM_SA_SILENT;
	else if (error >= IBDM_NO_ANSWER)
		error = IBDM_SA_REFUSED;
	port->survey_error = port->survey_error ?: error;
}

static void finish(struct port *port, enum ibdm_error error)
{
	note_failure(port, error);
	drop_targets(port, false);
	port->surveying = false;
	port_surveyed(port, port->survey_error ?: port->subscription_error);
}

static void end_lookup(struct target *target, enum ibdm_error error)
{
	struct port *port = target->port;

	if (!error) {
		free(target->known.paths);
		target->known = target->learning;
		target->learning.paths = NULL;
		target->renewed = true;
	}
	target->stale |= error || !target->known.path_count;
	note_failure(port, error);
	if (!--port->pending)
		finish(port, IBDM_OK);
}

/* An SA that has stopped would otherwise cost each window its own timeouts. */
static void abandon_queued_lookups(struct port *port)
{
	struct target *target;

	LIST_FOREACH(target, &port->targets, entry) {
		if (target->request.state == REQUEST_QUEUED) {
			request_cancel(&target->request);
			target->stale = true;
			port->pending--;
		}
	}
}

static void fail_lookup(struct target *target, enum ibdm_error error)
{
	if (error == IBDM_NO_ANSWER &&
	    target->port->sa_heard_ms <= target->request.started_ms)
		abandon_queued_lookups(target->port);
	end_lookup(target, error);
}

static bool found_nothing(enum ibdm_error error, const struct message *answer)
{
	return error == IBDM_REFUSED && answer->status == STATUS_NO_RECORDS;
}

static request_done take_path;

static void ask_next_path(struct target *target)
{
	struct port *port = target->port;

	for (; target->pkey_index < port->facts.pkey_count; target->pkey_index++) {
		struct address to = {
			.lid = target->lid,
			.pkey = port->facts.pkeys[target->pkey_index],
		};

		if (to.pkey & PKEY_PARTITION &&
		    port_pkey_index(port, to.pkey) == (int)target->pkey_index) {
			request_submit(&target->request, &port->sa,
				       query_path(port->facts.lid, &to), take_path);
			return;
		}
	}
	end_lookup(target, IBDM_OK);
}

static enum ibdm_error add_path(struct target *target, const struct message *answer)
{
	struct target_facts *facts = &target->learning;
	struct port *port = target->port;
	struct ibdm_path *paths;
	struct address to;

	if (!wire_path(answer, &to))
		return IBDM_MALFORMED;
	paths = reallocarray(facts->paths, facts->path_count + 1, sizeof(*paths));
	if (!paths) {
		port->dm->out_of_memory = true;
		return IBDM_NO_MEMORY;
	}
	facts->paths = paths;
	paths[facts->path_count] = (struct ibdm_path){
		.device = port->facts.device,
		.port = port->facts.number,
		.guid = facts->node.port_guid,
		.lid = to.lid,
		.pkey = port->facts.pkeys[target->pkey_index],
		.sl = to.sl,
	};
	memcpy(paths[facts->path_count++].gid, to.gid, GID_BYTES);
	return IBDM_OK;
}

static void take_path(struct request *request, enum ibdm_error error,
		      const struct message *answer)
{
	struct target *target = container_of(request, struct target, request);

	if (!found_nothing(error, answer)) {
		error = error ?: add_path(target, answer);
		if (error) {
			fail_lookup(target, error);
			return;
		}
	}
	target->pkey_index++;
	ask_next_path(target);
}

static void take_node(struct request *request, enum ibdm_error error,
		      const struct message *answer)
{
	struct target *target = container_of(request, struct target, request);

	if (found_nothing(error, answer))
		end_lookup(target, IBDM_OK);
	else if (error || !wire_node(answer, &target->learning.node))
		fail_lookup(target, error ?: IBDM_MALFORMED);
	else
		ask_next_path(target);
}

static void look_up(struct target *target)
{
	target->stale = false;
	target->pkey_index = 0;
	target->learning.path_count = 0;
	target->port->pending++;
	request_submit(&target->request, &target->port->sa,
		       query_node(target->lid), take_node);
}

/* Uses up @lids. */
static enum ibdm_error merge_table(struct port *port, bool lids[UNICAST_LIDS])
{
	struct target *target;

	LIST_FOREACH(target, &port->targets, entry) {
		target->listed = lids[target->lid];
		lids[target->lid] = false;
	}
	for (unsigned int lid = UNICAST_LIDS - 1; lid; lid--) {
		if (!lids[lid])
			continue;
		target = engine_alloc(port->dm, 1, sizeof(*target));
		if (!target)
			return IBDM_NO_MEMORY;
		target->port = port;
		target->lid = lid;
		target->listed = target->stale = true;
		LIST_INSERT_HEAD(&port->targets, target, entry);
	}
	return IBDM_OK;
}

static void take_table(struct request *request, enum ibdm_error error,
		       const struct message *answer)
{
	struct port *port = request->peer->port;
	bool *lids = engine_alloc(port->dm, UNICAST_LIDS, sizeof(*lids));
	struct target *target;

	if (found_nothing(error, answer))
		error = IBDM_OK;
	else if (!error && lids && !wire_dm_ports(answer, lids))
		error = IBDM_MALFORMED;
	if (!error)
		error = lids ? merge_table(port, lids) : IBDM_NO_MEMORY;
	free(lids);

	port->pending = 0;
	LIST_FOREACH(target, &port->targets, entry)
		if (!error && target->listed && target->stale)
			look_up(target);
	if (!port->pending)
		finish(port, error);
}

static void ask_table(struct port *port)
{
	request_submit(&port->request, &port->sa, query_ports(port->sa_filters),
		       take_table);
}

static void take_subscription(struct request *request, enum ibdm_error error,
			      const struct message *answer)
{
	struct port *port = request->peer->port;

	if (error)
		port->subscription_error = IBDM_NO_NOTICES;
	if (!--port->pending)
		ask_table(port);
}

static void submit_subscriptions(struct port *port, bool subscribe,
				 request_done *done)
{
	port->subscribed = subscribe;
	port->pending = SUBSCRIPTIONS;
	for (size_t i = 0; i < SUBSCRIPTIONS; i++)
		request_submit(&port->subscriptions[i], &port->sa,
			       query_subscription(notices[i], port->listener_qp,
						  subscribe), done);
}

static void ignore(struct request *request, enum ibdm_error error,
		   const struct message *answer)
{
}

void survey_unsubscribe(struct port *port)
{
	survey_cancel(port);
	if (port->subscribed && port->facts.state == LINK_ACTIVE)
		submit_subscriptions(port, false, ignore);
}

/* Subscribing comes before the table, so that no change falls between them. */
static void take_class(struct request *request, enum ibdm_error error,
		       const struct message *answer)
{
	struct port *port = request->peer->port;
	struct class_info info;

	if (error || !wire_class_info(answer, &info)) {
		finish(port, error ?: IBDM_MALFORMED);
		return;
	}
	port->sa.response_ms = info.response_ms;
	port->sa_filters = info.capabilities &
			   UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP;
	if (!port->dm->callback) {
		ask_table(port);
	} else if (link_listen(port->link,
			       port_pkey_index(port, port->sa.address.pkey),
			       &port->listener_qp)) {
		port->subscription_error = IBDM_NO_NOTICES;
		ask_table(port);
	} else {
		submit_subscriptions(port, true, take_subscription);
	}
}

void survey_start(struct port *port)
{
	int index = port_pkey_index(port, PKEY_DEFAULT);
	struct target *target;

	port->sa = (struct peer){
		.port = port,
		.address = {
			.lid = port->facts.sm_lid,
			.sl = port->facts.sm_sl,
			.pkey = port->facts.pkeys[MAX(index, 0)],
			.qp = GSI_QP,
			.qkey = UMAD_QKEY,
		},
	};
	LIST_FOREACH(target, &port->targets, entry)
		target->stale = true;
	port->surveying = true;
	port->survey_error = port->subscription_error = IBDM_OK;
	request_submit(&port->request, &port->sa, query_sa_class(), take_class);
}

static void plan_relist(struct port *port)
{
	uint64_t at = NEVER;

	if (port->relists < sizeof(relist_delays_ms) / sizeof(relist_delays_ms[0]))
		at = transport_now_ms() + relist_delays_ms[port->relists++];
	port->relist_ms = MIN(port->relist_ms, at);
}

void survey_relist(struct port *port)
{
	port->relist_ms = NEVER;
	plan_relist(port);
	port->surveying = true;
	port->survey_error = IBDM_OK;
	ask_table(port);
}

static bool is_about(const struct notice *notice, const struct target *target)
{
	if (notice->number == NOTICE_CAPABILITIES)
		return notice->lid == target->lid;
	return target->known.path_count &&
	       !memcmp(target->known.paths->gid, notice->gid, GID_BYTES);
}

static void take_notice(struct port *port, const struct notice *notice)
{
	bool may_be_new = notice->number == NOTICE_PORT_UP || notice->manages_devices;
	/* A survey under way may be about to learn of this very port. */
	bool matters = may_be_new || port->surveying;
	struct target *target;

	LIST_FOREACH(target, &port->targets, entry) {
		if (is_about(notice, target)) {
			target->stale |= may_be_new || notice->number == NOTICE_PORT_DOWN;
			matters = true;
		}
	}
	if (matters) {
		port->relists = 0;
		plan_relist(port);
	}
}

void survey_take_report(struct port *port, const struct arrival *arrival,
			const struct message *report)
{
	struct envelope back = { .to = port->sa.address, .from_listener = true };
	uint8_t mad[MAD_BYTES];
	struct notice notice;

	if (!port->subscribed || port->facts.state != LINK_ACTIVE ||
	    (arrival->lid != port->facts.sm_lid && arrival->lid != back.to.lid))
		return;
	if (wire_notice(report, &notice))
		take_notice(port, &notice);
	back.to.lid = arrival->lid;
	back.to.qp = arrival->qp;
	wire_acknowledge(mad, arrival->mad, arrival->bytes);
	port_send(port, back, mad);
}
