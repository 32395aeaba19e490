/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Output for programs.  ibdm(1) documents it: keys may be added, and no more. */
#include <inttypes.h>

#include "cli.h"

enum { JSON_VERSION = 1 };

/* Each of these writes a member that follows another. */

static void number(FILE *out, const char *key, uint32_t value)
{
	fprintf(out, ",\"%s\":%u", key, value);
}

static void boolean(FILE *out, const char *key, bool value)
{
	fprintf(out, ",\"%s\":%s", key, value ? "true" : "false");
}

static void null(FILE *out, const char *key)
{
	fprintf(out, ",\"%s\":null", key);
}

static void string(FILE *out, const char *key, const char *value)
{
	fprintf(out, ",\"%s\":", key);
	quote_for_json(out, value);
}

/* A JSON number cannot hold 64 bits. */
static void hex64(FILE *out, const char *key, uint64_t value)
{
	fprintf(out, ",\"%s\":\"0x%016" PRIx64 "\"", key, value);
}

static void gid(FILE *out, const uint8_t value[16])
{
	fputs(",\"gid\":\"", out);
	print_gid(out, value);
	putc('"', out);
}

static void error_name(FILE *out, enum ibdm_error error)
{
	if (error)
		string(out, "error", ibdm_error_name(error));
	else
		null(out, "error");
}

static void diag_code(FILE *out, bool known, uint32_t code)
{
	if (known)
		number(out, "diag_code", code);
	else
		null(out, "diag_code");
}

static void open_local_port(FILE *out, const char *device, unsigned int port)
{
	fputs("{\"device\":", out);
	quote_for_json(out, device);
	number(out, "port", port);
}

static void put_port(FILE *out, const struct ibdm_port *port)
{
	open_local_port(out, port->device, port->number);
	boolean(out, "active", port->active);
	gid(out, port->gid);
	number(out, "lid", port->lid);
	number(out, "sm_lid", port->sm_lid);
	error_name(out, port->error);
	putc('}', out);
}

static void put_path(FILE *out, const struct ibdm_path *path)
{
	open_local_port(out, path->device, path->port);
	hex64(out, "guid", path->guid);
	gid(out, path->gid);
	number(out, "lid", path->lid);
	number(out, "pkey", path->pkey);
	number(out, "sl", path->sl);
	putc('}', out);
}

static void put_profile(FILE *out, const struct ibdm_controller *controller)
{
	fprintf(out, "{\"vendor_id\":%u", controller->vendor_id);
	number(out, "device_id", controller->device_id);
	number(out, "device_version", controller->device_version);
	number(out, "subsystem_vendor_id", controller->subsystem_vendor_id);
	number(out, "subsystem_id", controller->subsystem_id);
	number(out, "io_class", controller->io_class);
	number(out, "io_subclass", controller->io_subclass);
	number(out, "protocol", controller->protocol);
	number(out, "protocol_version", controller->protocol_version);
	number(out, "send_queue_depth", controller->send_queue_depth);
	number(out, "rdma_read_depth", controller->rdma_read_depth);
	number(out, "send_size", controller->send_size);
	number(out, "rdma_size", controller->rdma_size);
	number(out, "operations", controller->operations);
	number(out, "service_count", controller->service_count);
	putc('}', out);
}

static void put_controller(FILE *out, const struct ibdm_controller *controller)
{
	fprintf(out, "{\"slot\":%u", controller->slot);
	if (controller->has_profile) {
		hex64(out, "guid", controller->guid);
		string(out, "name", controller->name);
		fputs(",\"profile\":", out);
		put_profile(out, controller);
	} else {
		null(out, "guid");
		null(out, "name");
		null(out, "profile");
	}
	diag_code(out, controller->has_diag_code, controller->diag_code);
	error_name(out, controller->error);
	fputs(",\"services\":[", out);
	FOR_EACH(service, controller->services) {
		fprintf(out, "{\"index\":%u", service->index);
		hex64(out, "id", service->id);
		string(out, "name", service->name);
		fputs(service->next ? "}," : "}", out);
	}
	fputs("]}", out);
}

/* Leaves the object open, for the controllers. */
static void open_unit(FILE *out, const struct ibdm_unit *unit)
{
	fprintf(out, "{\"guid\":\"0x%016" PRIx64 "\"", unit->guid);
	string(out, "description", unit->description);
	number(out, "change_id", unit->change_id);
	number(out, "slots", unit->slots);
	boolean(out, "option_rom", unit->option_rom);
	diag_code(out, unit->has_diag_code, unit->diag_code);
	error_name(out, unit->error);
	fputs(",\"paths\":[", out);
	FOR_EACH(path, unit->paths) {
		put_path(out, path);
		fputs(path->next ? "," : "", out);
	}
	putc(']', out);
}

static void put_unit(FILE *out, const struct ibdm_unit *unit,
		     const struct selection *selection)
{
	const char *separator = "";

	open_unit(out, unit);
	fputs(",\"controllers\":[", out);
	FOR_EACH(controller, unit->controllers) {
		if (selects(selection, unit, NULL, controller)) {
			fputs(separator, out);
			put_controller(out, controller);
			separator = ",";
		}
	}
	fputs("]}", out);
}

void print_json(FILE *out, struct ibdm *dm, const struct selection *selection,
		enum ibdm_error error, bool complete)
{
	const char *separator = "";

	fprintf(out, "{\"version\":%d", JSON_VERSION);
	error_name(out, error);
	boolean(out, "complete", complete);
	fputs(",\"ports\":[", out);
	FOR_EACH(port, ibdm_ports(dm)) {
		put_port(out, port);
		fputs(port->next ? "," : "", out);
	}
	fputs("],\"units\":[", out);
	FOR_EACH(unit, ibdm_units(dm)) {
		if (selects(selection, unit, NULL, NULL)) {
			fputs(separator, out);
			put_unit(out, unit, selection);
			separator = ",";
		}
	}
	fputs("]}\n", out);
}

void print_json_event(FILE *out, const struct ibdm_event *event)
{
	fprintf(out, "{\"version\":%d", JSON_VERSION);
	string(out, "event", change_name(event->change));
	if (event->port) {
		fputs(",\"type\":\"port\",\"port\":", out);
		put_port(out, event->port);
	} else {
		string(out, "type", event->controller ? "controller" : "unit");
		fputs(",\"unit\":", out);
		open_unit(out, event->unit);
		putc('}', out);
	}
	if (event->controller) {
		fputs(",\"controller\":", out);
		put_controller(out, event->controller);
	}
	fputs("}\n", out);
}
