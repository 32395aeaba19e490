/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "simulator.h"

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { LISTENER_QP = 77, MOST_WAITS_AT_ONE_TIME = 100000 };

/* An arrival, or a line to run. */
typedef struct Pending {
    TAILQ_ENTRY(Pending) entry;
    uint64_t due_ms;
    const Local *local;
    struct arrival arrival;
    uint8_t data[]; /* exactly as long as it is, for ASan's sake */
} Pending;

struct link {
    Local *local;
    void *owner;
    bool following;
};

struct transport {
    bool following;
};

Local locals[MAX_LOCALS];
World world;

static TAILQ_HEAD(PendingList, Pending) pending = TAILQ_HEAD_INITIALIZER(pending);
static Pending *delivered;
static struct transport the_transport;
static uint64_t clock_ms, random_state;
static unsigned waits, waits_now, allocations;
static FILE *trace;

/* The linker sends the calloc() of all our objects here. */
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *failing_calloc(size_t count, size_t size)
{
    return ++allocations == world.failing_allocation ? NULL : real_calloc(count, size);
}

static Pending *schedule(uint64_t due_ms, const Local *local, int kind, const void *data,
                         size_t bytes)
{
    Pending *item = real_calloc(1, sizeof(*item) + bytes), *before;

    item->due_ms = due_ms;
    item->local = local;
    item->arrival = (struct arrival){ .kind = kind, .mad = item->data, .bytes = bytes };
    memcpy(item->data, data, bytes);
    TAILQ_FOREACH_REVERSE(before, &pending, PendingList, entry) {
        if (before->due_ms <= due_ms) {
            TAILQ_INSERT_AFTER(&pending, before, item, entry);
            return item;
        }
    }
    TAILQ_INSERT_HEAD(&pending, item, entry);
    return item;
}

static uint32_t draw(uint32_t bound)
{
    return cx_draw_below(&random_state, bound);
}

void simulator_deliver(const Local *local, uint16_t from_lid, const uint8_t *mad,
                       size_t bytes, uint32_t delay_ms)
{
    bool damaged = draw(1000) < world.damage;
    Pending *item;

    if (damaged && !draw(4)) {
        bytes = draw(bytes + 1);
    }
    item = schedule(clock_ms + delay_ms, local, ARRIVED_DATAGRAM, mad, bytes);
    item->arrival.lid = from_lid;
    item->arrival.qp = 1;
    /* The status and the first of the data decide most. */
    for (unsigned flips = damaged && bytes ? 1 + draw(12) : 0; flips; flips--) {
        size_t places[] = { 4 + draw(2), 56 + draw(72), 56 + draw(72), draw(bytes), draw(bytes) };
        uint8_t values[] = { 0, 0xff, 1 << draw(8), draw(256) };

        item->data[places[draw(5)] % bytes] = values[draw(4)];
    }
}

static void configure_local(Local *local, const char *assignments)
{
#define L(member) KEY(Local, member)
    static const Key keys[] = {
        L(present), L(state), L(lid), L(subnet), L(pkey), L(second_pkey), L(open_error),
        L(deaf), L(cannot_listen), L(event), { 0 },
    };
    Local old = *local;

    local->present = 1;
    local->event = 0;
    assign(local, keys, assignments);
    if (old.present && !local->present) {
        schedule(clock_ms, local, ARRIVED_PORT_LOSS, "", 0);
    }
    if (old.present != local->present && the_transport.following) {
        schedule(clock_ms, NULL, ARRIVED_DEVICE_EVENT, "", 0);
    }
    if (local->link && local->link->following &&
        (local->event || old.state != local->state || old.lid != local->lid ||
         old.second_pkey != local->second_pkey)) {
        schedule(clock_ms, local, ARRIVED_PORT_EVENT, "", 0);
    }
}

static void configure_world(const char *assignments)
{
#define W(member) KEY(World, member)
    static const Key keys[] = {
        W(sm_lid), W(sa_lid), W(sm_silent), W(sm_busy), W(sm_refuses), W(sm_ignores),
        W(sm_filters), W(sm_forgets), W(damage), W(seed), W(failing_allocation),
        W(sm_stopped), { 0 },
    };

    assign(&world, keys, assignments);
    random_state = world.seed;
    for (unsigned i = 0; i < MAX_LOCALS && world.sm_forgets; i++) {
        memset(locals[i].subscribed, 0, sizeof(locals[i].subscribed));
    }
    world.sm_forgets = 0;
}

bool starts(const char *line, const char *word)
{
    return !strncmp(line, word, strlen(word));
}

void simulator_run(const char *line)
{
    char *rest;
    unsigned long number = strtoul(line + strcspn(line, " "), &rest, 10);

    if (starts(line, "at ")) {
        schedule(number, NULL, ARRIVED_NOISE, rest + 1, strlen(rest));
    } else if (starts(line, "local ")) {
        configure_local(&locals[number % MAX_LOCALS], rest);
    } else if (starts(line, "world ")) {
        configure_world(rest);
    } else if (starts(line, "notice ")) {
        manager_report(number, &ends[strtoul(rest, NULL, 10) % MAX_ENDS]);
    } else if (starts(line, "mark ")) {
        puts(line);
    } else if (starts(line, "stop")) {
        raise(SIGTERM);
    } else if (!configure_ends(line)) {
        errx(EXIT_FAILURE, "cannot understand \"%s\"", line);
    }
}

static void simulator_reset(void)
{
    for (Pending *next = TAILQ_FIRST(&pending), *item; (item = next);) {
        next = TAILQ_NEXT(item, entry);
        free(item);
    }
    TAILQ_INIT(&pending);
    for (unsigned i = 0; i < MAX_LOCALS; i++) {
        locals[i] = (Local){ .state = LINK_ACTIVE, .lid = 10 + i, .pkey = IB_PKEY_DEFAULT };
    }
    world = (World){ .sm_lid = 1, .sm_filters = 1 };
    clock_ms = end_count = waits = waits_now = allocations = 0;
}

struct transport *transport_new(void)
{
    const char *script = getenv("IBDM_SCRIPT"), *trace_path = getenv("IBDM_TRACE");
    char *lines = strdup(script ? script : "");

    the_transport.following = false;
    simulator_reset();
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        if (*line) {
            simulator_run(line);
        }
    }
    free(lines);
    trace = trace_path ? fopen(trace_path, "w") : NULL;
    return &the_transport;
}

void transport_free(struct transport *transport)
{
    unsigned subscriptions = 0;

    for (const Local *local = locals; local < locals + MAX_LOCALS; local++) {
        if (local->link) {
            errx(EXIT_FAILURE, "a link is still open");
        }
        for (unsigned i = 0; i < 3; i++) {
            subscriptions += local->subscribed[i] != 0;
        }
    }
    if (trace) {
        fprintf(trace, "%" PRIu64 " %u %u %u\n", clock_ms, waits, allocations, subscriptions);
        fclose(trace);
    }
    simulator_reset();
}

uint64_t transport_now_ms(void)
{
    return clock_ms;
}

int transport_fd(const struct transport *transport)
{
    return -1;
}

void transport_set_alarm(struct transport *transport, uint64_t at_ms)
{
}

enum ibdm_error transport_follow_devices(struct transport *transport)
{
    transport->following = true;
    return IBDM_OK;
}

enum ibdm_error transport_list_ports(const char *device, port_visitor *visit, void *context)
{
    for (unsigned i = 0; i < MAX_LOCALS; i++) {
        const Local *local = &locals[i];
        uint16_t pkeys[] = { local->pkey, 0, 0x8000, local->second_pkey, local->pkey };
        struct port_facts facts = {
            .number = i % 2 + 1,
            .state = local->state,
            .lid = local->lid,
            .sm_lid = world.sm_lid,
            .gid = { 0xfe, 0x80, [15] = i + 1 },
            .pkeys = pkeys,
            .pkey_count = CX_ARRAY_SIZE(pkeys),
        };

        snprintf(facts.device, sizeof(facts.device), "sim_%u", i / 2);
        if (local->present && (!device || !strcasecmp(device, facts.device))) {
            visit(&facts, context);
        }
    }
    return IBDM_OK;
}

static void advance_clock(uint64_t to_ms)
{
    if (to_ms == NEVER) {
        errx(EXIT_FAILURE, "the program would wait for ever");
    }
    if (to_ms > clock_ms) {
        clock_ms = to_ms;
        waits_now = 0;
    } else if (++waits_now > MOST_WAITS_AT_ONE_TIME) {
        errx(EXIT_FAILURE, "the program spins");
    }
}

struct arrival transport_wait(struct transport *transport, uint64_t until_ms)
{
    Pending *first = TAILQ_FIRST(&pending);
    struct arrival arrival;

    waits++;
    free(delivered);
    delivered = NULL;
    if (!first || first->due_ms > cx_max(until_ms, clock_ms)) {
        advance_clock(until_ms);
        return (struct arrival){ .kind = ARRIVED_NOTHING };
    }
    advance_clock(first->due_ms);
    TAILQ_REMOVE(&pending, first, entry);
    delivered = first;
    arrival = first->arrival;
    if (arrival.kind == ARRIVED_NOISE) {
        simulator_run((const char *)first->data);
    } else if (first->local && first->local->link) {
        arrival.owner = first->local->link->owner;
    } else if (first->local) {
        arrival.kind = ARRIVED_NOISE;
    }
    return arrival;
}

enum ibdm_error link_open(struct transport *transport, const struct port_facts *facts,
                          void *owner, struct link **opened)
{
    Local *local = &locals[facts->gid[15] - 1];

    if (local->open_error) {
        return local->open_error;
    }
    *opened = local->link = real_calloc(1, sizeof(**opened));
    **opened = (struct link){ .local = local, .owner = owner };
    return IBDM_OK;
}

void link_close(struct link *link)
{
    link->local->link = NULL;
    free(link);
}

enum ibdm_error link_follow(struct link *link)
{
    link->following = !link->local->deaf;
    return link->following ? IBDM_OK : IBDM_SYSTEM;
}

enum ibdm_error link_listen(struct link *link, unsigned int pkey_index, uint32_t *qp)
{
    *qp = LISTENER_QP;
    return link->local->cannot_listen ? IBDM_NO_PERMISSION : IBDM_OK;
}

static void ask_ends(const Local *local, const IbPacket *packet)
{
    for (End *end = ends; end < ends + end_count; end++) {
        bool reached = end->up && end->subnet == local->subnet && end->lid == packet->lrh.dlid;
        Reply replies[2];
        unsigned count = reached ? end_answer(end, packet, replies) : 0;

        for (const Reply *reply = replies; reply < replies + count; reply++) {
            simulator_deliver(local, reply->from_lid, reply->mad, reply->bytes, reply->delay_ms);
        }
    }
}

enum ibdm_error link_send(struct link *link, const struct envelope *envelope,
                          const uint8_t mad[MAD_BYTES])
{
    const struct address *to = &envelope->to;
    Local *local = link->local;
    IbPacket packet = {
        .lrh.dlid = to->lid,
        .has_grh = to->global,
        .bth.dest_qp = to->qp,
        .bth.pkey = envelope->pkey_index == 3 ? local->second_pkey : local->pkey,
        .deth.qkey = to->qkey,
        .payload = mad,
    };

    memcpy(packet.grh.dgid.raw, to->gid, GID_BYTES);
    if (trace) {
        fprintf(trace, "%" PRIu64 " %td %u %u %u %u %u %u\n", clock_ms, local - locals, to->lid,
                to->sl, mad[1], mad[3], cx_get(mad, IB_MAD_ATTRIBUTE),
                cx_get(mad, IB_MAD_MODIFIER));
    }
    if (!local->present || local->state != LINK_ACTIVE) {
        return IBDM_OK;
    }
    if (mad[1] == CLASS_SA) {
        manager_answer(local, to->lid, envelope->from_listener ? LISTENER_QP : 1, mad);
    } else {
        ask_ends(local, &packet);
    }
    return IBDM_OK;
}
