/* SPDX-License-Identifier: GPL-2.0-or-later */
/* connectx-switch: the switch as a program, with a Unix socket for a port. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "loop.h"
#include "switch.h"

enum { EXIT_USAGE = 2 };

static char **socket_paths;
static unsigned sockets_made;

static void __attribute__((noreturn)) serve(Switch *sw)
{
    for (;;) {
        loop_sleep(switch_run(sw, loop_now_ns()));
        sw->now_ns = loop_now_ns();
        loop_dispatch();
    }
}

static void remove_sockets(void)
{
    for (unsigned i = 0; i < sockets_made; i++) {
        unlink(socket_paths[i]);
    }
}

static void __attribute__((noreturn)) usage(FILE *out, int status)
{
    fprintf(out,
            "usage: connectx-switch [--serial N] SOCKET...\n"
            "A switch for InfiniBand and Ethernet whose ports, 1 to %d, listen "
            "on these\nUnix sockets.  N, from 0 to 65535, makes its GUID.\n",
            CX_NODE_MAX_PORTS);
    exit(status);
}

static uint16_t parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        { "serial", required_argument, NULL, 's' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    unsigned long serial = 1;
    char *end;
    int option;

    while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
        if (option != 's') {
            usage(option == 'h' ? stdout : stderr,
                  option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
        }
        serial = strtoul(optarg, &end, 0);
        if (end == optarg || *end || serial > UINT16_MAX) {
            errx(EXIT_USAGE, "--serial is from 0 to 65535, not \"%s\"", optarg);
        }
    }
    if (argc == optind || argc - optind > CX_NODE_MAX_PORTS) {
        usage(stderr, EXIT_USAGE);
    }
    return (uint16_t)serial;
}

int main(int argc, char **argv)
{
    uint16_t serial = parse_options(argc, argv);
    Switch *sw = switch_new((unsigned)(argc - optind), serial, loop_watch);

    loop_init();
    socket_paths = argv + optind;
    atexit(remove_sockets);
    for (; sockets_made < sw->node.ports; sockets_made++) {
        const char *path = socket_paths[sockets_made];

        if (!cx_cable_listen(&sw->ports[1 + sockets_made].link.cable, path)) {
            err(EXIT_FAILURE, "cannot listen on %s", path);
        }
    }
    puts("ready");
    fflush(stdout);
    serve(sw);
}
