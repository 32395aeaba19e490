/* SPDX-License-Identifier: GPL-2.0-or-later */
/* connectx-switch: the switch as a program, with a Unix socket for a port. */
#include <err.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "switch.h"
#include "util.h"

enum {
    /* A listener and a connection for each port, and the signals. */
    MAX_WATCHES = 2 * CX_NODE_MAX_PORTS + 1,
    EXIT_USAGE = 2,
};

static struct pollfd polled[MAX_WATCHES];
static struct {
    CxFdFn *readable, *writable;
    void *context;
} handlers[MAX_WATCHES];

static char **socket_paths;
static unsigned sockets_made;

static struct pollfd *find_polled(int fd)
{
    for (size_t i = 0; i < MAX_WATCHES; i++) {
        if (polled[i].fd == fd) {
            return &polled[i];
        }
    }
    return NULL;
}

static void watch(CxCable *cable, int fd, CxFdFn *readable, CxFdFn *writable)
{
    struct pollfd *slot = find_polled(fd) ? find_polled(fd) : find_polled(-1);

    *slot = (struct pollfd){
        .fd = readable || writable ? fd : -1,
        .events = (short)((readable ? POLLIN : 0) | (writable ? POLLOUT : 0)),
    };
    handlers[slot - polled].readable = readable;
    handlers[slot - polled].writable = writable;
    handlers[slot - polled].context = cable;
}

/* A hang-up wakes both handlers, of which either may be the only one. */
static void dispatch(void)
{
    for (size_t i = 0; i < MAX_WATCHES; i++) {
        if (polled[i].revents & ~POLLOUT && handlers[i].readable) {
            handlers[i].readable(handlers[i].context);
        }
        if (polled[i].revents & ~POLLIN && handlers[i].writable) {
            handlers[i].writable(handlers[i].context);
        }
    }
}

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * CX_SECOND + (uint64_t)now.tv_nsec;
}

static void __attribute__((noreturn)) serve(Switch *sw)
{
    for (;;) {
        uint64_t now = now_ns(), due = switch_run(sw, now);
        int wait_ms = due == CX_NEVER ?
                      -1 : (int)cx_div_round_up(cx_max(due, now) - now, CX_MS);

        if (poll(polled, MAX_WATCHES, wait_ms) < 0) {
            err(EXIT_FAILURE, "poll");
        }
        sw->now_ns = now_ns();
        dispatch();
    }
}

static void quit(void *context)
{
    (void)context;
    exit(EXIT_SUCCESS);
}

static void quit_on_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    watch(NULL, signalfd(-1, &signals, 0), quit, NULL);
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
            "An InfiniBand switch whose ports, 1 to %d, listen on these Unix "
            "sockets.\nN, from 0 to 65535, makes its GUID.\n",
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
    Switch *sw = switch_new((unsigned)(argc - optind), serial, watch);

    for (size_t i = 0; i < MAX_WATCHES; i++) {
        polled[i].fd = -1;
    }
    quit_on_signals();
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
