/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Properties, faults, the trace, and what each generation answers. */
#include "driver.h"

#include <stdlib.h>
#include <unistd.h>

static bool refuses(Rig *rig, const char *name, const char *value,
                    const char *reason)
{
    CxError error;

    return !cx_property_set(rig->card, name, value, &error) &&
           strstr(error.text, reason);
}

/* The answer to a query, from a card whose firmware runs. */
static const uint8_t *answer(const char *properties, uint16_t opcode)
{
    Rig *rig = driver_new(properties);

    driver_reset(rig);
    driver_start_firmware(rig);
    CHECK_EQ(command(rig, opcode, 0, 0), CX_OK);
    return rig->driver->out;
}

TEST(control, values_work_as_people_type_them)
{
    Rig *rig = driver_new("card=CX3Pro");

    rig_set(rig, "Vectors", " 0X0c ");
    CHECK_EQ(cx_card_identity(rig->card).vectors, 12);
    rig_set(rig, "vectors", "010");
    CHECK_EQ(cx_card_identity(rig->card).vectors, 10);
    rig_set(rig, "prompt", "On");
    CHECK(cx_card_is_prompt(rig->card));
    CHECK_EQ(cx_card_identity(rig->card).device_id, 0x1007);
}

TEST(control, every_property_takes_its_own_value_back)
{
    Rig *rig = driver_new("");
    const char *name;

    for (size_t i = 0; (name = cx_property_name(i)); i++) {
        if (strcmp(name, "port1") != 0 && strcmp(name, "port2") != 0) {
            rig_set(rig, name, cx_property_get(rig->card, name));
        }
    }
    CHECK(!strcmp(cx_property_get(rig->card, "reset-ms"), "100"));
}

TEST(control, bad_values_are_refused_with_the_reason)
{
    Rig *rig = driver_new("vectors=12");

    CHECK(refuses(rig, "vectors", "257", "from 0 to 256"));
    CHECK(refuses(rig, "vectors", "-1", "from 0 to 256"));
    CHECK(refuses(rig, "vectors", "", "from 0 to 256"));
    CHECK(refuses(rig, "seed", "99999999999999999999", "seed is a number"));
    CHECK(refuses(rig, "prompt", "2", "on or off"));
    CHECK(refuses(rig, "card", "cx4", "cx, cx2, cx3 or cx3pro"));
    CHECK(refuses(rig, "card", "cx2", "cannot change"));
    CHECK(refuses(rig, "fw-version", "2.42", "like 2.42.5000"));
    CHECK(refuses(rig, "trace", "/nonexistent/x", "No such file"));
    CHECK(refuses(rig, "colour", "red", "no property 'colour'"));
    CHECK(!strcmp(cx_property_get(rig->card, "vectors"), "12"));
}

TEST(control, bad_faults_are_refused_with_the_reason)
{
    Rig *rig = driver_new("");
    char long_line[CX_FAULT_BYTES + 1] = "";

    memset(long_line, 'x', CX_FAULT_BYTES);
    CHECK(rig_refuses(rig, long_line, "at most 511"));
    CHECK(rig_refuses(rig, "", "catastrophic"));
    CHECK(rig_refuses(rig, "fire", "no fault 'fire'"));
    CHECK(rig_refuses(rig, "event 1", "usage: event TYPE SUBTYPE NUMBER"));
    CHECK(rig_refuses(rig, "event 256 0 0", "TYPE is a number"));
    CHECK(rig_refuses(rig, "event 1 0 0", "a driver has opened"));
    CHECK(rig_refuses(rig, "command-fail INIT 3", "no command 'INIT'"));
    CHECK(rig_refuses(rig, "command-fail NOP 0", "STATUS is a number"));
    CHECK(rig_refuses(rig, "catastrophic flood", "bus, ddr or parity"));
}

TEST(control, quirks_wait_for_the_next_reset)
{
    Rig *rig = driver_open("");

    rig_set(rig, "fw-version", "2.6.1");
    rig_set(rig, "interface-revision", "1");
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(cx_load_be(rig->driver->out, 8), 0x060600021388002a);
    CHECK_EQ(cx_load_be(rig->driver->out + 8, 8), 0x0000000300000004);
    driver_reset(rig);
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(cx_load_be(rig->driver->out, 8), 0x0606000200010006);
    CHECK_EQ(rig->driver->out[0x0b], 1);
}

TEST(control, generations_and_quirks_differ_as_the_logs_do)
{
    static const struct {
        const char *properties;
        CxField field;
        uint64_t value;
    } facts[] = {
        { "card=cx3pro", CX_BE64(0x40), 0xeeff1f9df677fbef },
        { "card=cx3pro", CX_BE32(0x94), 0x3d5b8ec2 },
        { "card=cx3", CX_BE32(0x94), 0x3d538ec2 }, /* no RoCE v2 */
        { "card=cx2", CX_BE64(0x94), 0x00000cc000000500 },
        { "card=cx2", CX_BYTE(0x48), 0x20 }, /* reserved UARs */
        { "card=cx", CX_BYTE(0x48), 0x10 },
        { "card=cx", CX_BYTE(0x4e), 8 }, /* BlueFlame registers */
        { "blueflame-count=on", CX_BYTE(0x4e), 8 },
        { "large-entries=off", CX_FIELD(0x40, 30, 29), 0 },
        { "eqs=32", CX_BYTE(0x1f), 5 },
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(facts); i++) {
        CHECK_EQ(cx_get64(answer(facts[i].properties, OP_QUERY_DEV_CAP),
                          facts[i].field), facts[i].value);
    }
    CHECK(!memcmp(answer("card=cx3", OP_QUERY_ADAPTER) + 0xf0, "1_TM1090", 8));
}

TEST(control, trace_holds_whole_mailboxes_and_marks_as_text)
{
    char path[] = "/tmp/model-trace-XXXXXX", line[2 * PAGE_BYTES + 512];
    Rig *rig = driver_open("");
    int fd = mkstemp(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

    CHECK(file);
    rig_set(rig, "trace", path);
    unlink(path);
    rig_fault(rig, "mark say \"a\\b\"");
    rig->driver->in[0x103] = 0xee; /* past what the command reads */
    CHECK_EQ(command(rig, OP_MOD_STAT_CFG, 0, 0), CX_OK);
    rig_set(rig, "trace", "");
    CHECK_EQ(command(rig, OP_NOP, 0, 0), CX_OK);

    CHECK(fgets(line, sizeof(line), file));
    CHECK(!strcmp(line, "{\"kind\":\"mark\",\"text\":"
                        "\"say \\u0022a\\u005cb\\u0022\"}\n"));
    CHECK(fgets(line, sizeof(line), file));
    CHECK(strstr(line, "\"name\":\"MOD_STAT_CFG\",\"opcode\":52,"));
    CHECK(strstr(line, "000000ee\"}\n"));
    CHECK(!fgets(line, sizeof(line), file));
    fclose(file);
}

TEST(control, flood_of_violations_is_counted_but_not_printed)
{
    Rig *rig = driver_new("");

    for (int i = 0; i < 1000; i++) {
        rig_read(rig, 0);
    }
    CHECK_EQ(rig_counter(rig, "violation.C1"), 1000);
    CHECK_EQ(strlen(rig->violations), 20 * strlen(" C1"));
    rig->violations[0] = '\0';
    pass_time(CX_SECOND);
    rig_read(rig, 0);
    CHECK_VIOLATIONS(rig, "C1");
}

typedef struct Alarm {
    CxTimer timer;
    uint64_t due_ns, rang_ns;
} Alarm;

static void ring(CxCard *card, CxTimer *timer)
{
    CX_CONTAINER_OF(timer, Alarm, timer)->rang_ns = cx_now(card);
}

TEST(control, timers_ring_on_time_however_they_were_moved)
{
    static Alarm alarms[200];
    CxCard *card = driver_new("")->card;

    for (int i = 0; i < 2000; i++) {
        Alarm *alarm = &alarms[cx_random(card, CX_ARRAY_SIZE(alarms))];
        uint64_t delay_ns = cx_random(card, 1000) * CX_US;

        cx_timer_start(card, &alarm->timer, ring, delay_ns + CX_US);
        alarm->due_ns = cx_now(card) + delay_ns + CX_US;
        if (cx_sometimes(card, 3)) {
            cx_timer_stop(card, &alarm->timer);
            alarm->due_ns = 0;
        }
    }
    pass_time(CX_SECOND);
    for (size_t i = 0; i < CX_ARRAY_SIZE(alarms); i++) {
        CHECK_EQ(alarms[i].rang_ns, alarms[i].due_ns);
    }
}
