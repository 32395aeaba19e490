/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ACCESS_REG: a header, and then one of firmware's management registers. */
#include <string.h>

#include "fabric.h"

enum {
    ACCESS_OPERATION = CX_BE16(0x00),
    ACCESS_STATUS = CX_BYTE(0x02),
    ACCESS_REGISTER = CX_BE16(0x04),
    ACCESS_METHOD = CX_BYTE(0x06),
    ACCESS_CLASS = CX_BYTE(0x07),
    ACCESS_LENGTH = CX_BE16(0x10),
    ACCESS_BYTES = 0x48,
    OPERATION = 0x0804,
    METHOD_QUERY = 1,
    METHOD_WRITE = 2,
    STATUS_NO_SUCH_REGISTER = 4,

    REGISTER_SPEEDS = 0x5004,
    LENGTH_OF_SPEEDS = 0x300e,

    /* From the vendor's published layout. No driver reads it on these cards. */
    REGISTER_TEMPERATURE = 0x900a,
    LENGTH_OF_TEMPERATURE = 0x3009,
    TEMPERATURE_SENSOR = CX_BE32(0x14),
    TEMPERATURE_EIGHTHS = CX_BE16(0x1a),
    TEMPERATURE_REST_AT = 0x1c,
};

static bool names(const uint8_t *in, unsigned id, unsigned length)
{
    return cx_get(in, ACCESS_OPERATION) == OPERATION &&
           cx_get(in, ACCESS_REGISTER) == id && cx_get(in, ACCESS_CLASS) == 1 &&
           cx_get(in, ACCESS_LENGTH) == length;
}

static CxStatus read_temperature(CxCard *card, uint8_t *out)
{
    cx_junk(card, out + TEMPERATURE_REST_AT, ACCESS_BYTES - TEMPERATURE_REST_AT);
    if (card->settings.sensor) {
        cx_put(out, TEMPERATURE_EIGHTHS, 8 * card->settings.celsius);
    } else {
        cx_put(out, ACCESS_STATUS, STATUS_NO_SUCH_REGISTER);
    }
    return CX_OK;
}

static CxStatus access_register(CxCard *card, CxCmd *cmd)
{
    unsigned method = cx_get(cmd->in, ACCESS_METHOD);

    if (!card->caps.speed_register) {
        return cx_refuse(card, CX_BAD_OPCODE, "U2", "not on this card");
    }
    memcpy(cmd->out, cmd->in, ACCESS_BYTES);
    if (names(cmd->in, REGISTER_SPEEDS, LENGTH_OF_SPEEDS) &&
        (method == METHOD_QUERY || method == METHOD_WRITE)) {
        return cx_eth_access_speeds(card, cmd, method == METHOD_WRITE);
    }
    if (names(cmd->in, REGISTER_TEMPERATURE, LENGTH_OF_TEMPERATURE) &&
        method == METHOD_QUERY && !cx_get(cmd->in, TEMPERATURE_SENSOR)) {
        return read_temperature(card, cmd->out);
    }
    return cx_refuse(card, CX_BAD_OPCODE, "U2",
                     "it is about neither a port's speeds nor the temperature");
}

const CxComponent cx_access_component = {
    .commands = (const CxCommand[]){
        { 0x3b, "ACCESS_REG", access_register, CX_PHASE_OPEN, ACCESS_BYTES,
          .out_bytes = ACCESS_BYTES },
        { 0 },
    },
};
