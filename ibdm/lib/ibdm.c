/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The public calls, and the loop that they run. */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum {
	/* Answers that have come are read before any timeout, but not for ever. */
	ARRIVALS_PER_TURN = 1024,
	UNSUBSCRIBE_MS = 1000,
};

void *engine_alloc(struct ibdm *dm, size_t count, size_t size)
{
	void *memory = calloc(MAX(count, 1), size);

	dm->out_of_memory |= !memory;
	return memory;
}

void engine_emit(struct ibdm *dm, struct ibdm_event event)
{
	if (!dm->callback)
		return;
	dm->in_callback = true;
	dm->callback(&event, dm->context);
	dm->in_callback = false;
}

static void take_arrival(struct ibdm *dm, const struct arrival *arrival)
{
	struct message message;

	if (arrival->kind == ARRIVED_NOISE)
		return;
	if (arrival->kind != ARRIVED_DATAGRAM)
		ports_notify(dm, arrival);
	else if (!wire_message(&message, arrival->mad, arrival->bytes))
		return;
	else if (message.class == UMAD_CLASS_SUBN_ADM &&
		 message.method == UMAD_METHOD_REPORT)
		survey_take_report(arrival->owner, arrival, &message);
	else
		requests_receive(arrival->owner, arrival->lid, &message);
}

static uint64_t work_due_ms(const struct ibdm *dm)
{
	uint64_t due = requests_due_ms(dm);

	return MIN(due, dm->gather_ms);
}

/* Advances the work under way.  False if more has arrived than it read. */
static bool turn(struct ibdm *dm, uint64_t until_ms)
{
	uint64_t due = work_due_ms(dm);
	unsigned int count;

	for (count = 0; count < ARRIVALS_PER_TURN; count++) {
		struct arrival arrival =
			transport_wait(dm->transport, count ? 0 : MIN(until_ms, due));

		if (arrival.kind == ARRIVED_NOTHING)
			break;
		take_arrival(dm, &arrival);
	}
	if (dm->gather_ms <= transport_now_ms())
		units_gather(dm);
	requests_run(dm);
	return count < ARRIVALS_PER_TURN;
}

static void finish_work(struct ibdm *dm)
{
	while (work_due_ms(dm) != NEVER)
		turn(dm, NEVER);
}

/* Ends each call that ran the engine. */
static enum ibdm_error leave(struct ibdm *dm, enum ibdm_error error, bool idle)
{
	if (dm->callback) {
		uint64_t work = work_due_ms(dm), ports = ports_due_ms(dm);

		transport_set_alarm(dm->transport, idle ? MIN(work, ports) : 0);
	}
	if (dm->out_of_memory)
		error = IBDM_NO_MEMORY;
	dm->out_of_memory = false;
	return error;
}

struct ibdm *ibdm_new(void)
{
	struct ibdm *dm = malloc(sizeof(*dm));

	if (!dm)
		return NULL;
	*dm = (struct ibdm){
		.transport = transport_new(),
		.timeout_ms = 4000,
		.retries = 3,
		.window = 128,
		.rescan_s = 60,
		.refresh_ms = NEVER,
		.gather_ms = NEVER,
	};
	if (!dm->transport) {
		free(dm);
		return NULL;
	}
	TAILQ_INIT(&dm->queued);
	TAILQ_INIT(&dm->active);
	return dm;
}

void ibdm_free(struct ibdm *dm)
{
	uint64_t until;

	if (!dm)
		return;
	dm->callback = NULL;
	units_free(dm);
	for (struct port *port = dm->ports; port; port = port->next) {
		survey_unsubscribe(port);
		survey_forget(port);
	}
	until = transport_now_ms() + UNSUBSCRIBE_MS;
	while (requests_due_ms(dm) != NEVER && transport_now_ms() < until)
		turn(dm, until);
	ports_free(dm);
	transport_free(dm->transport);
	free(dm);
}

static enum ibdm_error set_within(unsigned int *option, unsigned long value,
				  unsigned long least, unsigned long most)
{
	if (value < least || value > most)
		return IBDM_INVALID;
	*option = value;
	return IBDM_OK;
}

enum ibdm_error ibdm_set(struct ibdm *dm, enum ibdm_option option,
			 unsigned long value)
{
	if (dm->in_callback)
		return IBDM_INVALID;
	switch (option) {
	case IBDM_TIMEOUT_MS:
		return set_within(&dm->timeout_ms, value, 1, 3600000);
	case IBDM_RETRIES:
		return set_within(&dm->retries, value, 0, 100);
	case IBDM_WINDOW:
		return set_within(&dm->window, value, 1, MAX_WINDOW);
	case IBDM_RESCAN_S:
		return set_within(&dm->rescan_s, value, 0, 86400);
	case IBDM_FIRST_PORT:
		return set_within(&dm->first_port, value, 0, 1);
	}
	return IBDM_INVALID;
}

enum ibdm_error ibdm_select(struct ibdm *dm, const char *device,
			    unsigned int port)
{
	size_t length = device ? strlen(device) : 0;

	if (dm->in_callback || (device && !length) ||
	    length >= sizeof(dm->device) || port >= UINT8_MAX)
		return IBDM_INVALID;
	memcpy(dm->device, device ?: "", length + 1);
	dm->port_number = port;
	return IBDM_OK;
}

/* If no port could look, the error of the one that came nearest. */
static enum ibdm_error outcome(const struct ibdm *dm, enum ibdm_error error)
{
	int nearest = -1;

	for (const struct port *port = dm->ports; port; port = port->next) {
		if (!port->present)
			continue;
		if (!port->error || port->error == IBDM_NO_NOTICES || dm->units)
			return IBDM_OK;
		if ((int)port->facts.state > nearest) {
			nearest = port->facts.state;
			error = port->error;
		}
	}
	return error;
}

enum ibdm_error ibdm_scan(struct ibdm *dm)
{
	enum ibdm_error error;

	if (dm->in_callback)
		return IBDM_INVALID;
	error = ports_refresh(dm, true);
	finish_work(dm);
	return leave(dm, outcome(dm, error ?: IBDM_NO_PORT), false);
}

const struct ibdm_port *ibdm_ports(struct ibdm *dm)
{
	const struct ibdm_port *first, **last = &first;

	for (struct port *port = dm->ports; port; port = port->next) {
		if (port->announced) {
			*last = &port->public;
			last = &port->public.next;
		}
	}
	*last = NULL;
	return first;
}

const struct ibdm_unit *ibdm_units(struct ibdm *dm)
{
	const struct ibdm_unit *first, **last = &first;

	for (struct unit *unit = dm->units; unit; unit = unit->next) {
		if (unit->public) {
			*last = unit->public;
			last = &unit->public->next;
		}
	}
	*last = NULL;
	return first;
}

static const struct ibdm_controller *find_controller(const struct unit *unit,
						     uint64_t guid)
{
	const struct ibdm_controller *each =
		unit->public ? unit->public->controllers : NULL;

	while (each && !(each->has_profile && each->guid == guid))
		each = each->next;
	return each;
}

static bool is_reprobing(const struct ibdm *dm)
{
	for (const struct unit *unit = dm->units; unit; unit = unit->next)
		if (unit->reprobed_slot && unit->probe)
			return true;
	return false;
}

static enum ibdm_error reprobe_outcome(const struct unit *unit, uint64_t guid)
{
	const struct ibdm_controller *each = find_controller(unit, guid);

	if (each)
		return each->error;
	/* With no profile it has no GUID, and is known only by its slot. */
	for (each = unit->public->controllers; each; each = each->next)
		if (each->slot == unit->reprobed_slot && !each->has_profile)
			return each->error;
	return unit->public->error ?: IBDM_NOT_FOUND;
}

enum ibdm_error ibdm_reprobe(struct ibdm *dm, uint64_t controller_guid)
{
	enum ibdm_error error = IBDM_NOT_FOUND;
	struct unit *unit;

	if (dm->in_callback)
		return IBDM_INVALID;
	for (unit = dm->units; unit; unit = unit->next) {
		const struct ibdm_controller *known =
			find_controller(unit, controller_guid);

		unit->reprobed_slot = known ? known->slot : 0;
		/* A whole probe that is under way must not be lost. */
		if (known)
			probe_start(unit, unit->probe ? NULL : &controller_guid);
	}
	while (is_reprobing(dm))
		turn(dm, NEVER);
	for (unit = dm->units; unit; unit = unit->next)
		if (unit->reprobed_slot && error)
			error = reprobe_outcome(unit, controller_guid);
	return leave(dm, error, false);
}

static enum ibdm_error prospects(const struct ibdm *dm)
{
	enum ibdm_error error = IBDM_NO_PORT;

	for (const struct port *port = dm->ports; port; port = port->next) {
		if (port->present && (port->link || port->error != IBDM_NO_PERMISSION))
			return IBDM_OK;
		if (port->present)
			error = IBDM_NO_PERMISSION;
	}
	return error;
}

enum ibdm_error ibdm_watch(struct ibdm *dm, ibdm_callback *callback,
			   void *context)
{
	enum ibdm_error error;

	if (!callback || dm->callback)
		return IBDM_INVALID;
	error = transport_follow_devices(dm->transport);
	if (error)
		return error;
	dm->callback = callback;
	dm->context = context;
	ports_refresh(dm, true);
	return leave(dm, prospects(dm), false);
}

enum ibdm_error ibdm_dispatch(struct ibdm *dm, int timeout_ms)
{
	uint64_t until = timeout_ms < 0 ? NEVER : transport_now_ms() + timeout_ms;
	uint64_t ports_due = ports_due_ms(dm);
	bool idle;

	if (!dm->callback || dm->in_callback)
		return IBDM_INVALID;
	idle = turn(dm, MIN(until, ports_due));
	ports_run(dm);
	return leave(dm, IBDM_OK, idle);
}

int ibdm_fd(const struct ibdm *dm)
{
	return transport_fd(dm->transport);
}
