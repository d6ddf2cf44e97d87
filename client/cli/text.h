/* Bytes from users and guests, written so that they stay text in a terminal, a shell or JSON. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Writes one line. Whatever the formatted text holds beside printable UTF-8 is shown as an escape. */
void text_print(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Likewise for text of several lines. */
void text_print_lines(FILE *stream, const char *lines);

void text_append_printable(GString *out, const char *text, size_t size);
/* One word that bash or zsh reads as exactly these bytes, none of which is zero. */
void text_append_word(GString *out, const uint8_t *data, size_t size);
void text_append_string_word(GString *out, const char *text);
/* A command that prints exactly these bytes in any POSIX shell. */
void text_append_printf(GString *out, const uint8_t *data, size_t size);
/* As a string in C, with its quotes. */
void text_append_quoted(GString *out, const uint8_t *data, size_t size);
void text_append_hex(GString *out, const uint8_t *data, size_t size);
