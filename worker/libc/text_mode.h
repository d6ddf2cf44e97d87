/* Windows' text mode, in which its descriptors start. Writing turns LF into CR LF. Reading turns that back,
 * and ends at Ctrl-Z.
 *
 * A file is looked at once, when it is first read. The inputs that have no CR or Ctrl-Z get a path of their
 * own, on which the file is read as it is. For the others it is read from a translated copy, and the
 * descriptor's position is then one in that copy. With glibc no descriptor is ever in text mode. */
#pragma once

#include "worker/libc/text.h"

enum { MODE_TEXT = 0x4000, MODE_BINARY = 0x8000 }; /* of _fmode and _setmode */

bool text_mode_is_on(struct machine *machine, int descriptor);
/* Also forgets what was read. */
void text_mode_set(struct machine *machine, int descriptor, bool is_on);
bool text_mode_has_read(struct machine *machine, int descriptor);

/* As kernel_stream_open, for what the descriptor reads in its mode. */
int text_mode_open(struct machine *machine, int descriptor, struct kernel_stream *file);
/* Whether that is a translated copy. */
bool text_mode_changes(struct machine *machine, int descriptor);

typedef bool text_writer(struct machine *machine, unsigned destination, struct text text);
/* Gives `write` the pieces that the text becomes in the descriptor's mode, until it returns false. */
bool text_mode_write(struct machine *machine, int descriptor, struct text text, text_writer *write,
                     unsigned destination);
