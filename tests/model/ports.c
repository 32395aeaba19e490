/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ports.h"

#include <stdlib.h>

CxStatus set_port_shape(Rig *rig, unsigned port, unsigned vls, unsigned mtu)
{
    cx_put(rig->driver->in, CX_BE32(0),
           SET_PORT_VLS_AND_MTU | mtu << 12 | vls << 4);
    return command(rig, OP_SET_PORT, 0, port);
}

void open_port(Rig *rig, unsigned port)
{
    CHECK_EQ(set_port_shape(rig, port, 4, IB_MTU_4096), CX_OK);
    CHECK_EQ(command(rig, OP_INIT_PORT, 0, port), CX_OK);
    pass_time(LINK_UP_NS);
}

uint8_t *describe_mad(uint8_t *mad, uint8_t mad_class, uint8_t method,
                      uint16_t attribute, uint32_t modifier)
{
    memset(mad, 0, IB_MAD_BYTES);
    cx_put(mad, IB_MAD_BASE_VERSION, 1);
    cx_put(mad, IB_MAD_CLASS, mad_class);
    cx_put(mad, IB_MAD_CLASS_VERSION, 1);
    cx_put(mad, IB_MAD_METHOD, method);
    cx_put(mad, IB_MAD_ATTRIBUTE, attribute);
    cx_put(mad, IB_MAD_MODIFIER, modifier);
    return mad + IB_MAD_DATA_OFFSET;
}

IbMadStatus submit_mad(Rig *rig)
{
    CHECK_EQ(command(rig, OP_MAD_IFC, MAD_IFC_SKIP_KEYS, 1), CX_OK);
    CHECK_EQ(cx_get(rig->driver->out, IB_MAD_METHOD), IB_METHOD_GET_RESPONSE);
    return cx_get(rig->driver->out, IB_MAD_STATUS);
}

const uint8_t *smp_get(Rig *rig, uint16_t attribute, uint32_t modifier)
{
    describe_mad(rig->driver->in, IB_CLASS_SUBNET, IB_METHOD_GET, attribute,
                 modifier);
    CHECK_EQ(submit_mad(rig), IB_MAD_OK);
    return rig->driver->out + IB_MAD_DATA_OFFSET;
}

uint64_t port_info(Rig *rig, CxField field)
{
    return cx_get64(smp_get(rig, IB_ATTR_PORT_INFO, 1), field);
}

uint8_t *describe_port_info(Rig *rig)
{
    const uint8_t *current = smp_get(rig, IB_ATTR_PORT_INFO, 1);
    uint8_t *data = describe_mad(rig->driver->in, IB_CLASS_SUBNET,
                                 IB_METHOD_SET, IB_ATTR_PORT_INFO, 1);

    memcpy(data, current, IB_ATTRIBUTE_BYTES);
    cx_put(data, IB_PI_STATE, 0);
    cx_put(data, IB_PI_PHYSICAL_STATE, 0);
    return data;
}

IbMadStatus set_port_info(Rig *rig, CxField field, uint64_t value)
{
    cx_put(describe_port_info(rig), field, value);
    return submit_mad(rig);
}

void activate(Rig *rig, uint16_t lid)
{
    CHECK_EQ(set_port_info(rig, IB_PI_LID, lid), IB_MAD_OK);
    CHECK_EQ(set_port_info(rig, IB_PI_STATE, IB_PORT_ARMED), IB_MAD_OK);
    CHECK_EQ(set_port_info(rig, IB_PI_STATE, IB_PORT_ACTIVE), IB_MAD_OK);
}

void active_pair(Rig **a, Rig **b, const char *properties)
{
    *a = driver_open(properties);
    *b = driver_open("serial=2");
    cx_card_connect((*a)->card, (*b)->card);
    open_port(*a, 1);
    open_port(*b, 1);
    activate(*a, LID_A);
    activate(*b, LID_B);
}

IbPacket stray_datagram(uint16_t dlid)
{
    static const uint8_t payload[IB_MAX_PAYLOAD];

    return (IbPacket){
        .lrh = { .dlid = dlid, .slid = LID_A },
        .bth = { IB_SERVICE_UD | IB_OP_SEND_ONLY, .pkey = IB_PKEY_DEFAULT,
                 .dest_qp = FIRST_QP },
        .payload = payload,
        .payload_bytes = 100,
    };
}

void transmit(Rig *rig, const IbPacket *packet)
{
    cx_port_send(cx_port_get(rig->card, 1), packet, 0);
    pass_time(CX_MS);
}

uint32_t random_below(uint32_t bound)
{
    static unsigned short state[3] = { 1, 2, 3 };

    return (uint32_t)jrand48(state) % bound;
}

void randomize(void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        ((uint8_t *)data)[i] = random_below(256);
    }
}
