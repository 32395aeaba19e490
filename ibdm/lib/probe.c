/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One unit's probe.  A contact asks for ClassPortInfo and IOUnitInfo along one
 * path: the first alone, and if that fails all the others at once.  On the path
 * that answers, a few readers then take one controller each, and ask for its
 * profile, its service entries and its DiagCode.
 */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

enum {
	READERS = 8,
	/* What one unit may cost before its other controllers are given up. */
	MAX_UNANSWERED_IN_A_ROW = 2 * READERS,
	MAX_WAITED_MS = 30 * 60 * 1000,
};

struct contact {
	struct probe *probe;
	struct peer peer;
	struct request request;
};

struct reader {
	struct probe *probe;
	struct request request;
	struct ibdm_controller *controller;
	const struct ibdm_service **last_service;
	unsigned int next_service;
};

struct probe {
	struct unit *unit;
	struct ibdm_unit *result;
	bool partial;
	uint64_t only;

	struct peer *peer; /* of the contact that answered */
	bool controllers_have_diag_codes;
	struct ibdm_controller *unread;
	unsigned int unanswered, busy_readers;
	uint64_t waited_ms;
	struct reader readers[READERS];

	size_t contact_count, failed_contacts;
	struct contact contacts[];
};

void result_free(struct ibdm_unit *result)
{
	if (!result)
		return;
	while (result->controllers) {
		const struct ibdm_controller *controller = result->controllers;

		for (const struct ibdm_service *next = controller->services; next;) {
			const struct ibdm_service *service = next;

			next = service->next;
			free((void *)service);
		}
		result->controllers = controller->next;
		free((void *)controller);
	}
	free((void *)result->paths);
	free(result);
}

static void cancel_contacts(struct probe *probe)
{
	for (size_t i = 0; i < probe->contact_count; i++)
		request_cancel(&probe->contacts[i].request);
}

void probe_cancel(struct unit *unit)
{
	struct probe *probe = unit->probe;

	if (!probe)
		return;
	cancel_contacts(probe);
	for (size_t i = 0; i < READERS; i++)
		request_cancel(&probe->readers[i].request);
	result_free(probe->result);
	free(probe);
	unit->probe = NULL;
}

static void finish(struct probe *probe)
{
	struct ibdm_unit *result = probe->result;

	probe->result = NULL;
	unit_publish(probe->unit, result);
}

static bool is_unanswered(enum ibdm_error error)
{
	return error && error != IBDM_REFUSED;
}

static bool has_given_up(const struct probe *probe)
{
	return probe->unanswered >= MAX_UNANSWERED_IN_A_ROW ||
	       probe->waited_ms >= MAX_WAITED_MS;
}

static struct reader *account(struct request *request, enum ibdm_error error)
{
	struct reader *reader = container_of(request, struct reader, request);
	struct probe *probe = reader->probe;

	probe->waited_ms += transport_now_ms() - request->started_ms;
	probe->unanswered = is_unanswered(error) ? probe->unanswered + 1 : 0;
	return reader;
}

static void ask(struct reader *reader, struct query query, request_done *done)
{
	request_submit(&reader->request, reader->probe->peer, query, done);
}

static request_done take_profile, take_services;

static void read_next_controller(struct reader *reader)
{
	struct probe *probe = reader->probe;

	while (probe->unread) {
		struct ibdm_controller *controller = probe->unread;

		probe->unread = (struct ibdm_controller *)controller->next;
		if (controller->has_profile)
			continue;
		if (has_given_up(probe)) {
			controller->error = IBDM_NO_ANSWER;
			continue;
		}
		reader->controller = controller;
		reader->last_service = &controller->services;
		reader->next_service = 0;
		ask(reader, query_dm(DM_PROFILE, controller->slot), take_profile);
		return;
	}
	if (!--probe->busy_readers)
		finish(probe);
}

/* A DiagCode is optional, so its absence is no error. */
static void take_diag_code(struct request *request, enum ibdm_error error,
			   const struct message *answer)
{
	struct reader *reader = account(request, error);
	struct ibdm_controller *controller = reader->controller;
	struct ibdm_unit *unit = reader->probe->result;

	if (!error && controller)
		controller->has_diag_code =
			wire_diag_code(answer, &controller->diag_code);
	else if (!error)
		unit->has_diag_code = wire_diag_code(answer, &unit->diag_code);
	read_next_controller(reader);
}

static void note_error(struct ibdm_controller *controller, enum ibdm_error error)
{
	controller->error = controller->error ?: error;
}

static unsigned int end_of_batch(const struct reader *reader)
{
	return MIN(reader->next_service + DM_SERVICES_PER_REQUEST,
		   reader->controller->service_count);
}

static void continue_controller(struct reader *reader, enum ibdm_error error)
{
	struct ibdm_controller *controller = reader->controller;
	bool more = reader->next_service < controller->service_count;
	struct probe *probe = reader->probe;

	note_error(controller, error);
	if (is_unanswered(error) || has_given_up(probe)) {
		note_error(controller, more ? IBDM_NO_ANSWER : IBDM_OK);
		read_next_controller(reader);
	} else if (more) {
		ask(reader, query_services(controller->slot, reader->next_service,
					   end_of_batch(reader) - 1), take_services);
	} else if (probe->controllers_have_diag_codes) {
		ask(reader, query_dm(DM_DIAG_CODE, controller->slot), take_diag_code);
	} else {
		read_next_controller(reader);
	}
}

static bool append_service(struct ibdm *dm, const struct ibdm_service ***last,
			   const struct ibdm_service *service)
{
	struct ibdm_service *copy = engine_alloc(dm, 1, sizeof(*copy));

	if (!copy)
		return false;
	*copy = *service;
	copy->next = NULL;
	**last = copy;
	*last = &copy->next;
	return true;
}

static void take_services(struct request *request, enum ibdm_error error,
			  const struct message *answer)
{
	struct reader *reader = account(request, error);
	unsigned int first = reader->next_service, end = end_of_batch(reader);

	for (unsigned int index = first; !error && index < end; index++) {
		struct ibdm_service service = { .index = index };

		if (!wire_service(answer, index - first, &service))
			note_error(reader->controller, IBDM_MALFORMED);
		else if (!append_service(reader->probe->unit->dm,
					 &reader->last_service, &service))
			error = IBDM_NO_MEMORY;
	}
	reader->next_service = end;
	continue_controller(reader, error);
}

static void take_profile(struct request *request, enum ibdm_error error,
			 const struct message *answer)
{
	struct reader *reader = account(request, error);

	if (!error && !wire_profile(answer, reader->controller))
		error = IBDM_MALFORMED;
	reader->controller->has_profile = !error;
	/* A controller that has failed may still say why, in its DiagCode. */
	continue_controller(reader, error);
}

/* What a partial probe takes over from the last one, or NULL. */
static const struct ibdm_controller *kept(const struct probe *probe,
					  unsigned int slot)
{
	const struct ibdm_unit *old = probe->unit->public;
	const struct ibdm_controller *controller;

	if (!probe->partial || old->change_id != probe->result->change_id)
		return NULL;
	for (controller = old->controllers; controller; controller = controller->next)
		if (controller->slot == slot && controller->has_profile &&
		    controller->guid != probe->only)
			break;
	return controller;
}

static struct ibdm_controller *new_controller(struct probe *probe, unsigned int slot)
{
	const struct ibdm_controller *old = kept(probe, slot);
	struct ibdm *dm = probe->unit->dm;
	struct ibdm_controller *controller = engine_alloc(dm, 1, sizeof(*controller));
	const struct ibdm_service **last;

	if (!controller)
		return NULL;
	controller->slot = slot;
	if (!old)
		return controller;
	*controller = *old;
	controller->services = NULL;
	last = &controller->services;
	for (const struct ibdm_service *service = old->services; service;
	     service = service->next)
		if (!append_service(dm, &last, service))
			controller->error = IBDM_NO_MEMORY;
	return controller;
}

static void start_readers(struct probe *probe, const struct unit_info *info)
{
	struct ibdm_unit *result = probe->result;

	result->error = IBDM_OK;
	result->change_id = info->change_id;
	result->slots = info->slots;
	result->option_rom = info->option_rom;
	probe->controllers_have_diag_codes = info->controllers_have_diag_codes;
	for (unsigned int slot = info->slots; slot; slot--) {
		struct ibdm_controller *controller;

		if (!info->present[slot])
			continue;
		controller = new_controller(probe, slot);
		if (!controller) {
			probe_cancel(probe->unit);
			return;
		}
		controller->next = result->controllers;
		result->controllers = probe->unread = controller;
	}
	probe->busy_readers = READERS;
	for (size_t i = 0; i < READERS; i++)
		probe->readers[i].probe = probe;
	/* The first reader is busy, so that no other can end the probe here. */
	ask(&probe->readers[0], query_dm(DM_DIAG_CODE, 0), take_diag_code);
	for (size_t i = 1; i < READERS; i++)
		read_next_controller(&probe->readers[i]);
}

static request_done take_class;

static void greet(struct contact *contact)
{
	request_submit(&contact->request, &contact->peer,
		       query_dm(UMAD_ATTR_CLASS_PORT_INFO, 0), take_class);
}

static void fail_contact(struct probe *probe, enum ibdm_error error)
{
	probe->result->error = probe->result->error ?: error;
	if (++probe->failed_contacts == probe->contact_count)
		finish(probe);
	else if (probe->failed_contacts == 1)
		for (size_t i = 1; i < probe->contact_count; i++)
			greet(&probe->contacts[i]);
}

static void take_unit_info(struct request *request, enum ibdm_error error,
			   const struct message *answer)
{
	struct contact *contact = container_of(request, struct contact, request);
	struct probe *probe = contact->probe;
	struct unit_info info;

	if (error || !wire_unit_info(answer, &info)) {
		fail_contact(probe, error ?: IBDM_MALFORMED);
		return;
	}
	cancel_contacts(probe);
	probe->peer = &contact->peer;
	start_readers(probe, &info);
}

static void take_class(struct request *request, enum ibdm_error error,
		       const struct message *answer)
{
	struct contact *contact = container_of(request, struct contact, request);
	struct class_info info;

	if (is_unanswered(error)) {
		fail_contact(contact->probe, error);
		return;
	}
	/* A unit that refuses this may still serve: SRP's tools never ask it. */
	if (!error && wire_class_info(answer, &info))
		contact->peer.response_ms = info.response_ms;
	request_submit(request, &contact->peer, query_dm(DM_UNIT_INFO, 0),
		       take_unit_info);
}

static struct ibdm_unit *new_result(const struct unit *unit)
{
	struct ibdm_path *paths = engine_alloc(unit->dm, unit->path_count, sizeof(*paths));
	struct ibdm_unit *result = engine_alloc(unit->dm, 1, sizeof(*result));

	if (!paths || !result) {
		free(paths);
		free(result);
		return NULL;
	}
	for (size_t i = 0; i < unit->path_count; i++) {
		paths[i] = unit->paths[i];
		paths[i].next = i + 1 < unit->path_count ? &paths[i + 1] : NULL;
	}
	result->paths = paths;
	result->guid = unit->node.guid;
	memcpy(result->description, unit->node.description, sizeof(result->description));
	return result;
}

void probe_start(struct unit *unit, const uint64_t *only)
{
	struct ibdm_unit *result = new_result(unit);
	struct probe *probe = engine_alloc(unit->dm, 1, sizeof(*probe) +
					   unit->path_count * sizeof(struct contact));

	probe_cancel(unit);
	unit->probe_again = false;
	if (!result || !probe) {
		result_free(result);
		free(probe);
		return;
	}
	probe->unit = unit;
	probe->result = result;
	probe->partial = only;
	probe->only = only ? *only : 0;
	probe->contact_count = unit->path_count;
	for (size_t i = 0; i < unit->path_count; i++) {
		const struct ibdm_path *path = &unit->paths[i];

		probe->contacts[i].probe = probe;
		probe->contacts[i].peer = (struct peer){
			.port = port_of(unit->dm, path),
			.address = { .lid = path->lid, .sl = path->sl, .pkey = path->pkey,
				     .qp = GSI_QP, .qkey = UMAD_QKEY },
		};
	}
	unit->probe = probe;
	greet(&probe->contacts[0]);
}
