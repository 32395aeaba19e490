/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ibdm-caller: the library's calls on the simulator.  It reads one step a line,
 * and prints a line of JSON for each step and each event.
 *
 *   scan | watch | reprobe GUID | dispatch MS | set OPTION VALUE | select DEVICE
 *   show     the command's JSON
 *   tree     its other forms, on standard error
 *   again    a new handle, on a new fabric
 *
 * Any other step is the simulator's.
 */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "simulator.h"

static const struct selection everything;
static struct ibdm *dm;

static void take_event(const struct ibdm_event *event, void *context)
{
    bool listed = false;

    /* The handle already shows the change, and refuses to be driven from here. */
    FOR_EACH(unit, ibdm_units(dm)) {
        listed |= unit == event->unit;
    }
    if ((event->unit && listed == (event->change == IBDM_REMOVED)) ||
        ibdm_scan(dm) != IBDM_INVALID || ibdm_dispatch(dm, 0) != IBDM_INVALID ||
        ibdm_reprobe(dm, 1) != IBDM_INVALID) {
        abort();
    }
    print_json_event(stdout, event);
}

static enum ibdm_error dispatch(uint64_t ms)
{
    uint64_t until = transport_now_ms() + ms;
    enum ibdm_error error = IBDM_OK;

    while (transport_now_ms() < until) {
        enum ibdm_error latest = ibdm_dispatch(dm, (int)(until - transport_now_ms()));

        if (latest == IBDM_INVALID) {
            return latest;
        }
        error = error ? error : latest;
    }
    return error;
}

static enum ibdm_error take_step(const char *step)
{
    const char *argument = step + strcspn(step, " ");
    char *rest;
    uint64_t number = strtoull(argument, &rest, 0);

    if (!strcmp(step, "scan")) {
        return ibdm_scan(dm);
    }
    if (!strcmp(step, "watch")) {
        return ibdm_watch(dm, take_event, NULL);
    }
    if (starts(step, "reprobe ")) {
        return ibdm_reprobe(dm, number);
    }
    if (starts(step, "dispatch ")) {
        return dispatch(number);
    }
    if (starts(step, "set ")) {
        return ibdm_set(dm, number, strtoul(rest, NULL, 0));
    }
    if (starts(step, "select ")) {
        return ibdm_select(dm, argument + 1, 0);
    }
    if (!strcmp(step, "show")) {
        print_json(stdout, dm, &everything, IBDM_OK, true);
    } else if (!strcmp(step, "tree")) {
        print_tree(stderr, dm, &everything);
        print_srp(stderr, stderr, dm, &everything);
    } else if (!strcmp(step, "again")) {
        ibdm_free(dm);
        dm = ibdm_new();
    } else {
        simulator_run(step);
    }
    return IBDM_OK;
}

int main(void)
{
    char step[1024];

    dm = ibdm_new();
    while (fgets(step, sizeof(step), stdin)) {
        enum ibdm_error error;

        step[strcspn(step, "\n")] = 0;
        error = take_step(step);
        printf("{\"step\":\"%s\",\"result\":\"%s\"}\n", step, ibdm_error_name(error));
    }
    ibdm_free(dm);
    return EXIT_SUCCESS;
}
