/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A pcap file of ERF records, the form in which InfiniBand analysers deliver
 * frames.  The record's interface number gives the direction.
 */
#include "capture.h"

#include <time.h>

#include "field.h"
#include "util.h"

enum {
    FILE_MAGIC = CX_BE32(0),
    FILE_MAJOR = CX_BE16(4),
    FILE_MINOR = CX_BE16(6),
    FILE_SNAP_BYTES = CX_BE32(16),
    FILE_LINK_TYPE = CX_BE32(20),
    FILE_HEADER_BYTES = 24,
    LINK_TYPE_ERF = 197,

    RECORD_SECONDS = CX_BE32(0),
    RECORD_MICROSECONDS = CX_BE32(4),
    RECORD_STORED_BYTES = CX_BE32(8),
    RECORD_ORIGINAL_BYTES = CX_BE32(12),
    RECORD_HEADER_BYTES = 16,

    ERF_TIME = CX_BE64(0), /* seconds in 32.32 bits, but little-endian */
    ERF_TYPE = CX_BYTE(8),
    ERF_VARYING_LENGTH = CX_BYTE_FIELD(9, 2, 2),
    ERF_INTERFACE = CX_BYTE_FIELD(9, 1, 0),
    ERF_RECORD_BYTES = CX_BE16(10),
    ERF_WIRE_BYTES = CX_BE16(14),
    ERF_HEADER_BYTES = 16,
    ERF_ETHERNET_PAD_BYTES = 2,
    ERF_TYPE_ETHERNET = 2,
    ERF_TYPE_INFINIBAND = 21,
};

#define PCAP_MAGIC 0xa1b2c3d4u

FILE *cx_capture_open(const char *path)
{
    uint8_t header[FILE_HEADER_BYTES] = { 0 };
    FILE *file = fopen(path, "we");

    cx_put(header, FILE_MAGIC, PCAP_MAGIC);
    cx_put(header, FILE_MAJOR, 2);
    cx_put(header, FILE_MINOR, 4);
    cx_put(header, FILE_SNAP_BYTES, UINT16_MAX);
    cx_put(header, FILE_LINK_TYPE, LINK_TYPE_ERF);
    if (file && (!fwrite(header, sizeof(header), 1, file) || fflush(file))) {
        fclose(file);
        return NULL;
    }
    return file;
}

bool cx_capture_write(FILE *file, bool ethernet, bool sent,
                      const uint8_t *frame, size_t bytes)
{
    uint8_t record[RECORD_HEADER_BYTES + ERF_HEADER_BYTES +
                   ERF_ETHERNET_PAD_BYTES] = { 0 };
    size_t header = ERF_HEADER_BYTES + (ethernet ? ERF_ETHERNET_PAD_BYTES : 0);
    uint8_t *erf = record + RECORD_HEADER_BYTES;
    struct timespec now;
    uint64_t fraction;

    timespec_get(&now, TIME_UTC);
    fraction = ((uint64_t)now.tv_nsec << 32) / CX_SECOND;
    cx_put(record, RECORD_SECONDS, (uint64_t)now.tv_sec);
    cx_put(record, RECORD_MICROSECONDS, (uint64_t)now.tv_nsec / CX_US);
    cx_put(record, RECORD_STORED_BYTES, header + bytes);
    cx_put(record, RECORD_ORIGINAL_BYTES, header + bytes);
    cx_put(erf, ERF_TIME,
           __builtin_bswap64((uint64_t)now.tv_sec << 32 | fraction));
    cx_put(erf, ERF_TYPE, ethernet ? ERF_TYPE_ETHERNET : ERF_TYPE_INFINIBAND);
    cx_put(erf, ERF_VARYING_LENGTH, 1);
    cx_put(erf, ERF_INTERFACE, sent);
    cx_put(erf, ERF_RECORD_BYTES, header + bytes);
    cx_put(erf, ERF_WIRE_BYTES, bytes);
    return fwrite(record, RECORD_HEADER_BYTES + header, 1, file) &&
           fwrite(frame, 1, bytes, file) == bytes && !fflush(file);
}
