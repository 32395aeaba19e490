/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The local ports: which there are, and when each is surveyed. */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum {
	SETTLE_MS = 100, /* events come in bursts */
	FIRST_RETRY_MS = 1000,
	RETRY_DOUBLINGS = 6,
	/* How long the units wait for the paths of a slower port. */
	GATHER_WAIT_MS = 1000,
};

struct refresh {
	struct ibdm *dm;
	const struct port *first_active;
};

static void advance(uint64_t *due_ms, uint64_t delay_ms)
{
	uint64_t at = transport_now_ms() + delay_ms;

	*due_ms = MIN(*due_ms, at);
}

static void plan_rescan(const struct ibdm *dm, uint64_t *due_ms)
{
	if (dm->rescan_s)
		advance(due_ms, dm->rescan_s * UINT64_C(1000));
}

int port_pkey_index(const struct port *port, uint16_t pkey)
{
	int found = -1;

	for (unsigned int i = 0; i < port->facts.pkey_count; i++) {
		if (port->facts.pkeys[i] == pkey)
			return i;
		if (port->facts.pkeys[i] == (pkey ^ PKEY_FULL_MEMBER))
			found = i;
	}
	return found;
}

enum ibdm_error port_send(struct port *port, struct envelope envelope,
			  const uint8_t mad[MAD_BYTES])
{
	int index = port_pkey_index(port, envelope.to.pkey);

	if (!port->link || index < 0)
		return IBDM_PORT_LOST;
	envelope.pkey_index = index;
	return link_send(port->link, &envelope, mad);
}

struct port *port_of(const struct ibdm *dm, const struct ibdm_path *path)
{
	struct port *port = dm->ports;

	while (port->facts.device != path->device)
		port = port->next;
	return port;
}

static void announce(struct port *port)
{
	const struct port_facts *facts = &port->facts;
	struct ibdm_port *public = &port->public;
	bool active = facts->state == LINK_ACTIVE;
	enum ibdm_change change = port->announced ? IBDM_CHANGED : IBDM_ADDED;

	if (port->announced && public->error == port->error &&
	    public->active == active && public->lid == facts->lid &&
	    public->sm_lid == facts->sm_lid &&
	    !memcmp(public->gid, facts->gid, GID_BYTES))
		return;
	public->error = port->error;
	public->active = active;
	public->lid = facts->lid;
	public->sm_lid = facts->sm_lid;
	memcpy(public->gid, facts->gid, GID_BYTES);
	port->announced = true;
	engine_emit(port->dm, (struct ibdm_event){ .change = change, .port = public });
}

static void plan_gathering(struct ibdm *dm)
{
	bool surveying = false;

	for (const struct port *port = dm->ports; port; port = port->next)
		surveying |= port->surveying;
	advance(&dm->gather_ms, surveying ? GATHER_WAIT_MS : 0);
}

void port_surveyed(struct port *port, enum ibdm_error error)
{
	/* An event will tell of the end of these two. */
	bool waiting = error == IBDM_PORT_DOWN || error == IBDM_NO_MANAGER;

	port->error = error ?: port->deaf ? IBDM_NO_NOTICES : IBDM_OK;
	if (port->deaf || (error && !waiting)) {
		advance(&port->restart_ms, FIRST_RETRY_MS << port->failures);
		port->failures = MIN(port->failures + 1, RETRY_DOUBLINGS);
	} else {
		port->failures = 0;
	}
	plan_rescan(port->dm, &port->restart_ms);
	announce(port);
	plan_gathering(port->dm);
}

static void close_port(struct port *port)
{
	survey_cancel(port);
	port->subscribed = false;
	port->relist_ms = NEVER;
	if (port->link)
		link_close(port->link);
	port->link = NULL;
}

static enum ibdm_error open_port(struct port *port)
{
	struct ibdm *dm = port->dm;
	enum ibdm_error error;

	if (!port->link) {
		error = link_open(dm->transport, &port->facts, port, &port->link);
		if (error)
			return error;
		/* It may have changed since it was read, unheard. */
		advance(&dm->refresh_ms, FIRST_RETRY_MS);
	}
	port->deaf = dm->callback && link_follow(port->link);
	return IBDM_OK;
}

static void restart(struct port *port)
{
	enum link_state state = port->facts.state;
	enum ibdm_error error = IBDM_OK;

	survey_cancel(port);
	port->restart_ms = NEVER;
	if (state == LINK_ACTIVE || port->dm->callback)
		error = open_port(port);
	if (!error && state != LINK_ACTIVE)
		error = state == LINK_DOWN ? IBDM_PORT_DOWN : IBDM_NO_MANAGER;
	if (error) {
		survey_forget(port);
		port_surveyed(port, error);
	} else {
		survey_start(port);
	}
}

static void withdraw(struct port *port)
{
	close_port(port);
	survey_forget(port);
	port->present = false;
	port->failures = 0;
	if (port->announced) {
		port->announced = false;
		engine_emit(port->dm, (struct ibdm_event){ .change = IBDM_REMOVED,
							   .port = &port->public });
	}
	plan_gathering(port->dm);
}

static int compare_names(const struct port_facts *a, const struct port_facts *b)
{
	return strverscmp(a->device, b->device) ?: (int)a->number - (int)b->number;
}

static struct port *find_or_add(struct ibdm *dm, const struct port_facts *facts)
{
	struct port **place = &dm->ports, *port;

	while (*place && compare_names(&(*place)->facts, facts) < 0)
		place = &(*place)->next;
	if (*place && !compare_names(&(*place)->facts, facts))
		return *place;
	port = engine_alloc(dm, 1, sizeof(*port));
	if (!port)
		return NULL;
	port->dm = dm;
	port->relist_ms = NEVER;
	memcpy(port->facts.device, facts->device, sizeof(facts->device));
	port->public.device = port->facts.device;
	port->public.number = port->facts.number = facts->number;
	port->next = *place;
	*place = port;
	return port;
}

static bool same_facts(const struct port_facts *a, const struct port_facts *b)
{
	return a->state == b->state && a->lid == b->lid &&
	       a->sm_lid == b->sm_lid && a->sm_sl == b->sm_sl &&
	       !memcmp(a->gid, b->gid, GID_BYTES) &&
	       a->pkey_count == b->pkey_count &&
	       !memcmp(a->pkeys, b->pkeys, a->pkey_count * sizeof(*a->pkeys));
}

static void take_facts(const struct port_facts *facts, void *context)
{
	struct refresh *refresh = context;
	struct ibdm *dm = refresh->dm;
	struct port *port;

	if (dm->port_number && dm->port_number != facts->number)
		return;
	port = find_or_add(dm, facts);
	if (!port)
		return;
	if (!port->present || !same_facts(&port->facts, facts)) {
		uint16_t *pkeys = engine_alloc(dm, facts->pkey_count, sizeof(*pkeys));

		if (!pkeys)
			return;
		memcpy(pkeys, facts->pkeys, facts->pkey_count * sizeof(*pkeys));
		free(port->facts.pkeys);
		port->facts = *facts;
		port->facts.pkeys = pkeys;
		port->restart_ms = 0;
	}
	port->seen = true;
	if (facts->state == LINK_ACTIVE && !refresh->first_active)
		refresh->first_active = port;
}

enum ibdm_error ports_refresh(struct ibdm *dm, bool restart_all)
{
	struct refresh refresh = { .dm = dm };
	enum ibdm_error error;

	error = transport_list_ports(dm->device[0] ? dm->device : NULL, take_facts,
				     &refresh);
	dm->refresh_ms = NEVER;
	plan_rescan(dm, &dm->refresh_ms);
	if (error)
		advance(&dm->refresh_ms, 5 * FIRST_RETRY_MS);

	for (struct port *port = dm->ports; port; port = port->next) {
		bool passed_over = dm->first_port && refresh.first_active &&
				   refresh.first_active != port;

		if (port->seen && !passed_over) {
			port->present = true;
			if (restart_all || port->restart_ms <= transport_now_ms())
				restart(port);
		} else if (port->present) {
			withdraw(port);
		}
		port->seen = false;
	}
	return error;
}

void ports_notify(struct ibdm *dm, const struct arrival *arrival)
{
	struct port *port = arrival->owner;

	if (arrival->kind == ARRIVED_DEVICE_EVENT) {
		advance(&dm->refresh_ms, SETTLE_MS);
		/* It may be the very module that a port lacked. */
		for (port = dm->ports; port; port = port->next)
			if (!port->link || port->deaf)
				advance(&port->restart_ms, SETTLE_MS);
		return;
	}
	advance(&port->restart_ms, SETTLE_MS);
	if (arrival->kind == ARRIVED_PORT_LOSS) {
		close_port(port);
		/* A watch looks whether the card is still there before it says. */
		if (!dm->callback)
			port_surveyed(port, IBDM_PORT_LOST);
	}
}

static uint64_t refresh_due_ms(const struct ibdm *dm)
{
	uint64_t due = dm->refresh_ms;

	for (const struct port *port = dm->ports; port; port = port->next)
		if (port->present)
			due = MIN(due, port->restart_ms);
	return due;
}

static uint64_t relist_due_ms(const struct port *port)
{
	return port->surveying ? NEVER : port->relist_ms;
}

uint64_t ports_due_ms(const struct ibdm *dm)
{
	uint64_t due = refresh_due_ms(dm);

	for (const struct port *port = dm->ports; port; port = port->next)
		due = MIN(due, relist_due_ms(port));
	return due;
}

void ports_run(struct ibdm *dm)
{
	uint64_t now = transport_now_ms();

	if (refresh_due_ms(dm) <= now)
		ports_refresh(dm, false);
	for (struct port *port = dm->ports; port; port = port->next)
		if (relist_due_ms(port) <= now)
			survey_relist(port);
}

void ports_free(struct ibdm *dm)
{
	while (dm->ports) {
		struct port *port = dm->ports;

		close_port(port);
		survey_forget(port);
		dm->ports = port->next;
		free(port->facts.pkeys);
		free(port);
	}
}
