/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory keys, as work requests and packets use them.  An application or a
 * peer can cause any failure here, so failure is no violation: the caller
 * turns it into an error completion or a NAK.
 */
#ifndef CX_KEY_H
#define CX_KEY_H

#include "host.h"

/* In the order of the MPT's access bits. */
typedef enum CxRight {
    CX_LOCAL_READ = 1 << 0,
    CX_LOCAL_WRITE = 1 << 1,
    CX_REMOTE_READ = 1 << 2,
    CX_REMOTE_WRITE = 1 << 3,
    CX_REMOTE_ATOMIC = 1 << 4,
} CxRight;

/* Who presents a key. */
typedef struct CxKeyUser {
    uint32_t pd;
    uint32_t qpn;       /* type 2 windows are tied to one */
    bool reserved_lkey; /* the QP may use the reserved L_Key */
} CxKeyUser;

/* Keys are as on the wire and in data segments: index 31:8, tag 7:0. */
bool cx_key_check(CxCard *card, const CxKeyUser *user, uint32_t key,
                  CxRight right, uint64_t addr, uint64_t bytes);
bool cx_key_read(CxCard *card, const CxKeyUser *user, uint32_t key,
                 CxRight right, uint64_t addr, void *data, size_t bytes);
bool cx_key_write(CxCard *card, const CxKeyUser *user, uint32_t key,
                  CxRight right, uint64_t addr, const void *data, size_t bytes);

/* Is it the key of a region of bus addresses, as only a kernel makes? */
bool cx_key_is_physical(CxCard *card, const CxKeyUser *user, uint32_t key);

enum {
    CX_FAST_REGISTER_SEGMENT_BYTES = 48,
    CX_BIND_SEGMENT_BYTES = 32,
};

/* Execute the WQE segment (D39, D40, D42).  The QP's own bits are not seen. */
bool cx_key_fast_register(CxCard *card, const CxKeyUser *user,
                          const uint8_t *segment);
bool cx_key_bind(CxCard *card, const CxKeyUser *user, const uint8_t *segment);
bool cx_key_invalidate(CxCard *card, const CxKeyUser *user, uint32_t key,
                       bool remote); /* D41 */

#endif
