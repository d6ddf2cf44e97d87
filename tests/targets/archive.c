/* A container with a magic number, a checksum and records. Only a whole, sound file gets to the records. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { HEADER = 8, RECORD = 8, SIZE = 1024 };

static uint32_t checksum(const uint8_t *data, size_t size) {
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i++) sum = sum * 31 + data[i];
    return sum;
}

static int read_record(const uint8_t *record) {
    if (record[0] == 'T') return 0;
    if (record[0] == 'N') {
        puts("number");
        return 0;
    }
    if (record[0] != 'K') return 3;
    uint32_t key;
    memcpy(&key, record + 1, sizeof key);
    if (key != 0x5eed1e55) return 4;
    puts("granted");
    return 0;
}

int main(void) {
    static uint8_t file[SIZE];
    if (read(0, file, SIZE) != SIZE) return 1;
    if (memcmp(file, "ARC\x01", 4) != 0) return 1;
    uint32_t stored;
    memcpy(&stored, file + 4, sizeof stored);
    if (stored != checksum(file + HEADER, SIZE - HEADER)) return 2;
    for (size_t at = HEADER; at < SIZE; at += RECORD) {
        int status = read_record(file + at);
        if (status) return status;
    }
    return 0;
}
