/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * libibdm finds the I/O units of an InfiniBand fabric, their controllers and
 * their services.  Build with "pkg-config --cflags --libs libibdm".
 *
 * The library allocates every structure here.  A later release may add members
 * at the end of one and values to an enum, so never copy a structure or take
 * its size.  All stay valid until the next ibdm_scan(), ibdm_reprobe(),
 * ibdm_watch(), ibdm_dispatch() or ibdm_free() on their handle.
 *
 * Numbers are in host order, and GIDs are as on the wire.  Descriptions and
 * names end in a NUL but are otherwise what a peer sent: escape them for output.
 *
 * The library starts no thread.  One thread at a time may use a handle.
 */
#ifndef IBDM_H
#define IBDM_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IBDM_VERSION "1.0.0"

enum ibdm_error {
	IBDM_OK = 0,

	/* Of a call */
	IBDM_INVALID = 1,	/* a bad argument, or a call from the callback */
	IBDM_NO_MEMORY = 2,	/* results may lack something until a new scan */
	IBDM_SYSTEM = 3,	/* the kernel refused a request */
	IBDM_NOT_FOUND = 4,
	IBDM_NO_PORT = 5,	/* no local InfiniBand port is selected */

	/* Of a local port */
	IBDM_PORT_DOWN = 20,
	IBDM_PORT_LOST = 21,	/* its card went away while in use */
	IBDM_NO_UMAD = 22,
	IBDM_NO_PERMISSION = 23,
	IBDM_NO_MANAGER = 24,	/* the link is up, but nobody made it active */
	IBDM_SA_SILENT = 25,
	IBDM_SA_REFUSED = 26,
	IBDM_NO_NOTICES = 27,	/* a watch sees changes only when it rescans */

	/* Of a unit or a controller, which may also have one of the above */
	IBDM_NO_ANSWER = 40,
	IBDM_BUSY = 41,
	IBDM_REFUSED = 42,
	IBDM_MALFORMED = 43,
	IBDM_BAD_REDIRECT = 44,
};

/* A word that never changes, such as "no-answer"; and a sentence of advice. */
const char *ibdm_error_name(enum ibdm_error error);
const char *ibdm_error_text(enum ibdm_error error);

/* A local port. */
struct ibdm_port {
	const struct ibdm_port *next;
	const char *device;
	unsigned int number;
	enum ibdm_error error;	/* why it shows less than the whole fabric */
	bool active;
	uint16_t lid, sm_lid;
	uint8_t gid[16];
};

/* From a local port to one of a unit's, in one partition. */
struct ibdm_path {
	const struct ibdm_path *next;
	const char *device;
	unsigned int port;
	uint64_t guid;		/* the far port's, as are gid and lid */
	uint8_t gid[16];
	uint16_t lid, pkey;
	uint8_t sl;
};

struct ibdm_service {
	const struct ibdm_service *next;
	unsigned int index;	/* from 0 */
	uint64_t id;
	char name[41];
};

struct ibdm_controller {
	const struct ibdm_controller *next;
	const struct ibdm_service *services;
	unsigned int slot;	/* from 1 */
	enum ibdm_error error;	/* why the profile or some services are missing */
	bool has_diag_code, has_profile;
	uint32_t diag_code;

	/* The IOControllerProfile; zeros without has_profile */
	uint64_t guid;
	uint32_t vendor_id, device_id, subsystem_vendor_id, subsystem_id;
	uint16_t device_version;
	uint16_t io_class, io_subclass, protocol, protocol_version;
	uint16_t send_queue_depth;
	uint32_t send_size, rdma_size;
	uint8_t rdma_read_depth, operations;
	uint8_t service_count;	/* as claimed; the list may be shorter */
	char name[65];
};

/* A node that supports Device Management, however many paths lead to it. */
struct ibdm_unit {
	const struct ibdm_unit *next;
	const struct ibdm_path *paths;
	const struct ibdm_controller *controllers;
	uint64_t guid;
	char description[65];
	enum ibdm_error error;	/* if set, what follows is zeros */
	uint16_t change_id;
	uint8_t slots;
	bool option_rom, has_diag_code;
	uint32_t diag_code;
};

struct ibdm;

/* NULL, with errno set, if memory or file descriptors have run out. */
struct ibdm *ibdm_new(void);
/* Ending a watch takes up to a second.  Not from the callback. */
void ibdm_free(struct ibdm *dm);

enum ibdm_option {
	IBDM_TIMEOUT_MS = 1,	/* for one answer: 1 to 3,600,000; 4,000 */
	IBDM_RETRIES = 2,	/* 0 to 100; 3 */
	IBDM_WINDOW = 3,	/* requests under way at once: 1 to 256; 128 */
	IBDM_RESCAN_S = 4,	/* of a watch: up to 86,400, or 0 for never; 60 */
	IBDM_FIRST_PORT = 5,	/* 1 uses only the first active port; 0 */
};

enum ibdm_error ibdm_set(struct ibdm *dm, enum ibdm_option option,
			 unsigned long value);
/*
 * Which local ports later scans use: NULL is every device, and 0 every port.
 * A device's name has at most 19 characters, whose case does not matter.
 */
enum ibdm_error ibdm_select(struct ibdm *dm, const char *device,
			    unsigned int port);

/*
 * Looks at the whole fabric, and returns when each unit has answered or failed.
 * It succeeds if any port could look; ports, units and controllers each have
 * their own error.
 */
enum ibdm_error ibdm_scan(struct ibdm *dm);

/* In order of device and number; in order of GUID. */
const struct ibdm_port *ibdm_ports(struct ibdm *dm);
const struct ibdm_unit *ibdm_units(struct ibdm *dm);

/*
 * Reads a known controller's profile, services and DiagCode again, in each unit
 * that has it.  Unless it was read whole in some unit, returns its error or its
 * unit's, or IBDM_NOT_FOUND if it is gone.
 */
enum ibdm_error ibdm_reprobe(struct ibdm *dm, uint64_t controller_guid);

enum ibdm_change { IBDM_ADDED = 1, IBDM_CHANGED = 2, IBDM_REMOVED = 3 };

/*
 * About a port, a unit, or a controller and its unit; the rest is NULL.  A unit
 * is added before its controllers and removed after them.  An event is valid
 * only during the callback, and the "next" of its port or unit means nothing.
 */
struct ibdm_event {
	enum ibdm_change change;
	const struct ibdm_port *port;
	const struct ibdm_unit *unit;
	const struct ibdm_controller *controller;
};

/* It may call ibdm_ports() and ibdm_units(), but nothing else on the handle. */
typedef void ibdm_callback(const struct ibdm_event *event, void *context);

/*
 * Begins to follow the fabric.  From now on @callback hears of each difference
 * from what the handle knew, so on a new handle it hears of everything.  It runs
 * only inside the calls on @dm, this one included.
 *
 * After IBDM_NO_PORT, IBDM_NO_PERMISSION (for every port) or IBDM_NO_MEMORY the
 * watch has begun all the same, and takes up a port when it can.
 */
enum ibdm_error ibdm_watch(struct ibdm *dm, ibdm_callback *callback,
			   void *context);

/*
 * Does a watch's work.  Returns after doing some, after a signal, or after
 * @timeout_ms, which may be 0, or -1 for no limit.
 */
enum ibdm_error ibdm_dispatch(struct ibdm *dm, int timeout_ms);

/* For an event loop: readable whenever ibdm_dispatch() has work. */
int ibdm_fd(const struct ibdm *dm);

#ifdef __cplusplus
}
#endif

#endif
