/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One end of a cable.  The other is in this process, or behind a Unix socket.
 *
 * A cable carries frames, and the signal by which two ports train their link,
 * whole and in order.  It loses nothing: what the far end does not take yet
 * waits in this end's queue.
 */
#ifndef CX_CABLE_H
#define CX_CABLE_H

#include "host.h"

enum { CX_CABLE_MAX_FRAME = 10240 };

typedef struct CxCable CxCable;

typedef struct CxFrame {
    struct CxFrame *next;
    size_t bytes;
    bool is_signal;
    bool mirrored;   /* it loops back only for those who watch what is sent */
    uint8_t counter; /* of the QP that sent it, while it loops back */
    uint8_t data[];
} CxFrame;

/* All zeros is empty. */
typedef struct CxFrameQueue {
    CxFrame *head, *tail;
    size_t count;
} CxFrameQueue;

/* What a port offers, in PortInfo's codes.  All zeros is silence. */
typedef struct CxSignal {
    uint8_t widths, speeds, extended_speeds, vendor_speeds;
    uint8_t mtu_cap, vl_cap;
    uint8_t ethernet_speeds; /* ETH_SPEED_ bits */
} CxSignal;

typedef struct CxCableOps {
    void (*frame)(CxCable *cable, const uint8_t *data, size_t bytes);
    /* cable->far_signal has changed. */
    void (*signal)(CxCable *cable);
    /* Call cx_cable_flush() soon, but not from here. */
    void (*wake)(CxCable *cable);
    /* As CxHost's watch_fd(), with the cable as the context. */
    void (*watch)(CxCable *cable, int fd, CxFdFn *readable, CxFdFn *writable);
} CxCableOps;

struct CxCable {
    const CxCableOps *ops;
    CxSignal signal, far_signal;
    CxFrameQueue out;

    CxCable *peer;
    int socket, listener; /* -1 for none */
    bool socket_full, paused;
    bool bare; /* the socket carries Ethernet frames alone, with no FCS */
};

CxFrame *cx_frame_new(size_t bytes); /* release with free() */
void cx_frames_push(CxFrameQueue *queue, CxFrame *frame);
CxFrame *cx_frames_pop(CxFrameQueue *queue); /* NULL when empty */
void cx_frames_clear(CxFrameQueue *queue);

void cx_cable_init(CxCable *cable, const CxCableOps *ops);
void cx_cable_join(CxCable *a, CxCable *b);
/* These two replace any earlier connection.  On failure errno says why. */
bool cx_cable_dial(CxCable *cable, const char *path);
/* Takes one caller at a time, and the next after that one has hung up. */
bool cx_cable_listen(CxCable *cable, const char *path);
/* To an ordinary NIC, by a copy of this datagram socket. */
bool cx_cable_adopt_bare(CxCable *cable, int fd);
void cx_cable_remove(CxCable *cable);
bool cx_cable_is_connected(const CxCable *cable);

/* Frames that still wait belong to the old link, and are dropped. */
void cx_cable_set_signal(CxCable *cable, CxSignal signal);
/* Queues the frame and takes it over. */
void cx_cable_send(CxCable *cable, CxFrame *frame);
/* Moves a bounded part of the queue, and asks again if more can go. */
void cx_cable_flush(CxCable *cable);
/* While paused, the socket is not read, and so the far end has to wait. */
void cx_cable_pause(CxCable *cable, bool paused);

#endif
