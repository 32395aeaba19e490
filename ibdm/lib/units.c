/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Units: one for each node among the ports' targets, and the events about them. */
#include <stdlib.h>
#include <string.h>

#include "engine.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define SAME(member) (a->member == b->member)

struct sighting {
	struct target *target;
	unsigned int port_rank;
};

static bool same_path(const struct ibdm_path *a, const struct ibdm_path *b)
{
	return SAME(device) && SAME(port) && SAME(guid) && SAME(lid) && SAME(pkey) &&
	       SAME(sl) && !memcmp(a->gid, b->gid, GID_BYTES);
}

static bool same_paths(const struct ibdm_path *a, const struct ibdm_path *b)
{
	for (; a && b && same_path(a, b); b = b->next)
		a = a->next;
	return !a && !b;
}

static bool same_services(const struct ibdm_service *a, const struct ibdm_service *b)
{
	for (; a && b && SAME(index) && SAME(id) && !strcmp(a->name, b->name); b = b->next)
		a = a->next;
	return !a && !b;
}

static bool same_controller(const struct ibdm_controller *a,
			    const struct ibdm_controller *b)
{
	return SAME(error) && SAME(has_diag_code) && SAME(diag_code) &&
	       SAME(has_profile) && SAME(vendor_id) && SAME(device_id) &&
	       SAME(subsystem_vendor_id) && SAME(subsystem_id) &&
	       SAME(device_version) && SAME(io_class) && SAME(io_subclass) &&
	       SAME(protocol) && SAME(protocol_version) && SAME(send_queue_depth) &&
	       SAME(send_size) && SAME(rdma_size) && SAME(rdma_read_depth) &&
	       SAME(operations) && SAME(service_count) &&
	       !strcmp(a->name, b->name) && same_services(a->services, b->services);
}

/* Apart from its controllers, which have events of their own. */
static bool same_unit(const struct ibdm_unit *a, const struct ibdm_unit *b)
{
	return SAME(error) && SAME(change_id) && SAME(slots) && SAME(option_rom) &&
	       SAME(has_diag_code) && SAME(diag_code) &&
	       !strcmp(a->description, b->description) &&
	       same_paths(a->paths, b->paths);
}

static const struct ibdm_controller *counterpart(const struct ibdm_unit *unit,
						 const struct ibdm_controller *a)
{
	const struct ibdm_controller *b = unit ? unit->controllers : NULL;

	while (b && !(SAME(slot) && SAME(guid)))
		b = b->next;
	return b;
}

static void emit(struct ibdm *dm, enum ibdm_change change,
		 const struct ibdm_unit *unit,
		 const struct ibdm_controller *controller)
{
	engine_emit(dm, (struct ibdm_event){ .change = change, .unit = unit,
					     .controller = controller });
}

/* Either may be NULL. */
static void emit_differences(struct ibdm *dm, const struct ibdm_unit *old,
			     const struct ibdm_unit *new)
{
	const struct ibdm_controller *each;

	for (each = old ? old->controllers : NULL; each; each = each->next)
		if (!counterpart(new, each))
			emit(dm, IBDM_REMOVED, old, each);
	if (!new) {
		if (old)
			emit(dm, IBDM_REMOVED, old, NULL);
		return;
	}
	if (!old || !same_unit(old, new))
		emit(dm, old ? IBDM_CHANGED : IBDM_ADDED, new, NULL);
	for (each = new->controllers; each; each = each->next) {
		const struct ibdm_controller *was = counterpart(old, each);

		if (!was || !same_controller(was, each))
			emit(dm, was ? IBDM_CHANGED : IBDM_ADDED, new, each);
	}
}

void unit_publish(struct unit *unit, struct ibdm_unit *result)
{
	struct ibdm_unit *old = unit->public;

	probe_cancel(unit);
	unit->public = result;
	if (unit->dm->callback)
		emit_differences(unit->dm, old, result);
	result_free(old);
	if (result && unit->probe_again)
		probe_start(unit, NULL);
}

static void remove_unit(struct unit **place)
{
	struct unit *unit = *place;

	*place = unit->next;
	unit_publish(unit, NULL);
	free(unit->paths);
	free(unit);
}

void units_free(struct ibdm *dm)
{
	while (dm->units)
		remove_unit(&dm->units);
}

static const struct node_record *node_of(const struct sighting *sighting)
{
	return &sighting->target->known.node;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return ORDER(node_of(a)->guid, node_of(b)->guid) ?:
	       ORDER(a->port_rank, b->port_rank) ?:
	       ORDER(node_of(a)->port_guid, node_of(b)->port_guid);
}

/* With NULL it only counts. */
static size_t list_sightings(const struct ibdm *dm, struct sighting *sightings)
{
	unsigned int rank = 0;
	struct target *target;
	size_t count = 0;

	for (const struct port *port = dm->ports; port; port = port->next, rank++) {
		LIST_FOREACH(target, &port->targets, entry) {
			if (target->known.path_count && sightings)
				sightings[count] = (struct sighting){ target, rank };
			count += target->known.path_count > 0;
		}
	}
	return count;
}

static void update_unit(struct unit *unit, const struct sighting *first,
			const struct sighting *end)
{
	bool renewed = false, moved;
	struct ibdm_path *paths;
	size_t count = 0;

	for (const struct sighting *each = first; each < end; each++)
		count += each->target->known.path_count;
	paths = engine_alloc(unit->dm, count, sizeof(*paths));
	if (!paths)
		return;
	count = 0;
	for (const struct sighting *each = first; each < end; each++) {
		struct target *target = each->target;

		for (size_t i = 0; i < target->known.path_count; i++)
			paths[count++] = target->known.paths[i];
		renewed |= target->renewed;
		target->renewed = false;
	}
	moved = count != unit->path_count;
	for (size_t i = 0; !moved && i < count; i++)
		moved = !same_path(&paths[i], &unit->paths[i]);
	free(unit->paths);
	unit->paths = paths;
	unit->path_count = count;
	unit->node = *node_of(first);

	/* Starting anew at each rescan, a slow probe would never end. */
	if (moved || (renewed && !unit->probe))
		probe_start(unit, NULL);
	else
		unit->probe_again |= renewed;
}

/* The unit with this GUID, at @place once those before it are removed. */
static struct unit *reach_unit(struct ibdm *dm, struct unit **place, uint64_t guid)
{
	struct unit *unit;

	while (*place && (*place)->node.guid < guid)
		remove_unit(place);
	if (*place && (*place)->node.guid == guid)
		return *place;
	unit = engine_alloc(dm, 1, sizeof(*unit));
	if (unit) {
		unit->dm = dm;
		unit->node.guid = guid;
		unit->next = *place;
		*place = unit;
	}
	return unit;
}

void units_gather(struct ibdm *dm)
{
	size_t count = list_sightings(dm, NULL);
	struct sighting *all = engine_alloc(dm, count + 1, sizeof(*all));
	struct unit **place = &dm->units;

	dm->gather_ms = NEVER;
	if (!all)
		return;
	count = list_sightings(dm, all);
	qsort(all, count, sizeof(*all), compare_sightings);
	for (size_t first = 0, end = 0; first < count; first = end) {
		uint64_t guid = node_of(&all[first])->guid;
		struct unit *unit = reach_unit(dm, place, guid);

		while (end < count && node_of(&all[end])->guid == guid)
			end++;
		if (unit) {
			update_unit(unit, &all[first], &all[end]);
			place = &unit->next;
		}
	}
	while (*place)
		remove_unit(place);
	free(all);
}
