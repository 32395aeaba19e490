/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Linux as the transport.  Datagrams go through libibumad.  libibverbs is opened
 * only for a watch, which needs a port's events, or for an own_qp.
 */
#include "transport.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "own_qp.h"

enum {
	KEYED_QPS = MAX_WINDOW, /* for each link; the oldest makes way */
	KERNEL_UEVENTS = 1,
	LONGEST_WAIT_MS = 3600000,
};

/* A file that epoll watches. */
struct source {
	void (*read)(struct transport *transport, struct source *source,
		     struct arrival *arrival);
	struct link *link;
	struct own_qp *qp;
	unsigned int pkey_index;
	uint32_t qkey;
};

struct link {
	struct transport *transport;
	void *owner;
	char device[UMAD_CA_NAME_LEN];
	unsigned int number;
	int umad;
	uint32_t sa_agent, dm_agent;
	bool following, reports_on_qp1;
	struct ibv_context *verbs;
	struct source datagrams, events, listener, keyed[KEYED_QPS];
	unsigned int oldest_keyed;
};

struct transport {
	int epoll, alarm, uevents;
	struct source alarm_source, uevent_source;
	struct source *draining; /* an own_qp that may hold more */
	struct ib_user_mad *inbox;
	int inbox_bytes;
};

static enum ibdm_error from_errno(int err)
{
	if (err == EACCES || err == EPERM)
		return IBDM_NO_PERMISSION;
	return err == ENOMEM ? IBDM_NO_MEMORY : IBDM_SYSTEM;
}

static bool add_source(struct transport *transport, int fd, struct source *source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = source };

	return !epoll_ctl(transport->epoll, EPOLL_CTL_ADD, fd, &event);
}

/* Closing is not enough, since a forked child may hold the file too. */
static void remove_source(struct transport *transport, int fd)
{
	epoll_ctl(transport->epoll, EPOLL_CTL_DEL, fd, NULL);
}

uint64_t transport_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void transport_set_alarm(struct transport *transport, uint64_t at_ms)
{
	struct itimerspec when = { 0 };

	if (at_ms != NEVER) {
		when.it_value.tv_sec = at_ms / 1000;
		when.it_value.tv_nsec = at_ms % 1000 * 1000000 + 1; /* 0 disarms */
	}
	timerfd_settime(transport->alarm, TFD_TIMER_ABSTIME, &when, NULL);
}

static void read_alarm(struct transport *transport, struct source *source,
		       struct arrival *arrival)
{
	transport_set_alarm(transport, NEVER);
}

struct transport *transport_new(void)
{
	struct transport *transport = calloc(1, sizeof(*transport));

	if (!transport)
		return NULL;
	transport->epoll = epoll_create1(EPOLL_CLOEXEC);
	transport->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	transport->alarm_source.read = read_alarm;
	transport->uevents = -1;
	transport->inbox_bytes = MAD_BYTES;
	transport->inbox = malloc(sizeof(*transport->inbox) + MAD_BYTES);
	if (transport->epoll < 0 || transport->alarm < 0 || !transport->inbox ||
	    !add_source(transport, transport->alarm, &transport->alarm_source)) {
		int err = errno;

		transport_free(transport);
		errno = err;
		return NULL;
	}
	return transport;
}

void transport_free(struct transport *transport)
{
	int fds[] = { transport->uevents, transport->alarm, transport->epoll };

	for (size_t i = 0; i < sizeof(fds) / sizeof(fds[0]); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	free(transport->inbox);
	free(transport);
}

int transport_fd(const struct transport *transport)
{
	return transport->epoll;
}

static void visit_port(const umad_port_t *port, port_visitor *visit, void *context)
{
	struct port_facts facts = {
		.number = port->portnum,
		.lid = port->base_lid,
		.sm_lid = port->sm_lid,
		.sm_sl = port->sm_sl,
		.pkeys = port->pkeys,
		.pkey_count = port->pkeys_size,
	};

	if (port->state == IBV_PORT_ACTIVE)
		facts.state = LINK_ACTIVE;
	else if (port->state == IBV_PORT_INIT || port->state == IBV_PORT_ARMED)
		facts.state = LINK_UNMANAGED;
	memcpy(facts.device, port->ca_name, sizeof(facts.device) - 1);
	memcpy(facts.gid, &port->gid_prefix, GID_BYTES / 2);
	memcpy(facts.gid + GID_BYTES / 2, &port->port_guid, GID_BYTES / 2);
	visit(&facts, context);
}

enum ibdm_error transport_list_ports(const char *device, port_visitor *visit,
				     void *context)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	enum ibdm_error error = IBDM_OK;

	for (struct umad_device_node *node = devices; node; node = node->next) {
		umad_ca_t card = { 0 };

		if (device && strcasecmp(device, node->ca_name) != 0)
			continue;
		if (umad_get_ca(node->ca_name, &card) < 0) {
			error = IBDM_SYSTEM;
			continue;
		}
		for (int i = 0; i <= card.numports; i++)
			if (card.ports[i] &&
			    !strcmp(card.ports[i]->link_layer, "InfiniBand"))
				visit_port(card.ports[i], visit, context);
		umad_release_ca(&card);
	}
	umad_free_ca_device_list(devices);
	return error;
}

static void read_uevent(struct transport *transport, struct source *source,
			struct arrival *arrival)
{
	static const char ours[] = "SUBSYSTEM=infiniband"; /* and _mad, _verbs */
	char text[4096];
	ssize_t bytes = recv(transport->uevents, text, sizeof(text), 0);

	if (bytes < 0 ? errno == ENOBUFS :
			!!memmem(text, bytes, ours, sizeof(ours) - 1))
		arrival->kind = ARRIVED_DEVICE_EVENT;
}

enum ibdm_error transport_follow_devices(struct transport *transport)
{
	struct sockaddr_nl address = {
		.nl_family = AF_NETLINK,
		.nl_groups = KERNEL_UEVENTS,
	};
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd < 0)
		return IBDM_SYSTEM;
	transport->uevent_source.read = read_uevent;
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    !add_source(transport, fd, &transport->uevent_source)) {
		close(fd);
		return IBDM_SYSTEM;
	}
	transport->uevents = fd;
	return IBDM_OK;
}

static bool grow_inbox(struct transport *transport, int bytes)
{
	void *larger = realloc(transport->inbox, sizeof(*transport->inbox) + bytes);

	if (larger) {
		transport->inbox = larger;
		transport->inbox_bytes = bytes;
	}
	return larger;
}

static void read_umad(struct transport *transport, struct source *source,
		      struct arrival *arrival)
{
	int bytes = transport->inbox_bytes;
	int result = umad_recv(source->link->umad, transport->inbox, &bytes, 0);

	/* A table of many datagrams stays queued until there is room for it. */
	if (result == -ENOSPC && grow_inbox(transport, bytes))
		return;
	if (result < 0) {
		if (result != -EAGAIN)
			arrival->kind = ARRIVED_PORT_LOSS;
		return;
	}
	/* The kernel hands back a request that timed out, which we time too. */
	if (umad_status(transport->inbox))
		return;
	arrival->kind = ARRIVED_DATAGRAM;
	arrival->lid = be16toh(transport->inbox->addr.lid);
	arrival->qp = be32toh(transport->inbox->addr.qpn);
	arrival->mad = umad_get_mad(transport->inbox);
	arrival->bytes = bytes;
}

static void read_port_event(struct transport *transport, struct source *source,
			    struct arrival *arrival)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(source->link->verbs, &event)) {
		if (errno != EAGAIN)
			arrival->kind = ARRIVED_PORT_LOSS;
		return;
	}
	switch (event.event_type) {
	case IBV_EVENT_DEVICE_FATAL:
		arrival->kind = ARRIVED_PORT_LOSS;
		break;
	case IBV_EVENT_PORT_ACTIVE:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
	case IBV_EVENT_PKEY_CHANGE:
	case IBV_EVENT_GID_CHANGE:
	case IBV_EVENT_SM_CHANGE:
	case IBV_EVENT_CLIENT_REREGISTER:
		if (event.element.port_num == (int)source->link->number)
			arrival->kind = ARRIVED_PORT_EVENT;
		break;
	default:
		break;
	}
	ibv_ack_async_event(&event);
}

static void read_own_qp(struct transport *transport, struct source *source,
			struct arrival *arrival)
{
	if (transport->draining != source && !own_qp_rearm(source->qp))
		arrival->kind = ARRIVED_PORT_LOSS;
	else
		transport->draining =
			own_qp_receive(source->qp, arrival) ? source : NULL;
}

struct arrival transport_wait(struct transport *transport, uint64_t until_ms)
{
	struct arrival arrival = { .kind = ARRIVED_NOISE };
	struct source *source = transport->draining;

	if (!source) {
		uint64_t now = transport_now_ms();
		uint64_t ms = until_ms > now ? until_ms - now : 0;
		struct epoll_event event;

		if (epoll_wait(transport->epoll, &event, 1,
			       ms < LONGEST_WAIT_MS ? ms : LONGEST_WAIT_MS) != 1)
			return (struct arrival){ .kind = ARRIVED_NOTHING };
		source = event.data.ptr;
	}
	arrival.owner = source->link ? source->link->owner : NULL;
	source->read(transport, source, &arrival);
	return arrival;
}

/* Returns an errno. */
static int register_agent(struct link *link, uint8_t class, uint64_t methods,
			  uint32_t *agent)
{
	bool sa = class == UMAD_CLASS_SUBN_ADM;
	struct umad_reg_attr attr = {
		.mgmt_class = class,
		.mgmt_class_version = sa ? UMAD_SA_CLASS_VERSION : 1,
		.method_mask = { methods },
		.rmpp_version = sa ? UMAD_RMPP_VERSION : 0,
	};

	return umad_register2(link->umad, &attr, agent);
}

enum ibdm_error link_open(struct transport *transport,
			  const struct port_facts *facts, void *owner,
			  struct link **opened)
{
	struct link *link;
	int fd, err;

	/* libibumad would print a warning, and never look for the module again. */
	if (access(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, F_OK))
		return IBDM_NO_UMAD;
	fd = umad_open_port(facts->device, facts->number);
	if (fd < 0)
		return errno == ENOENT ? IBDM_NO_UMAD : from_errno(errno);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	link = malloc(sizeof(*link));
	if (!link) {
		umad_close_port(fd);
		return IBDM_NO_MEMORY;
	}
	*link = (struct link){
		.transport = transport,
		.owner = owner,
		.number = facts->number,
		.umad = fd,
		.datagrams = { .read = read_umad, .link = link },
		.events = { .read = read_port_event, .link = link },
	};
	memcpy(link->device, facts->device, sizeof(link->device));
	err = register_agent(link, UMAD_CLASS_SUBN_ADM, 0, &link->sa_agent) ?:
	      register_agent(link, UMAD_CLASS_DEVICE_MGMT, 0, &link->dm_agent);
	if (err || !add_source(transport, fd, &link->datagrams)) {
		link_close(link);
		return from_errno(err);
	}
	*opened = link;
	return IBDM_OK;
}

static void close_own_qp(struct transport *transport, struct source *source)
{
	if (!source->qp)
		return;
	if (transport->draining == source)
		transport->draining = NULL;
	remove_source(transport, own_qp_fd(source->qp));
	own_qp_free(source->qp);
	source->qp = NULL;
}

void link_close(struct link *link)
{
	close_own_qp(link->transport, &link->listener);
	for (unsigned int i = 0; i < KEYED_QPS; i++)
		close_own_qp(link->transport, &link->keyed[i]);
	if (link->verbs) {
		remove_source(link->transport, link->verbs->async_fd);
		ibv_close_device(link->verbs);
	}
	remove_source(link->transport, link->umad);
	umad_close_port(link->umad);
	free(link);
}

static bool open_verbs(struct link *link)
{
	struct ibv_device **devices;

	if (link->verbs)
		return true;
	devices = ibv_get_device_list(NULL);
	if (!devices)
		return false;
	for (size_t i = 0; devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]), link->device))
			link->verbs = ibv_open_device(devices[i]);
	ibv_free_device_list(devices);
	return link->verbs;
}

enum ibdm_error link_follow(struct link *link)
{
	if (!link->following)
		link->following =
			open_verbs(link) &&
			!fcntl(link->verbs->async_fd, F_SETFL, O_NONBLOCK) &&
			add_source(link->transport, link->verbs->async_fd,
				   &link->events);
	return link->following ? IBDM_OK : IBDM_SYSTEM;
}

static bool has_keys(const struct source *source, unsigned int pkey_index,
		     uint32_t qkey)
{
	return source->qp && source->pkey_index == pkey_index &&
	       source->qkey == qkey;
}

static enum ibdm_error open_own_qp(struct link *link, struct source *source,
				   unsigned int pkey_index, uint32_t qkey)
{
	if (has_keys(source, pkey_index, qkey))
		return IBDM_OK;
	close_own_qp(link->transport, source);
	if (!open_verbs(link))
		return from_errno(errno);
	*source = (struct source){
		.read = read_own_qp,
		.link = link,
		.qp = own_qp_new(link->verbs, link->number, pkey_index, qkey),
		.pkey_index = pkey_index,
		.qkey = qkey,
	};
	if (!source->qp)
		return from_errno(errno);
	if (add_source(link->transport, own_qp_fd(source->qp), source))
		return IBDM_OK;
	close_own_qp(link->transport, source);
	return IBDM_SYSTEM;
}

/* QP1 comes first: it needs no privilege, and the SA keeps one record for it. */
enum ibdm_error link_listen(struct link *link, unsigned int pkey_index,
			    uint32_t *qp)
{
	enum ibdm_error error;
	uint32_t agent;

	if (!link->reports_on_qp1 && !link->listener.qp)
		link->reports_on_qp1 = !register_agent(link, UMAD_CLASS_SUBN_ADM,
						       1 << UMAD_METHOD_REPORT,
						       &agent);
	*qp = GSI_QP;
	if (link->reports_on_qp1)
		return IBDM_OK;
	error = open_own_qp(link, &link->listener, pkey_index, UMAD_QKEY);
	if (!error)
		*qp = own_qp_number(link->listener.qp);
	return error;
}

static enum ibdm_error send_from(struct source *source, const struct address *to,
				 const uint8_t mad[MAD_BYTES])
{
	return own_qp_send(source->qp, to, mad) ? IBDM_OK : IBDM_SYSTEM;
}

/* An agent answers with the Q_Key that it was asked with, so each has its QP. */
static enum ibdm_error send_keyed(struct link *link,
				  const struct envelope *envelope,
				  const uint8_t mad[MAD_BYTES])
{
	const struct address *to = &envelope->to;
	struct source *source;

	for (source = link->keyed; source < link->keyed + KEYED_QPS; source++)
		if (has_keys(source, envelope->pkey_index, to->qkey))
			return send_from(source, to, mad);
	source = &link->keyed[link->oldest_keyed++ % KEYED_QPS];
	return open_own_qp(link, source, envelope->pkey_index, to->qkey) ?:
	       send_from(source, to, mad);
}

enum ibdm_error link_send(struct link *link, const struct envelope *envelope,
			  const uint8_t mad[MAD_BYTES])
{
	const struct address *to = &envelope->to;
	union {
		struct ib_user_mad header;
		uint8_t bytes[sizeof(struct ib_user_mad) + MAD_BYTES];
	} out = { .bytes = { 0 } };

	if (envelope->from_listener && link->listener.qp)
		return send_from(&link->listener, to, mad);
	if (to->qkey != UMAD_QKEY)
		return send_keyed(link, envelope, mad);

	umad_set_addr(&out, to->lid, to->qp, to->sl, to->qkey);
	umad_set_pkey(&out, envelope->pkey_index);
	if (to->global) {
		out.header.addr.grh_present = 1;
		out.header.addr.hop_limit = to->hop_limit;
		out.header.addr.traffic_class = to->traffic_class;
		out.header.addr.flow_label = htobe32(to->flow_label);
		memcpy(out.header.addr.gid, to->gid, GID_BYTES);
	}
	memcpy(umad_get_mad(&out), mad, MAD_BYTES);
	if (umad_send(link->umad, mad[1] == UMAD_CLASS_SUBN_ADM ?
		      link->sa_agent : link->dm_agent, &out, MAD_BYTES,
		      envelope->timeout_ms, 0))
		return from_errno(errno);
	return IBDM_OK;
}
