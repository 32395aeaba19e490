/* SPDX-License-Identifier: GPL-2.0-or-later */
/* InfiniBand or Ethernet: what a port offers, senses and becomes (C57, U11). */
#include <string.h>
#include <strings.h>

#include "fabric.h"
#include "specimen.h"

enum {
    BOTH = CX_LINK_IB | CX_LINK_ETHERNET,
    SENSES_BEFORE_AN_ANSWER = 2,

    /* QUERY_PORT, in a report */
    ANSWER_SENSE_BY_DEFAULT = CX_BYTE_FIELD(0x00, 4, 4),
    ANSWER_SUGGESTS_ETHERNET = CX_BYTE_FIELD(0x00, 3, 3),
    ANSWER_TYPES = CX_BYTE_FIELD(0x00, 1, 0),
};

static const char *const offer_names[] = { "vpi", "vpi-eth", "auto", "auto-eth",
                                           "ib",  "eth",     "none", NULL };
/* A real card that has only Ethernet still suggests InfiniBand. */
static const CxPortOffer offers[] = {
    { BOTH, CX_LINK_IB, false },       { BOTH, CX_LINK_ETHERNET, false },
    { BOTH, CX_LINK_IB, true },        { BOTH, CX_LINK_ETHERNET, true },
    { CX_LINK_IB, CX_LINK_IB, false }, { CX_LINK_ETHERNET, CX_LINK_IB, false },
    { 0, CX_LINK_IB, false },
};

/* In the order of CxLinkType. */
static const char *const medium_names[] = { "any", "ib", "eth", NULL };

static bool parse_word(const char *word, size_t length,
                       const char *const *names, unsigned *choice)
{
    for (; length && *word == ' '; length--) {
        word++;
    }
    while (length && word[length - 1] == ' ') {
        length--;
    }
    for (*choice = 0; names[*choice]; ++*choice) {
        if (strlen(names[*choice]) == length &&
            !strncasecmp(word, names[*choice], length)) {
            return true;
        }
    }
    return false;
}

/* One name for both ports, or one for each, with a comma between. */
static bool parse_pair(const char *text, const char *const *names,
                       unsigned choices[CX_PORTS])
{
    const char *first = *text ? text : names[0];
    size_t length = strcspn(first, ",");
    const char *second = first[length] ? first + length + 1 : first;

    return parse_word(first, length, names, &choices[0]) &&
           parse_word(second, strlen(second), names, &choices[1]);
}

CxPortOffer cx_port_read_offer(const CxPort *port)
{
    const char *text = cx_property_get(port->card, "port-type");
    const CxSpecimen *specimen = cx_card_specimen(port->card);
    unsigned choices[CX_PORTS] = { 0 };

    if (specimen && !*text) {
        const uint8_t *answer = specimen->ports[port->number - 1];

        return (CxPortOffer){
            cx_get(answer, ANSWER_TYPES),
            cx_get(answer, ANSWER_SUGGESTS_ETHERNET) ? CX_LINK_ETHERNET
                                                     : CX_LINK_IB,
            cx_get(answer, ANSWER_SENSE_BY_DEFAULT),
        };
    }
    parse_pair(text, offer_names, choices);
    return offers[choices[port->number - 1]];
}

static bool check_offers(CxCard *card, const char *text, CxError *error)
{
    unsigned choices[CX_PORTS];

    (void)card;
    return parse_pair(text, offer_names, choices) ||
           cx_fail(error, "port-type is vpi, vpi-eth, auto, auto-eth, ib, eth "
                   "or none, or two of them and a comma, not \"%.40s\"", text);
}

static bool set_medium(CxCard *card, const char *text, CxError *error)
{
    unsigned choices[CX_PORTS];

    if (!parse_pair(text, medium_names, choices)) {
        return cx_fail(error, "medium is any, ib or eth, or two of them and a "
                       "comma, not \"%.40s\"", text);
    }
    for (unsigned number = 1; number <= CX_PORTS; number++) {
        CxPort *port = cx_port_get(card, number);

        if (port->open && port->medium != choices[number - 1]) {
            cx_port_interrupt_link(port);
        }
        port->medium = (CxLinkType)choices[number - 1];
    }
    return true;
}

static const char *type_name(CxLinkType type)
{
    return type == CX_LINK_IB ? "InfiniBand" : "Ethernet";
}

CxStatus cx_port_check_type(CxPort *port, CxLinkType type)
{
    if (!(port->offer.types & type)) {
        return cx_refuse(port->card, CX_BAD_PARAM, "C57",
                         "port %u does not support %s", port->number,
                         type_name(type));
    }
    if (port->open && port->type != type) {
        return cx_refuse(port->card, CX_BAD_PARAM, "C57",
                         "port %u is open, and is %s", port->number,
                         type_name(port->type));
    }
    return CX_OK;
}

CxStatus cx_port_check_sibling(CxPort *port)
{
    const CxPort *other = cx_port_get(port->card, CX_PORTS + 1 - port->number);

    if (other->open && other->type != port->type &&
        !(port->card->caps.flags & CX_CAP_DPDP)) {
        return cx_refuse(port->card, CX_BAD_SYSTEM_STATE, "C57",
                         "without DPDP, this port must be %s like the other",
                         type_name(other->type));
    }
    return CX_OK;
}

void cx_port_choose_type(CxPort *port, CxLinkType type)
{
    if (port->type != type) {
        port->type = type;
        port->configured = false;
        port->eth.given = 0;
        cx_port_reset_link(port);
    }
}

/* A far end that offers both, as the switch does, leaves the port its choice. */
static CxLinkType listen_to_cable(const CxPort *port)
{
    const CxCable *cable = &port->link.cable;
    unsigned offered = (cable->far_signal.widths ? CX_LINK_IB : 0) |
                       (cable->far_signal.ethernet_speeds ? CX_LINK_ETHERNET : 0);

    if (port->unplugged || !cx_cable_is_connected(cable)) {
        return CX_LINK_UNKNOWN;
    }
    if (port->medium) {
        return port->medium;
    }
    return offered == BOTH ? port->offer.suggested : (CxLinkType)offered;
}

static CxStatus sense_port(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_port_operand(card, cmd->in_mod, "C57");

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (port->offer.types != BOTH || !(card->caps.flags & CX_CAP_DPDP)) {
        return cx_refuse(card, CX_BAD_PARAM, "C57",
                         "only a dual-type port of a DPDP card can be sensed");
    }
    if (card->phase != CX_PHASE_OPEN) {
        cx_tolerated(card, "T7");
    }
    if (port->senses < SENSES_BEFORE_AN_ANSWER) {
        port->senses++;
        cmd->out_param = CX_LINK_UNKNOWN;
    } else {
        cmd->out_param = listen_to_cable(port);
    }
    return CX_OK;
}

const CxComponent cx_port_type_component = {
    .commands = (const CxCommand[]){
        { 0x4d, "SENSE_PORT", sense_port, .phases = CX_PHASE_ANY_FW },
        { 0 },
    },
    .properties = (const CxProperty[]){
        { "port-type", .set = check_offers },
        { "medium", .set = set_medium },
        { 0 },
    },
};
