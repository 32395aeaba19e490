/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Output for people: the tree, and a watch's lines. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "cli.h"

void print_gid(FILE *out, const uint8_t gid[16])
{
	char text[INET6_ADDRSTRLEN];

	fputs(inet_ntop(AF_INET6, gid, text, sizeof(text)), out);
}

const char *change_name(enum ibdm_change change)
{
	if (change == IBDM_ADDED)
		return "added";
	return change == IBDM_CHANGED ? "changed" : "removed";
}

static void print_count(FILE *out, unsigned int count, const char *noun)
{
	fprintf(out, ", %u %s%s", count, noun, count == 1 ? "" : "s");
}

static void print_health(FILE *out, bool has_diag_code, uint32_t diag_code,
			 enum ibdm_error error)
{
	if (has_diag_code)
		fprintf(out, ", DiagCode 0x%08x", diag_code);
	if (error)
		fprintf(out, ": %s", ibdm_error_text(error));
}

static void print_unit(FILE *out, const struct ibdm_unit *unit)
{
	unsigned int paths = 0;

	FOR_EACH(path, unit->paths)
		paths++;
	fprintf(out, "unit 0x%016" PRIx64 " ", unit->guid);
	quote_for_terminal(out, unit->description);
	print_count(out, paths, "path");
	if (!unit->error)
		print_count(out, unit->slots, "slot");
	if (unit->option_rom)
		fputs(", option ROM", out);
	print_health(out, unit->has_diag_code, unit->diag_code, unit->error);
}

static void print_controller(FILE *out, const struct ibdm_controller *controller)
{
	fputs("controller ", out);
	if (controller->has_profile) {
		fprintf(out, "0x%016" PRIx64 " ", controller->guid);
		quote_for_terminal(out, controller->name);
		putc(' ', out);
	}
	fprintf(out, "in slot %u", controller->slot);
}

static void print_controller_state(FILE *out, const struct ibdm_controller *controller)
{
	if (controller->has_profile)
		print_count(out, controller->service_count, "service");
	print_health(out, controller->has_diag_code, controller->diag_code,
		     controller->error);
}

static void print_branch(FILE *out, const struct ibdm_controller *controller)
{
	fputs("  ", out);
	print_controller(out, controller);
	print_controller_state(out, controller);
	putc('\n', out);
	if (controller->has_profile)
		fprintf(out, "    vendor 0x%06x, device 0x%x, class 0x%04x/0x%04x, "
			"protocol 0x%04x version %u\n", controller->vendor_id,
			controller->device_id, controller->io_class,
			controller->io_subclass, controller->protocol,
			controller->protocol_version);
	FOR_EACH(service, controller->services) {
		fprintf(out, "    service 0x%016" PRIx64 " ", service->id);
		quote_for_terminal(out, service->name);
		putc('\n', out);
	}
}

void print_tree(FILE *out, struct ibdm *dm, const struct selection *selection)
{
	FOR_EACH(unit, ibdm_units(dm)) {
		if (!selects(selection, unit, NULL, NULL))
			continue;
		print_unit(out, unit);
		putc('\n', out);
		FOR_EACH(path, unit->paths) {
			fprintf(out, "  path from %s port %u to ", path->device, path->port);
			print_gid(out, path->gid);
			fprintf(out, ", LID %u, P_Key 0x%04x, SL %u\n", path->lid,
				path->pkey, path->sl);
		}
		FOR_EACH(controller, unit->controllers)
			if (selects(selection, unit, NULL, controller))
				print_branch(out, controller);
	}
}

void print_event(FILE *out, const struct ibdm_event *event)
{
	const struct ibdm_port *port = event->port;

	fprintf(out, "%s ", change_name(event->change));
	if (port) {
		fprintf(out, "port %s %u", port->device, port->number);
		if (port->active && event->change != IBDM_REMOVED)
			fprintf(out, ", LID %u, manager at LID %u", port->lid, port->sm_lid);
		if (port->error && event->change != IBDM_REMOVED)
			fprintf(out, ": %s", ibdm_error_text(port->error));
	} else if (event->controller) {
		print_controller(out, event->controller);
		fprintf(out, " of unit 0x%016" PRIx64, event->unit->guid);
		print_controller_state(out, event->controller);
	} else {
		print_unit(out, event->unit);
	}
	putc('\n', out);
}
