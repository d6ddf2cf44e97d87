/* Telling the formats of programs apart, and what their readers share. Each reader makes an image. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/loader/image.h"

/* Whether a file that starts with these bytes is worth reading. `board` is NULL but for firmware. */
bool format_check_start(const uint8_t *data, size_t size, const Pb__Board *board, const char *name,
                        GError **error);
/* Reads a program of any format. Borrows `data`, which must outlive it. */
struct image *format_open(const uint8_t *data, size_t size, const Pb__Board *board, const char *name,
                          GError **error);

/* These return false. The first names what a file is instead of ELF. */
bool format_refuse(const uint8_t *data, size_t size, const char *name, GError **error);
bool format_refuse_cut(const char *name, size_t size, const char *part, GError **error);

/* The readers fill in an image from image_new. */
bool pe_read(struct image *image, const char *name, GError **error);
bool hex_read(struct image *image, const char *name, GError **error);
bool hex_starts(const uint8_t *data, size_t size);
/* A raw image, Intel HEX or a bare-metal ELF file, checked against its board. */
bool board_read(struct image *image, const Pb__Board *board, const char *name, GError **error);
/* Whether the processor takes its stack and its entry point from the image's first two words. */
bool board_has_vectors(const Pb__Board *board);
