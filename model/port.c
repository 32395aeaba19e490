/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The card's ports: their life, their links and their cables. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "capture.h"
#include "fabric.h"

enum {
    PORT_EVENT_DOWN = 1,
    PORT_EVENT_ACTIVE = 4,
    SYSTEM_IMAGE_GUID_OFFSET = 3,
};

#define TRAINING_NS (20 * CX_MS)
#define LISTEN_PREFIX "listen:"
#define BARE_PREFIX "bare:"

static const struct {
    CxLinkRate rate;
    const char *description;
} generations[] = {
    [CX_CX1] = { CX_RATE_DDR, "MT25408 ConnectX Mellanox Technologies" },
    [CX_CX2] = { CX_RATE_QDR, "MT25408 ConnectX Mellanox Technologies" },
    [CX_CX3] = { CX_RATE_FDR, "MT4099 ConnectX3 Mellanox Technologies" },
    [CX_CX3PRO] = { CX_RATE_FDR, "MT4103 ConnectX3 Mellanox Technologies" },
};

CxPort *cx_port_get(CxCard *card, unsigned number)
{
    return number >= 1 && number <= CX_PORTS ? &card->fabric->ports[number - 1]
                                             : NULL;
}

CxPort *cx_port_operand(CxCard *card, uint32_t number, const char *rule)
{
    if (number < 1 || number > card->caps.ports) {
        cx_violation(card, rule, "there is no port %u", number);
        return NULL;
    }
    return cx_port_get(card, number);
}

CxPort *cx_port_argument(CxCard *card, const char *text, CxError *error)
{
    uint64_t number = 1;

    if (text &&
        !cx_parse_number(text, "the port", 1, CX_PORTS, &number, error)) {
        return NULL;
    }
    return cx_port_get(card, number);
}

uint32_t cx_port_default_capabilities(const CxPort *port)
{
    bool fdr = cx_get(port->link.info, IB_PI_EXTENDED_SPEED_SUPPORTED);

    return IB_CAN_TRAP | IB_CAN_MIGRATE | IB_CAN_MAP_SL |
           IB_CAN_SYSTEM_IMAGE_GUID | IB_CAN_VENDOR_CLASS |
           IB_CAN_CAPABILITY_NOTICE | IB_CAN_REREGISTER |
           (fdr ? IB_CAN_EXTENDED_SPEEDS : 0);
}

void cx_port_raise_change(CxPort *port, bool up)
{
    uint8_t eqe[CX_EQE_BYTES];

    cx_event_init(port->card, eqe, CX_EVENT_PORT_CHANGE,
                  up ? PORT_EVENT_ACTIVE : PORT_EVENT_DOWN);
    cx_put(eqe, CX_EQE_CHANGED_PORT, port->number);
    cx_event_raise(port->card, eqe);
}

/* Only entering and leaving the active state are events (C37). */
static void state_changed(CxLink *link, IbPortState old)
{
    if (old == IB_PORT_ACTIVE || cx_link_state(link) == IB_PORT_ACTIVE) {
        cx_port_raise_change(CX_CONTAINER_OF(link, CxPort, link),
                             old != IB_PORT_ACTIVE);
    }
}

static void training_done(CxCard *card, CxTimer *timer)
{
    CxPort *port = CX_CONTAINER_OF(timer, CxPort, training);

    (void)card;
    if (!port->open || port->unplugged ||
        (port->medium && port->medium != port->type)) {
        return;
    }
    if (port->type == CX_LINK_ETHERNET) {
        cx_eth_train(port);
    } else {
        cx_link_train(&port->link);
    }
}

static void retrain(CxLink *link)
{
    CxPort *port = CX_CONTAINER_OF(link, CxPort, link);

    cx_eth_link_update(port);
    cx_timer_start(port->card, &port->training, training_done, TRAINING_NS);
}

static void far_signal_changed(CxCable *cable)
{
    cx_link_signal(cable);
    cx_eth_link_update(CX_CONTAINER_OF(cable, CxPort, link.cable));
}

void cx_port_interrupt_link(CxPort *port)
{
    bool disabled =
        cx_get(port->link.info, IB_PI_PHYSICAL_STATE) == IB_PHYSICAL_DISABLED;

    cx_link_drop(&port->link,
                 disabled ? IB_PHYSICAL_DISABLED : IB_PHYSICAL_POLLING);
}

static void watch(CxCable *cable, int fd, CxFdFn *readable, CxFdFn *writable)
{
    CxCard *card = CX_CONTAINER_OF(cable, CxPort, link.cable)->card;

    card->host->watch_fd(card->opaque, fd, readable, writable, cable);
}

static void fabric_create(CxCard *card)
{
    static const CxLinkOps link_ops = { state_changed, retrain };
    static const CxCableOps cable_ops = {
        .frame = cx_port_frame_arrived,
        .signal = far_signal_changed,
        .wake = cx_port_wake,
        .watch = watch,
    };

    card->fabric = cx_alloc(sizeof(*card->fabric));
    for (unsigned number = 1; number <= CX_PORTS; number++) {
        CxPort *port = cx_port_get(card, number);

        port->card = card;
        port->number = number;
        port->link.ops = &link_ops;
        cx_cable_init(&port->link.cable, &cable_ops);
        cx_link_reset(&port->link, 0, CX_RATE_DDR);
        card->fabric->node.links[number] = &port->link;
    }
}

void cx_port_reset_link(CxPort *port)
{
    const CxCaps *caps = &port->card->caps;

    cx_link_reset(&port->link, caps->node_guid + port->number,
                  generations[caps->generation].rate);
    cx_put(port->link.info, IB_PI_CAPABILITIES,
           cx_port_default_capabilities(port));
}

static void port_reset(CxPort *port)
{
    CxCard *card = port->card;

    cx_timer_stop(card, &port->training);
    cx_timer_stop(card, &port->trap_timer);
    memset(port->traps, 0, sizeof(port->traps));
    cx_frames_clear(&port->loopback);
    port->configured = false;
    port->open = false;
    port->sender_waits = false;
    port->senses = 0;
    port->type = CX_LINK_IB;
    port->eth = (CxEth){ 0 };
    cx_port_reset_link(port);
}

static void fabric_reset(CxCard *card)
{
    CxNode *node = &card->fabric->node;

    node->ports = card->caps.ports;
    node->guid = card->caps.node_guid;
    node->system_image_guid = node->guid + SYSTEM_IMAGE_GUID_OFFSET;
    node->device_id = card->caps.device_id;
    node->revision = card->caps.revision;
    memset(node->description, 0, sizeof(node->description));
    snprintf(node->description, sizeof(node->description), "%s",
             generations[card->caps.generation].description);
    for (unsigned number = 1; number <= CX_PORTS; number++) {
        CxPort *port = cx_port_get(card, number);

        port->offer = cx_port_read_offer(port);
        port_reset(port);
    }
}

static void end_capture(CxPort *port)
{
    if (port->capture) {
        fclose(port->capture);
        port->capture = NULL;
    }
}

static void fabric_destroy(CxCard *card)
{
    for (unsigned number = 1; number <= CX_PORTS; number++) {
        CxPort *port = cx_port_get(card, number);

        cx_cable_remove(&port->link.cable);
        cx_timer_stop(card, &port->pump);
        cx_timer_stop(card, &port->training);
        end_capture(port);
    }
    free(card->fabric);
}

static bool has_socket(const CxCable *cable)
{
    return cable->socket >= 0 || cable->listener >= 0;
}

void cx_card_connect(CxCard *a, CxCard *b)
{
    for (unsigned number = 1; number <= CX_PORTS; number++) {
        CxCable *near = &cx_port_get(a, number)->link.cable;
        CxCable *far = &cx_port_get(b, number)->link.cable;

        if (!has_socket(near) && !has_socket(far)) {
            cx_cable_join(near, far);
        }
    }
}

static bool set_bare_cable(CxCable *cable, const char *text, CxError *error)
{
    uint64_t fd;

    return cx_parse_number(text, "a bare cable's descriptor", 0, INT_MAX, &fd,
                           error) &&
           (cx_cable_adopt_bare(cable, (int)fd) ||
            cx_fail(error, "descriptor %s is no cable: %s", text,
                    strerror(errno)));
}

static bool set_cable(CxPort *port, const char *value, CxError *error)
{
    size_t prefix = strlen(LISTEN_PREFIX);
    CxCable *cable = &port->link.cable;

    if (!*value) {
        cx_cable_remove(cable);
        return true;
    }
    if (!strncasecmp(value, BARE_PREFIX, strlen(BARE_PREFIX))) {
        return set_bare_cable(cable, value + strlen(BARE_PREFIX), error);
    }
    if (!strncasecmp(value, LISTEN_PREFIX, prefix)) {
        return cx_cable_listen(cable, value + prefix) ||
               cx_fail(error, "cannot listen on %s: %s", value + prefix,
                       strerror(errno));
    }
    return cx_cable_dial(cable, value) ||
           cx_fail(error, "cannot connect to %s: %s", value, strerror(errno));
}

static bool set_capture(CxPort *port, const char *path, CxError *error)
{
    FILE *file = *path ? cx_capture_open(path) : NULL;

    if (*path && !file) {
        return cx_fail(error, "cannot write %s: %s", path, strerror(errno));
    }
    end_capture(port);
    port->capture = file;
    return true;
}

#define PORT_SETTER(name, number)                                              \
    static bool name##number(CxCard *card, const char *value, CxError *error)  \
    {                                                                          \
        return name(cx_port_get(card, number), value, error);                  \
    }

PORT_SETTER(set_cable, 1)
PORT_SETTER(set_cable, 2)
PORT_SETTER(set_capture, 1)
PORT_SETTER(set_capture, 2)

static bool set_loss(CxCard *card, const char *value, CxError *error)
{
    char *end;
    double percent = strtod(value, &end);

    if ((end == value && *value) || end[strspn(end, " %")] ||
        !(percent >= 0 && percent <= 100)) {
        return cx_fail(error, "loss is a percentage from 0 to 100, not \"%s\"",
                       value);
    }
    card->fabric->loss = (uint32_t)(percent * CX_LOSS_SCALE / 100);
    return true;
}

static bool plug(CxCard *card, const char *number_text, bool plugged,
                 CxError *error)
{
    CxPort *port = cx_port_argument(card, number_text, error);

    if (port && port->unplugged == plugged) {
        port->unplugged = !plugged;
        cx_port_interrupt_link(port);
    }
    return port;
}

static bool link_down(CxCard *card, char **args, CxError *error)
{
    return plug(card, args[0], false, error);
}

static bool link_up(CxCard *card, char **args, CxError *error)
{
    return plug(card, args[0], true, error);
}

const CxComponent cx_port_component = {
    .create = fabric_create,
    .stop = fabric_reset,
    .reset = fabric_reset,
    .destroy = fabric_destroy,
    .properties = (const CxProperty[]){
        { "cable1", .set = set_cable1 },
        { "cable2", .set = set_cable2 },
        { "capture1", .set = set_capture1 },
        { "capture2", .set = set_capture2 },
        { "loss", .set = set_loss },
        { 0 },
    },
    .faults = (const CxFault[]){
        { "link-down", "[PORT]", 0, 1, link_down },
        { "link-up", "[PORT]", 0, 1, link_up },
        { 0 },
    },
};
