/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ibdm-fuzz SEED ROUNDS: every parser on random input, in a block of exactly its
 * size so that ASan sees one byte too many.
 */
#include <err.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "util.h"
#include "wire.h"

#define REQUIRE(condition)                                                     \
    ((condition) ? (void)0 : errx(EXIT_FAILURE, "line %d: %s", __LINE__, #condition))
#define ENDS(text) REQUIRE(memchr(text, 0, sizeof(text)))

static uint64_t state;
static unsigned long messages, identifiers;

static uint32_t draw(uint32_t bound)
{
    return cx_draw_below(&state, bound);
}

static void decode_administration(const struct message *message)
{
    static bool lids[UNICAST_LIDS];
    struct class_info class_info;
    struct node_record node;
    struct notice notice;
    struct address path;

    wire_dm_ports(message, lids);
    REQUIRE(!lids[0]);
    wire_notice(message, &notice);
    if (wire_class_info(message, &class_info)) {
        REQUIRE(class_info.response_ms && class_info.redirect.qp < 1 << 24);
    }
    if (wire_node(message, &node)) {
        ENDS(node.description);
    }
    if (wire_path(message, &path)) {
        REQUIRE(path.lid && path.lid < UNICAST_LIDS && path.sl < 16);
    }
}

static void decode_devices(const struct message *message)
{
    struct ibdm_controller controller;
    struct ibdm_service service;
    struct unit_info unit;
    uint32_t code;

    wire_diag_code(message, &code);
    if (wire_unit_info(message, &unit)) {
        REQUIRE(!unit.present[0]);
        REQUIRE(!memchr(unit.present + 1 + unit.slots, true, DM_MAX_SLOTS - unit.slots));
    }
    if (wire_profile(message, &controller)) {
        ENDS(controller.name);
    }
    if (wire_service(message, draw(DM_SERVICES_PER_REQUEST), &service)) {
        ENDS(service.name);
    }
}

static void fuzz_datagram(void)
{
    size_t bytes = draw(4) ? draw(MAD_BYTES + 1) : draw(4 * MAD_BYTES);
    uint8_t *mad = malloc(bytes + !bytes), reply[MAD_BYTES];
    struct message message;

    for (size_t i = 0; i < bytes; i++) {
        mad[i] = draw(8) ? draw(256) : 0xff * draw(2);
    }
    /* Most get past the header, and have records of a likely size. */
    if (bytes > 45 && draw(8)) {
        memcpy(mad, (uint8_t[]){ 1, draw(2) ? 3 : 6 }, 2);
        memcpy(mad + 16, (uint8_t[]){ 0, draw(4) }, 2);
        memcpy(mad + 44, (uint8_t[]){ 0, draw(12) }, 2);
    }
    if (bytes > 61 && draw(2)) {
        memcpy(mad + 60, (uint8_t[]){ 0, draw(2) ? 64 : 144 }, 2);
    }
    if (wire_message(&message, mad, bytes)) {
        messages++;
        REQUIRE(message.data + message.bytes == mad + bytes);
        wire_acknowledge(reply, mad, bytes);
        decode_administration(&message);
        decode_devices(&message);
    }
    free(mad);
}

static char *random_text(const char *alphabet, size_t most)
{
    size_t length = draw(most + 1);
    char *text = malloc(length + 1);

    for (size_t i = 0; i < length; i++) {
        text[i] = alphabet ? alphabet[draw(strlen(alphabet))] : (char)(1 + draw(255));
    }
    text[length] = 0;
    return text;
}

static void check_quoting(void (*quote)(FILE *, const char *), const char *text, bool ascii)
{
    char out[1024] = "";
    FILE *file = fmemopen(out, sizeof(out), "w");
    size_t i;

    REQUIRE(file);
    quote(file, text);
    fclose(file);
    for (i = 1; out[i] != '"'; i += 1 + (out[i] == '\\')) {
        uint8_t byte = out[i], next = out[i + 1];

        REQUIRE(byte >= ' ' && byte != 0x7f && (byte < 0x80 || !ascii));
        REQUIRE(byte != 0xc2 || next >= 0xa0); /* no C1 control */
    }
    REQUIRE(!out[i + 1] && mbstowcs(NULL, out, 0) != (size_t)-1);
}

static void fuzz_text(void)
{
    char *name = random_text(draw(2) ? NULL : "\"\\a\x1b\xc2\xe2\xed\xf0\xf4\x80\x9b\xae", 64);
    char *typed = random_text(draw(8) ? "000123abcDEF::-x ." : NULL, draw(2) ? 20 : 80);
    struct identifier identifier;

    check_quoting(quote_for_json, name, true);
    check_quoting(quote_for_terminal, name, false);
    identifiers += parse_identifier(typed, &identifier);
    free(name);
    free(typed);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3 && setlocale(LC_CTYPE, "C.UTF-8"));
    state = strtoull(argv[1], NULL, 0);
    for (unsigned long rounds = strtoul(argv[2], NULL, 0); rounds; rounds--) {
        fuzz_datagram();
        fuzz_text();
    }
    printf("%lu %lu\n", messages, identifiers);
    return EXIT_SUCCESS;
}
