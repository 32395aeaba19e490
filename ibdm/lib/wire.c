/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Offsets are those of the InfiniBand specification's chapters 13 to 16. */
#include "wire.h"

#include <string.h>

enum {
	HEADER_BYTES = 24,
	SA_RECORD_WORDS = 44,
	SA_COMPONENTS = 48,
	SA_DATA = 56,
	DM_DATA = 64,
	DM_CLASS_VERSION = 1,

	CLASS_INFO_BYTES = 72,
	PORT_RECORD_BYTES = 68,
	NODE_RECORD_BYTES = 108,
	PATH_RECORD_BYTES = 64,
	NOTICE_BYTES = 64,
	UNIT_INFO_BYTES = 132,
	PROFILE_BYTES = 128,
	SERVICE_BYTES = 48,

	PORT_CAPABILITIES = 24,
	PORT_MANAGES_DEVICES = 1 << 19,
	PATH_DGID = 8,
	PATH_DLID = 40,
	SLOT_PRESENT = 1,
	REPORT_RESPONSE_2_S = 19,
};

#define BIT(n) (UINT64_C(1) << (n))

static uint64_t get(const uint8_t *from, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | *from++;
	return value;
}

static void put(uint8_t *to, size_t bytes, uint64_t value)
{
	for (; bytes--; value >>= 8)
		to[bytes] = value;
}

/* The field on the wire is one byte shorter than @text, and may lack a NUL. */
static void get_text(char *text, size_t size, const uint8_t *from)
{
	memset(text, 0, size);
	memcpy(text, from, strnlen((const char *)from, size - 1));
}

struct query query_dm(uint16_t attribute, uint32_t modifier)
{
	return (struct query){
		.class = UMAD_CLASS_DEVICE_MGMT,
		.method = UMAD_METHOD_GET,
		.attribute = attribute,
		.modifier = modifier,
	};
}

struct query query_services(unsigned int slot, unsigned int first,
			    unsigned int last)
{
	return query_dm(DM_SERVICES, slot << 16 | last << 8 | first);
}

static struct query query_sa(uint8_t method, uint16_t attribute,
			     uint64_t components)
{
	return (struct query){
		.class = UMAD_CLASS_SUBN_ADM,
		.method = method,
		.attribute = attribute,
		.components = components,
	};
}

struct query query_sa_class(void)
{
	return query_sa(UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0);
}

struct query query_ports(bool by_capability)
{
	struct query query = query_sa(UMAD_SA_METHOD_GET_TABLE,
				      UMAD_SA_ATTR_PORT_INFO_REC, 0);

	if (by_capability) {
		query.modifier = BIT(31); /* these bits, whatever the others */
		query.components = BIT(7);
		put(query.record + PORT_CAPABILITIES, 4, PORT_MANAGES_DEVICES);
	}
	return query;
}

struct query query_node(uint16_t lid)
{
	struct query query =
		query_sa(UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, BIT(0));

	put(query.record, 2, lid);
	return query;
}

struct query query_path(uint16_t from_lid, const struct address *to)
{
	enum { DGID = 2, DLID = 4, SLID = 5, REVERSIBLE = 11, COUNT, PKEY };
	struct query query = query_sa(UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
				      BIT(to->lid ? DLID : DGID) | BIT(SLID) |
				      BIT(REVERSIBLE) | BIT(COUNT) | BIT(PKEY));

	memcpy(query.record + PATH_DGID, to->gid, GID_BYTES);
	put(query.record + PATH_DLID, 2, to->lid);
	put(query.record + 42, 2, from_lid);
	query.record[49] = BIT(7) | 1; /* one reversible path */
	put(query.record + 50, 2, to->pkey);
	return query;
}

struct query query_subscription(uint16_t notice, uint32_t qp, bool subscribe)
{
	struct query query =
		query_sa(UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0);

	put(query.record + 16, 2, UINT16_MAX); /* about any port */
	query.record[22] = 1; /* generic */
	query.record[23] = subscribe;
	put(query.record + 24, 2, UINT16_MAX); /* of any type */
	put(query.record + 26, 2, notice);
	put(query.record + 28, 3, qp);
	query.record[31] = REPORT_RESPONSE_2_S;
	put(query.record + 33, 3, UINT32_MAX); /* from any producer */
	return query;
}

void wire_encode(uint8_t mad[MAD_BYTES], const struct query *query,
		 uint32_t transaction)
{
	bool sa = query->class == UMAD_CLASS_SUBN_ADM;

	memset(mad, 0, MAD_BYTES);
	mad[0] = UMAD_BASE_VERSION;
	mad[1] = query->class;
	mad[2] = sa ? UMAD_SA_CLASS_VERSION : DM_CLASS_VERSION;
	mad[3] = query->method;
	put(mad + 12, 4, transaction); /* the kernel owns the upper half */
	put(mad + 16, 2, query->attribute);
	put(mad + 20, 4, query->modifier);
	if (sa) {
		put(mad + SA_COMPONENTS, 8, query->components);
		memcpy(mad + SA_DATA, query->record, sizeof(query->record));
	}
}

void wire_acknowledge(uint8_t mad[MAD_BYTES], const uint8_t *report,
		      size_t bytes)
{
	memset(mad, 0, MAD_BYTES);
	memcpy(mad, report, bytes < MAD_BYTES ? bytes : MAD_BYTES);
	memset(mad + HEADER_BYTES, 0, SA_DATA - HEADER_BYTES);
	mad[3] = UMAD_METHOD_REPORT_RESP;
}

bool wire_message(struct message *message, const uint8_t *mad, size_t bytes)
{
	size_t data;

	if (bytes < HEADER_BYTES || mad[0] != UMAD_BASE_VERSION)
		return false;
	data = mad[1] == UMAD_CLASS_SUBN_ADM ? SA_DATA : DM_DATA;
	if (bytes < data)
		return false;
	*message = (struct message){
		.class = mad[1],
		.method = mad[3],
		.status = get(mad + 4, 2),
		.transaction = get(mad + 12, 4),
		.attribute = get(mad + 16, 2),
		.modifier = get(mad + 20, 4),
		.record_bytes = 8 * get(mad + SA_RECORD_WORDS, 2),
		.data = mad + data,
		.bytes = bytes - data,
	};
	return true;
}

bool wire_answers(const struct message *message, const struct query *query)
{
	if (message->class != query->class ||
	    !(message->method & UMAD_METHOD_RESP_MASK))
		return false;
	if (message->status & UMAD_STATUS_REDIRECT &&
	    message->attribute == UMAD_ATTR_CLASS_PORT_INFO)
		return true;
	return message->attribute == query->attribute &&
	       (query->class == UMAD_CLASS_SUBN_ADM ||
		message->modifier == query->modifier);
}

bool wire_class_info(const struct message *message, struct class_info *info)
{
	static const uint8_t no_gid[GID_BYTES];
	const uint8_t *data = message->data;
	uint64_t response_ns;

	if (message->bytes < CLASS_INFO_BYTES)
		return false;
	response_ns = UINT64_C(4096) << (data[7] & UMAD_CLASS_RESP_TIME_MASK);
	*info = (struct class_info){
		.capabilities = get(data + 2, 2),
		.response_ms = response_ns / 1000000 + 1,
		.redirect = {
			.global = memcmp(data + 8, no_gid, GID_BYTES) != 0,
			.hop_limit = UINT8_MAX,
			.traffic_class = data[24],
			.sl = data[25] >> 4,
			.flow_label = get(data + 25, 3) & 0xfffff,
			.lid = get(data + 28, 2),
			.pkey = get(data + 30, 2),
			.qp = get(data + 33, 3),
			.qkey = get(data + 36, 4),
		},
	};
	memcpy(info->redirect.gid, data + 8, GID_BYTES);
	return true;
}

bool wire_dm_ports(const struct message *message, bool lids[UNICAST_LIDS])
{
	size_t step = message->record_bytes;

	/* An empty table need not give the size of its records. */
	if (!step)
		return true;
	if (step < PORT_RECORD_BYTES)
		return false;
	for (size_t at = 0; at + PORT_RECORD_BYTES <= message->bytes; at += step) {
		const uint8_t *record = message->data + at;
		uint16_t lid = get(record, 2);

		if (lid && lid < UNICAST_LIDS &&
		    get(record + PORT_CAPABILITIES, 4) & PORT_MANAGES_DEVICES)
			lids[lid] = true;
	}
	return true;
}

bool wire_node(const struct message *message, struct node_record *node)
{
	if (message->bytes < NODE_RECORD_BYTES)
		return false;
	node->guid = get(message->data + 16, 8);
	node->port_guid = get(message->data + 24, 8);
	get_text(node->description, sizeof(node->description), message->data + 44);
	return true;
}

bool wire_path(const struct message *message, struct address *to)
{
	const uint8_t *data = message->data;

	if (message->bytes < PATH_RECORD_BYTES)
		return false;
	memcpy(to->gid, data + PATH_DGID, GID_BYTES);
	to->lid = get(data + PATH_DLID, 2);
	to->flow_label = get(data + 44, 3) & 0xfffff;
	to->hop_limit = data[47];
	to->global = to->hop_limit > 0;
	to->traffic_class = data[48];
	to->sl = data[53] & 0xf;
	return to->lid && to->lid < UNICAST_LIDS;
}

bool wire_notice(const struct message *message, struct notice *notice)
{
	const uint8_t *data = message->data;

	if (message->attribute != UMAD_ATTR_NOTICE ||
	    message->bytes < NOTICE_BYTES || !(data[0] & BIT(7)))
		return false;
	*notice = (struct notice){ .number = get(data + 4, 2) };
	switch (notice->number) {
	case NOTICE_PORT_UP:
	case NOTICE_PORT_DOWN:
		memcpy(notice->gid, data + 16, GID_BYTES);
		return true;
	case NOTICE_CAPABILITIES:
		notice->lid = get(data + 12, 2);
		notice->manages_devices = get(data + 16, 4) & PORT_MANAGES_DEVICES;
		return true;
	default:
		return false;
	}
}

bool wire_unit_info(const struct message *message, struct unit_info *info)
{
	const uint8_t *data = message->data;

	if (message->bytes < UNIT_INFO_BYTES)
		return false;
	*info = (struct unit_info){
		.change_id = get(data, 2),
		.slots = data[2],
		.option_rom = data[3] & BIT(0),
		.controllers_have_diag_codes = data[3] & BIT(1),
	};
	for (unsigned int slot = 1; slot <= info->slots; slot++) {
		uint8_t pair = data[4 + (slot - 1) / 2];

		info->present[slot] =
			(slot % 2 ? pair >> 4 : pair & 0xf) == SLOT_PRESENT;
	}
	return true;
}

bool wire_profile(const struct message *message,
		  struct ibdm_controller *controller)
{
	const uint8_t *data = message->data;

	if (message->bytes < PROFILE_BYTES)
		return false;
	controller->guid = get(data, 8);
	controller->vendor_id = get(data + 8, 3);
	controller->device_id = get(data + 12, 4);
	controller->device_version = get(data + 16, 2);
	controller->subsystem_vendor_id = get(data + 20, 3);
	controller->subsystem_id = get(data + 24, 4);
	controller->io_class = get(data + 28, 2);
	controller->io_subclass = get(data + 30, 2);
	controller->protocol = get(data + 32, 2);
	controller->protocol_version = get(data + 34, 2);
	controller->send_queue_depth = get(data + 40, 2);
	controller->rdma_read_depth = data[43];
	controller->send_size = get(data + 44, 4);
	controller->rdma_size = get(data + 48, 4);
	controller->operations = data[52];
	controller->service_count = data[54];
	get_text(controller->name, sizeof(controller->name), data + 64);
	return true;
}

bool wire_service(const struct message *message, unsigned int entry,
		  struct ibdm_service *service)
{
	size_t at = (size_t)entry * SERVICE_BYTES;

	if (message->bytes < at + SERVICE_BYTES)
		return false;
	get_text(service->name, sizeof(service->name), message->data + at);
	service->id = get(message->data + at + 40, 8);
	return service->id || service->name[0];
}

bool wire_diag_code(const struct message *message, uint32_t *code)
{
	if (message->bytes < sizeof(*code))
		return false;
	*code = get(message->data, sizeof(*code));
	return true;
}
