/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The management datagrams of Subnet Administration (SA) and Device Management
 * (DM).  Nothing here has state, and each decoder refuses what is too short.
 */
#ifndef IBDM_WIRE_H
#define IBDM_WIRE_H

#include <infiniband/umad_sa.h>
#include <stddef.h>

#include "ibdm.h"

enum {
	MAD_BYTES = 256,
	GID_BYTES = 16,
	GSI_QP = 1,
	UNICAST_LIDS = 0xc000,
	PKEY_FULL_MEMBER = 0x8000,
	PKEY_PARTITION = 0x7fff,
	PKEY_DEFAULT = 0xffff,

	DM_UNIT_INFO = 0x10,
	DM_PROFILE = 0x11,
	DM_SERVICES = 0x12,
	DM_DIAG_CODE = 0x24,
	DM_MAX_SLOTS = 255,
	DM_SERVICES_PER_REQUEST = 4,

	NOTICE_PORT_UP = 64,
	NOTICE_PORT_DOWN = 65,
	NOTICE_CAPABILITIES = 144,
};

struct address {
	uint32_t qp, qkey;
	uint16_t lid, pkey;
	uint8_t sl;
	bool global; /* the rest is for a GRH */
	uint8_t hop_limit, traffic_class;
	uint32_t flow_label;
	uint8_t gid[GID_BYTES];
};

struct query {
	uint8_t class, method;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t components;
	uint8_t record[64];
};

/* A received datagram, into which it points. */
struct message {
	uint8_t class, method;
	uint16_t status, attribute;
	uint32_t transaction, modifier;
	const uint8_t *data;
	size_t bytes, record_bytes;
};

struct class_info {
	uint16_t capabilities;
	uint32_t response_ms;
	struct address redirect; /* 0 in a field that the agent leaves open */
};

struct node_record {
	uint64_t guid, port_guid;
	char description[65];
};

struct unit_info {
	uint16_t change_id;
	uint8_t slots;
	bool option_rom, controllers_have_diag_codes;
	bool present[1 + DM_MAX_SLOTS];
};

struct notice {
	uint16_t number;
	uint8_t gid[GID_BYTES]; /* of a port that came or went */
	uint16_t lid; /* of one whose capabilities changed */
	bool manages_devices;
};

struct query query_dm(uint16_t attribute, uint32_t modifier);
struct query query_services(unsigned int slot, unsigned int first,
			    unsigned int last);
struct query query_sa_class(void);
/* Without @by_capability the answer lists every port. */
struct query query_ports(bool by_capability);
struct query query_node(uint16_t lid);
/* To @to's LID, or if that is 0 its GID, in its partition. */
struct query query_path(uint16_t from_lid, const struct address *to);
struct query query_subscription(uint16_t notice, uint32_t qp, bool subscribe);

void wire_encode(uint8_t mad[MAD_BYTES], const struct query *query,
		 uint32_t transaction);
void wire_acknowledge(uint8_t mad[MAD_BYTES], const uint8_t *report,
		      size_t bytes);

bool wire_message(struct message *message, const uint8_t *mad, size_t bytes);
bool wire_answers(const struct message *message, const struct query *query);

bool wire_class_info(const struct message *message, struct class_info *info);
/* Sets @lids[n] for each port in the table that supports DM. */
bool wire_dm_ports(const struct message *message, bool lids[UNICAST_LIDS]);
bool wire_node(const struct message *message, struct node_record *node);
/* Leaves @to's QP and keys alone. */
bool wire_path(const struct message *message, struct address *to);
bool wire_notice(const struct message *message, struct notice *notice);

bool wire_unit_info(const struct message *message, struct unit_info *info);
bool wire_profile(const struct message *message,
		  struct ibdm_controller *controller);
/* Also false for a blank entry. */
bool wire_service(const struct message *message, unsigned int entry,
		  struct ibdm_service *service);
bool wire_diag_code(const struct message *message, uint32_t *code);

#endif
