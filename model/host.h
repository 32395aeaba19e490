/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The boundary between the card and whatever holds it: QEMU, or a test.
 *
 * The card is single-threaded.  The host makes one call at a time, and only
 * cable_send() may lead into another card.
 */
#ifndef CX_HOST_H
#define CX_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define CX_NEVER UINT64_MAX

enum {
    CX_PORTS = 2,               /* numbered from 1 */
    CX_CABLE_MAX_BYTES = 16384, /* the longest message on a cable */
};

typedef struct CxCard CxCard;

typedef enum CxDmaResult {
    CX_DMA_OK,
    CX_DMA_NOT_MASTER, /* bus mastering is off */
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

    /* Deliver a message, whole and in order, to the cable's far end. */
    void (*cable_send)(void *opaque, unsigned port, const void *data,
                       size_t bytes);

    /* The chip has reset itself: configuration space is lost. */
    void (*reset_config)(void *opaque);
    /* One line for the operator, without its newline. */
    void (*log)(void *opaque, const char *line);
} CxHost;

/* Why a property or a fault was refused. */
typedef struct CxError {
    char text[256];
} CxError;

/* Life: new, set properties, power on (also a bus reset), free. */
CxCard *cx_card_new(const CxHost *host, void *opaque);
void cx_card_power_on(CxCard *card);
void cx_card_free(CxCard *card);

/* Register access.  @data holds 1, 2, 4 or 8 bytes in bus order. */
void cx_card_read(CxCard *card, unsigned bar, uint64_t offset, uint8_t *data,
                  unsigned bytes);
void cx_card_write(CxCard *card, unsigned bar, uint64_t offset,
                   const uint8_t *data, unsigned bytes);

/* Announce a configuration cycle.  False: the card does not answer it. */
bool cx_card_config_access(CxCard *card, unsigned offset, unsigned bytes,
                           bool write);

/* Do a bounded amount of the work that is due.  False if none was. */
bool cx_card_run(CxCard *card);
/* True if due work should be run before the guest's access returns. */
bool cx_card_is_prompt(const CxCard *card);

/*
 * Cables.  The host gives messages no meaning.  Neither call does more than
 * queue work, so both are safe from within another card's cable_send().
 */
void cx_cable_plug(CxCard *card, unsigned port, bool plugged);
void cx_cable_receive(CxCard *card, unsigned port, const void *data,
                      size_t bytes);

/* Control from outside the guest. */
const char *cx_property_name(size_t index); /* NULL past the last */
const char *cx_property_get(const CxCard *card, const char *name);
bool cx_property_set(CxCard *card, const char *name, const char *value,
                     CxError *error);
bool cx_fault_inject(CxCard *card, const char *line, CxError *error);
void cx_counters_print(const CxCard *card, FILE *out);

#endif
