/* A job's blobs in the store. Each lives while a stored state or the job's record cites it.
 *
 * Many states cite the same blobs, so changes to the counts are gathered, and written by blobs_settle. Call
 * that before turning to another job. */
#pragma once

#include "common/blob.h"
#include "coordinator/stash/catalog.h"

/* With its checksum and LMDB's page header, a full piece fills sixteen pages. Part of the format. */
enum { BLOB_PIECE_SIZE = (64 << 10) - 24 };

/* Stores `content` if it is new, and cites it once. */
struct blob_id blobs_add(struct job *job, ProtobufCBinaryData content);
/* Offers the content of a blob, which is stored only if something cites it. Borrowed until blobs_settle. */
void blobs_offer(struct job *job, const struct blob_id *id, ProtobufCBinaryData content);
/* An empty `id` is no blob. */
void blobs_cite(struct job *job, ProtobufCBinaryData id, int change);
void blobs_settle(struct job *job);

bool blobs_size(struct job *job, ProtobufCBinaryData id, uint64_t *size);
/* Up to `limit` bytes from `offset` of a blob of `size` bytes. */
ProtobufCBinaryData blobs_read(struct job *job, ProtobufCBinaryData id, uint64_t size, uint64_t offset,
                               size_t limit, struct arena *arena);
