#include "coordinator/store/store.h"

#include <assert.h>
#include <string.h>

void key_add(struct key *key, uint64_t number, size_t size) {
    uint64_t big_endian = GUINT64_TO_BE(number);
    key_add_bytes(key, (const uint8_t *)&big_endian + sizeof big_endian - size, size);
}

void key_add_bytes(struct key *key, const void *bytes, size_t size) {
    assert(key->size + size <= STORE_KEY_LIMIT);
    memcpy(key->bytes + key->size, bytes, size);
    key->size += size;
}

uint64_t key_number(const struct key *key, size_t offset, size_t size) {
    uint64_t number = 0;
    for (size_t i = offset; i < offset + size && i < key->size; i++) number = number << 8 | key->bytes[i];
    return number;
}

bool key_parse(struct key *key, ProtobufCBinaryData bytes) {
    if (bytes.len > STORE_KEY_LIMIT) return false;
    *key = (struct key){.size = bytes.len};
    if (bytes.len) memcpy(key->bytes, bytes.data, bytes.len);
    return true;
}
