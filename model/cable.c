/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cables.  On a socket each frame or signal is one SOCK_SEQPACKET message,
 * behind a byte that says which it is.  A full socket is the flow control.
 * A bare socket has neither that byte nor signals, and is always Ethernet.
 */
#include "cable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "frame.h"
#include "util.h"

enum {
    MESSAGE_FRAME = 'F',
    MESSAGE_SIGNAL = 'S',
    BURST_FRAMES = 32,
};

CxFrame *cx_frame_new(size_t bytes)
{
    CxFrame *frame = cx_alloc(sizeof(*frame) + bytes);

    frame->bytes = bytes;
    return frame;
}

void cx_frames_push(CxFrameQueue *queue, CxFrame *frame)
{
    frame->next = NULL;
    if (queue->head) {
        queue->tail->next = frame;
    } else {
        queue->head = frame;
    }
    queue->tail = frame;
    queue->count++;
}

CxFrame *cx_frames_pop(CxFrameQueue *queue)
{
    CxFrame *frame = queue->head;

    if (frame) {
        queue->head = frame->next;
        queue->count--;
    }
    return frame;
}

void cx_frames_clear(CxFrameQueue *queue)
{
    while (queue->head) {
        free(cx_frames_pop(queue));
    }
}

void cx_cable_init(CxCable *cable, const CxCableOps *ops)
{
    *cable = (CxCable){ .ops = ops, .socket = -1, .listener = -1 };
}

void cx_cable_send(CxCable *cable, CxFrame *frame)
{
    cx_frames_push(&cable->out, frame);
    cable->ops->wake(cable);
}

static void send_signal(CxCable *cable, CxSignal signal)
{
    CxFrame *frame = cx_frame_new(sizeof(signal));

    frame->is_signal = true;
    memcpy(frame->data, &signal, sizeof(signal));
    cx_cable_send(cable, frame);
}

bool cx_cable_is_connected(const CxCable *cable)
{
    return cable->peer || cable->socket >= 0;
}

/* Silence comes first, so the far end sees even the shortest interruption. */
static void announce(CxCable *cable)
{
    cx_frames_clear(&cable->out);
    if (cx_cable_is_connected(cable) && !cable->bare) {
        send_signal(cable, (CxSignal){ 0 });
        send_signal(cable, cable->signal);
    }
}

void cx_cable_set_signal(CxCable *cable, CxSignal signal)
{
    cable->signal = signal;
    announce(cable);
}

static void receive(CxCable *cable, bool is_signal, const uint8_t *data,
                    size_t bytes)
{
    if (!is_signal) {
        cable->ops->frame(cable, data, bytes);
    } else if (bytes == sizeof(cable->far_signal)) {
        memcpy(&cable->far_signal, data, bytes);
        cable->ops->signal(cable);
    }
}

static void lose_far_end(CxCable *cable)
{
    cable->peer = NULL;
    cable->far_signal = (CxSignal){ 0 };
    cx_frames_clear(&cable->out);
    cable->ops->signal(cable);
    cable->ops->wake(cable);
}

static void close_watched(CxCable *cable, int *fd)
{
    if (*fd >= 0) {
        cable->ops->watch(cable, *fd, NULL, NULL);
        close(*fd);
        *fd = -1;
    }
}

static void hang_up(CxCable *cable)
{
    close_watched(cable, &cable->socket);
    cable->socket_full = false;
    cable->bare = false;
    lose_far_end(cable);
}

void cx_cable_remove(CxCable *cable)
{
    if (cable->peer) {
        lose_far_end(cable->peer);
    }
    close_watched(cable, &cable->listener);
    hang_up(cable);
}

void cx_cable_join(CxCable *a, CxCable *b)
{
    cx_cable_remove(a);
    cx_cable_remove(b);
    a->peer = b;
    b->peer = a;
    announce(a);
    announce(b);
}

static void receive_bare(CxCable *cable, const uint8_t *data, size_t bytes)
{
    CxFrame *frame = eth_frame_new(data, bytes);

    receive(cable, false, frame->data, frame->bytes);
    free(frame);
}

static void socket_readable(void *context)
{
    /* One byte too many, so that a longer message is seen to be too long. */
    uint8_t message[1 + CX_CABLE_MAX_FRAME + 1];
    CxCable *cable = context;

    for (unsigned i = 0; i < BURST_FRAMES && !cable->paused; i++) {
        ssize_t bytes = recv(cable->socket, message, sizeof(message),
                             MSG_DONTWAIT);

        if (bytes <= 0) {
            if (bytes == 0 || errno != EAGAIN) {
                hang_up(cable);
            }
            return;
        }
        if (cable->bare) {
            receive_bare(cable, message, (size_t)bytes);
        } else {
            receive(cable, message[0] == MESSAGE_SIGNAL, message + 1,
                    (size_t)bytes - 1);
        }
    }
}

static void socket_writable(void *context);

static void watch_socket(CxCable *cable)
{
    if (cable->socket >= 0) {
        cable->ops->watch(cable, cable->socket,
                          cable->paused ? NULL : socket_readable,
                          cable->socket_full ? socket_writable : NULL);
    }
}

static void socket_writable(void *context)
{
    CxCable *cable = context;

    cable->socket_full = false;
    watch_socket(cable);
    cable->ops->wake(cable);
}

void cx_cable_pause(CxCable *cable, bool paused)
{
    cable->paused = paused;
    watch_socket(cable);
}

static void adopt_socket(CxCable *cable, int fd)
{
    cable->socket = fd;
    watch_socket(cable);
    announce(cable);
}

static void listener_readable(void *context)
{
    CxCable *cable = context;
    int fd = accept(cable->listener, NULL, NULL);

    if (fd >= 0 && cable->socket < 0) {
        adopt_socket(cable, fd);
    } else if (fd >= 0) {
        close(fd);
    }
}

static int open_socket(const char *path, bool listening)
{
    struct sockaddr_un name = { .sun_family = AF_UNIX };
    const struct sockaddr *address = (const struct sockaddr *)&name;
    int fd;

    if (strlen(path) >= sizeof(name.sun_path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(name.sun_path, path, strlen(path));
    fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (listening ? bind(fd, address, sizeof(name)) || listen(fd, 1)
                   : connect(fd, address, sizeof(name)))) {
        int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

bool cx_cable_dial(CxCable *cable, const char *path)
{
    int fd = open_socket(path, false);

    if (fd >= 0) {
        cx_cable_remove(cable);
        adopt_socket(cable, fd);
    }
    return fd >= 0;
}

bool cx_cable_listen(CxCable *cable, const char *path)
{
    int fd = open_socket(path, true);

    if (fd >= 0) {
        cx_cable_remove(cable);
        cable->listener = fd;
        cable->ops->watch(cable, fd, listener_readable, NULL);
    }
    return fd >= 0;
}

bool cx_cable_adopt_bare(CxCable *cable, int fd)
{
    socklen_t bytes = sizeof(int);
    int type;

    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &bytes)) {
        return false;
    }
    if (type == SOCK_STREAM) {
        errno = EPROTOTYPE;
        return false;
    }
    fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0) {
        cx_cable_remove(cable);
        cable->bare = true;
        adopt_socket(cable, fd);
        cable->far_signal.ethernet_speeds = ETH_SPEED_10G;
        cable->ops->signal(cable);
    }
    return fd >= 0;
}

static void write_to_socket(CxCable *cable, CxFrame *frame)
{
    uint8_t kind = frame->is_signal ? MESSAGE_SIGNAL : MESSAGE_FRAME;
    struct iovec parts[] = { { &kind, 1 }, { frame->data, frame->bytes } };
    struct msghdr message = {
        .msg_iov = parts,
        .msg_iovlen = CX_ARRAY_SIZE(parts),
    };

    if (cable->bare) {
        parts[0].iov_len = 0;
        parts[1].iov_len -= ETH_FCS_BYTES;
    }
    /* The NIC behind a bare socket could not tell that the FCS was bad. */
    if ((cable->bare && !eth_fcs_ok(frame->data, frame->bytes)) ||
        sendmsg(cable->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) {
        free(cx_frames_pop(&cable->out));
    } else if (errno == EAGAIN) {
        cable->socket_full = true;
        watch_socket(cable);
    } else {
        hang_up(cable);
    }
}

static bool can_flush(const CxCable *cable)
{
    return cable->out.head && !cable->socket_full;
}

void cx_cable_flush(CxCable *cable)
{
    for (unsigned i = 0; i < BURST_FRAMES && can_flush(cable); i++) {
        if (cable->peer) {
            CxFrame *frame = cx_frames_pop(&cable->out);

            receive(cable->peer, frame->is_signal, frame->data, frame->bytes);
            free(frame);
        } else {
            write_to_socket(cable, cable->out.head);
        }
    }
    if (can_flush(cable)) {
        cable->ops->wake(cable);
    }
}
