/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The boundary between the card and whatever holds it: QEMU, or a test.
 *
 * The card is single-threaded.  The host makes one call at a time, to all its
 * cards together, since a cable leads from one straight into another.
 */
#ifndef CX_HOST_H
#define CX_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define CX_NEVER UINT64_MAX

typedef struct CxCard CxCard;

typedef void CxFdFn(void *context);

typedef enum CxDmaResult {
    CX_DMA_OK,
    CX_DMA_NOT_MASTER, /* bus mastering is off */
    CX_DMA_DISABLED,   /* so is memory decoding, as just before a bus reset */
    CX_DMA_FAULT,      /* the IOMMU refused, or no memory is there */
} CxDmaResult;

/* What the card asks of its host.  Each call gets cx_card_new()'s @opaque. */
typedef struct CxHost {
    CxDmaResult (*dma_read)(void *opaque, uint64_t addr, void *data,
                            size_t bytes);
    CxDmaResult (*dma_write)(void *opaque, uint64_t addr, const void *data,
                             size_t bytes);

    bool (*msix_enabled)(void *opaque);
    void (*msix_notify)(void *opaque, unsigned vector);
    void (*set_intx)(void *opaque, bool level);

    uint64_t (*now_ns)(void *opaque);
    /* Call cx_card_run() at this time, instead of the one last given. */
    void (*wake_at)(void *opaque, uint64_t ns);

    /* For cables over sockets.  Two NULL functions end the watch. */
    void (*watch_fd)(void *opaque, int fd, CxFdFn *readable, CxFdFn *writable,
                     void *context);

    /* The chip has reset itself: configuration space is lost. */
    void (*reset_config)(void *opaque);
    /* One line for the operator, without its newline. */
    void (*log)(void *opaque, const char *line);

    /* Is there a root port?  It serves the other two; false means not yet. */
    bool (*in_slot)(void *opaque);
    bool (*report_error)(void *opaque, bool fatal);
    bool (*set_present)(void *opaque, bool present);
} CxHost;

/* Why a property or a fault was refused. */
typedef struct CxError {
    char text[512];
} CxError;

enum {
    CX_CONTROL_BAR = 0,
    CX_CONTROL_BAR_BYTES = 1 << 20,
    CX_UAR_BAR = 2,
    CX_UAR_BAR_BYTES = 8 << 20, /* unless a property says otherwise */
};

/* What the host shows in configuration space. */
typedef struct CxPciIdentity {
    uint16_t device_id, subsystem_id, class_code;
    uint8_t revision;
    bool gen3;        /* ConnectX-3: 8 GT/s, AER and function-level reset */
    unsigned vectors; /* of MSI-X; 0 for INTx only */
    uint64_t serial_number;
    const char *board_id;
    uint32_t uar_bar_bytes;
} CxPciIdentity;

/* Life: new, set properties, power on (also a bus reset), free. */
CxCard *cx_card_new(const CxHost *host, void *opaque);
void cx_card_power_on(CxCard *card);
void cx_card_free(CxCard *card);

/* As the properties stand now. */
CxPciIdentity cx_card_identity(const CxCard *card);

/* Register access.  @data holds 1, 2, 4 or 8 bytes in bus order. */
void cx_card_read(CxCard *card, unsigned bar, uint64_t offset, uint8_t *data,
                  unsigned bytes);
void cx_card_write(CxCard *card, unsigned bar, uint64_t offset,
                   const uint8_t *data, unsigned bytes);

/* In place of those two, for an access that a reset has left undecoded. */
void cx_card_note_access(CxCard *card, unsigned bar, uint64_t offset,
                         bool write);

/* Announce a configuration cycle.  False: the card does not answer it. */
bool cx_card_config_access(CxCard *card, unsigned offset, unsigned bytes,
                           bool write);

/* A configuration write has turned bus mastering on. */
void cx_card_mastering_began(CxCard *card);

/* Dead or unplugged: it answers nothing, and no access to it breaks a rule. */
bool cx_card_is_gone(const CxCard *card);

/* Do a bounded amount of the work that is due.  False if none was. */
bool cx_card_run(CxCard *card);
/* True if due work should be run before the guest's access returns. */
bool cx_card_is_prompt(const CxCard *card);

/* Cables two cards port to port, until either is freed. */
void cx_card_connect(CxCard *a, CxCard *b);

/* Control from outside the guest. */
const char *cx_property_name(size_t index); /* NULL past the last */
const char *cx_property_get(const CxCard *card, const char *name);
bool cx_property_set(CxCard *card, const char *name, const char *value,
                     CxError *error);
bool cx_fault_inject(CxCard *card, const char *line, CxError *error);
void cx_counters_print(const CxCard *card, FILE *out);

#endif
