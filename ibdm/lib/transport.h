/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that discovery needs of the host: ports, datagrams, events and the time.
 * The tests link a simulated fabric in place of transport.c.
 */
#ifndef IBDM_TRANSPORT_H
#define IBDM_TRANSPORT_H

#include "wire.h"

#define NEVER UINT64_MAX

enum { MAX_WINDOW = 256 };

struct transport;
struct link; /* an open local port */

enum link_state { LINK_DOWN, LINK_UNMANAGED, LINK_ACTIVE };

struct port_facts {
	char device[UMAD_CA_NAME_LEN];
	unsigned int number;
	enum link_state state;
	uint16_t lid, sm_lid;
	uint8_t sm_sl;
	uint8_t gid[GID_BYTES];
	uint16_t *pkeys;
	unsigned int pkey_count;
};

struct envelope {
	struct address to;
	unsigned int pkey_index;
	unsigned int timeout_ms; /* 0 if no answer will come */
	bool from_listener; /* from the QP that takes notices */
};

struct arrival {
	enum {
		ARRIVED_NOTHING, /* by the deadline, or before a signal */
		ARRIVED_NOISE,
		ARRIVED_DATAGRAM,
		ARRIVED_PORT_EVENT, /* its state, addresses or manager changed */
		ARRIVED_PORT_LOSS, /* the link is useless, and must be closed */
		ARRIVED_DEVICE_EVENT, /* a card came or went */
	} kind;
	void *owner; /* of the link */
	uint16_t lid;
	uint32_t qp;
	const uint8_t *mad; /* valid until the next wait, send or close */
	size_t bytes;
};

typedef void port_visitor(const struct port_facts *facts, void *context);

struct transport *transport_new(void);
void transport_free(struct transport *transport);
uint64_t transport_now_ms(void);

/* The InfiniBand ports of @device, or all, in libibumad's order of choice. */
enum ibdm_error transport_list_ports(const char *device, port_visitor *visit,
				     void *context);
/* Asks for ARRIVED_DEVICE_EVENT. */
enum ibdm_error transport_follow_devices(struct transport *transport);

struct arrival transport_wait(struct transport *transport, uint64_t until_ms);
/* This is readable when something has arrived, and from the alarm's time. */
int transport_fd(const struct transport *transport);
void transport_set_alarm(struct transport *transport, uint64_t at_ms);

enum ibdm_error link_open(struct transport *transport,
			  const struct port_facts *facts, void *owner,
			  struct link **opened);
void link_close(struct link *link);
/* Asks for ARRIVED_PORT_EVENT. */
enum ibdm_error link_follow(struct link *link);
/* Makes ready for the SA's reports, and says at which QP. */
enum ibdm_error link_listen(struct link *link, unsigned int pkey_index,
			    uint32_t *qp);
enum ibdm_error link_send(struct link *link, const struct envelope *envelope,
			  const uint8_t mad[MAD_BYTES]);

#endif
