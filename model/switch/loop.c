/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "loop.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>

#include "switch.h"
#include "util.h"

enum {
    /* A listener and a connection for each port, signals, and input. */
    MAX_WATCHES = 2 * CX_NODE_MAX_PORTS + 2,
};

static struct pollfd polled[MAX_WATCHES];
static struct {
    CxFdFn *readable, *writable;
    void *context;
} handlers[MAX_WATCHES];

static struct pollfd *find_polled(int fd)
{
    for (size_t i = 0; i < MAX_WATCHES; i++) {
        if (polled[i].fd == fd) {
            return &polled[i];
        }
    }
    return NULL;
}

void loop_watch(CxCable *cable, int fd, CxFdFn *readable, CxFdFn *writable)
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
void loop_dispatch(void)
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

uint64_t loop_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * CX_SECOND + (uint64_t)now.tv_nsec;
}

void loop_sleep(uint64_t due_ns)
{
    uint64_t now = loop_now_ns();
    int wait_ms = due_ns == CX_NEVER ?
                  -1 : (int)cx_div_round_up(cx_max(due_ns, now) - now, CX_MS);

    if (poll(polled, MAX_WATCHES, wait_ms) < 0) {
        err(EXIT_FAILURE, "poll");
    }
}

static void quit(void *context)
{
    (void)context;
    exit(EXIT_SUCCESS);
}

void loop_init(void)
{
    sigset_t signals;

    for (size_t i = 0; i < MAX_WATCHES; i++) {
        polled[i].fd = -1;
    }
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    loop_watch(NULL, signalfd(-1, &signals, 0), quit, NULL);
}
