/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks up properties and faults by name, and parses what people type. */
#include "core.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"

typedef struct Setting {
    const char *name;
    size_t offset;
    uint64_t initial, least, most;
} Setting;

static const Setting settings[] = {
#define X(member, name, initial, least, most)                                  \
    { name, offsetof(CxSettings, member), initial, least, most },
    CX_SETTINGS(X)
#undef X
};

/* Settings are numbered first, then the components' own properties. */
typedef struct CxControl {
    CxTable texts; /* each property as last set, by number */
    char *printed; /* the last that was read, of those that are not set */
} CxControl;

bool cx_fail(CxError *error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(error->text, sizeof(error->text), format, args);
    va_end(args);
    return false;
}

static bool parse_switch(const char *text, uint64_t *value)
{
    static const char *const words[] = {
        "off", "on", "no", "yes", "false", "true",
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(words); i++) {
        if (!strcasecmp(text, words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

static bool parse_digits(const char *text, uint64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool cx_parse_number(const char *text, const char *what, uint64_t least,
                     uint64_t most, uint64_t *value, CxError *error)
{
    uint64_t number;

    if (least == 0 && most == 1) {
        if (!parse_switch(text, &number) &&
            (!parse_digits(text, &number) || number > 1)) {
            return cx_fail(error, "%s is on or off, not '%s'", what, text);
        }
    } else if (!parse_digits(text, &number) || number < least ||
               number > most) {
        return cx_fail(error, "%s is a number from %" PRIu64 " to %" PRIu64
                       ", not '%s'", what, least, most, text);
    }
    *value = number;
    return true;
}

static const CxProperty *component_property(size_t number)
{
    size_t at = CX_ARRAY_SIZE(settings);
    const CxComponent *component;

    for (size_t i = 0; (component = cx_component(i)); i++) {
        for (const CxProperty *p = component->properties; p && p->name; p++) {
            if (at++ == number) {
                return p;
            }
        }
    }
    return NULL;
}

const char *cx_property_name(size_t index)
{
    const CxProperty *property = component_property(index);

    if (index < CX_ARRAY_SIZE(settings)) {
        return settings[index].name;
    }
    return property ? property->name : NULL;
}

static bool find_property(const char *name, uint32_t *number)
{
    const char *known;

    for (*number = 0; (known = cx_property_name(*number)); ++*number) {
        if (!strcasecmp(known, name)) {
            return true;
        }
    }
    return false;
}

static uint64_t *setting_value(CxCard *card, const Setting *setting)
{
    return (uint64_t *)(void *)((char *)&card->settings + setting->offset);
}

static char *trimmed_copy(const char *text)
{
    size_t length;

    text += strspn(text, BLANKS);
    length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1])) {
        length--;
    }
    return memcpy(cx_alloc(length + 1), text, length);
}

static const char *print(const CxCard *card, const CxProperty *property)
{
    size_t bytes;
    FILE *out;

    free(card->control->printed);
    out = open_memstream(&card->control->printed, &bytes);
    if (!out) {
        abort();
    }
    property->print(card, out);
    fclose(out);
    return card->control->printed;
}

const char *cx_property_get(const CxCard *card, const char *name)
{
    const CxProperty *property;
    const char *text;
    uint32_t number;

    if (!find_property(name, &number)) {
        return NULL;
    }
    property = component_property(number);
    if (property && property->print) {
        return print(card, property);
    }
    text = cx_table_get(&card->control->texts, number);
    return text ? text : "";
}

static bool apply(CxCard *card, uint32_t number, const char *text,
                  CxError *error)
{
    const CxProperty *property = component_property(number);
    const Setting *setting;

    if (property) {
        return property->set
                   ? property->set(card, text, error)
                   : cx_fail(error, "%s can only be read", property->name);
    }
    setting = &settings[number];
    return cx_parse_number(text, setting->name, setting->least, setting->most,
                           setting_value(card, setting), error);
}

bool cx_property_set(CxCard *card, const char *name, const char *value,
                     CxError *error)
{
    uint32_t number;
    char *text;

    if (!find_property(name, &number)) {
        return cx_fail(error, "the card has no property '%s'", name);
    }
    text = trimmed_copy(value);
    if (!apply(card, number, text, error)) {
        free(text);
        return false;
    }
    free(cx_table_get(&card->control->texts, number));
    cx_table_set(&card->control->texts, number, text);
    return true;
}

/* If there is no such fault, @error lists those that there are. */
static const CxFault *find_fault(const char *name, CxError *error)
{
    const CxComponent *component;

    cx_fail(error, "no fault '%.24s'; there are:", name);
    for (size_t i = 0; (component = cx_component(i)); i++) {
        for (const CxFault *f = component->faults; f && f->name; f++) {
            size_t used = strlen(error->text);

            if (!strcasecmp(f->name, name)) {
                return f;
            }
            snprintf(error->text + used, sizeof(error->text) - used, " %s",
                     f->name);
        }
    }
    return NULL;
}

bool cx_fault_inject(CxCard *card, const char *line, CxError *error)
{
    char copy[CX_FAULT_BYTES], *words[CX_FAULT_BYTES / 2 + 1], *rest;
    const CxFault *fault;
    unsigned count = 0;

    if ((size_t)snprintf(copy, sizeof(copy), "%s", line) >= sizeof(copy)) {
        return cx_fail(error, "a fault takes at most %zu characters",
                       sizeof(copy) - 1);
    }
    if (!card->powered) {
        return cx_fail(error, "a fault needs a card that is powered on");
    }
    words[0] = strtok_r(copy, BLANKS, &rest);
    while (words[count]) {
        words[++count] = strtok_r(NULL, BLANKS, &rest);
    }
    fault = find_fault(count ? words[0] : "", error);
    if (!fault) {
        return false;
    }
    if (count - 1 < fault->least_args || count - 1 > fault->most_args) {
        return cx_fail(error, "usage: %s %s", fault->name, fault->usage);
    }
    return fault->inject(card, words + 1, error);
}

void cx_control_create(CxCard *card)
{
    card->control = cx_alloc(sizeof(*card->control));
    for (uint32_t i = 0; i < CX_ARRAY_SIZE(settings); i++) {
        char text[24];

        *setting_value(card, &settings[i]) = settings[i].initial;
        snprintf(text, sizeof(text), "%" PRIu64, settings[i].initial);
        cx_table_set(&card->control->texts, i, trimmed_copy(text));
    }
}

void cx_control_destroy(CxCard *card)
{
    char *text;

    for (uint32_t i = 0; (text = cx_table_next(&card->control->texts, &i));
         i++) {
        free(text);
    }
    cx_table_clear(&card->control->texts);
    free(card->control->printed);
    free(card->control);
}
