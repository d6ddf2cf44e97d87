/* A bare-metal Cortex-M program that reads a password from a serial port, which it polls. */
#include <stdint.h>

struct port {
    volatile uint32_t status, data;
};

#define PORT ((struct port *)0x40004400)
enum { HAS_BYTE = 0x20, HAS_ROOM = 0x80, LENGTH = 8 };

extern uint8_t data_image[], data_start[], data_end[], zeros_end[], stack_top[];

/* Not constant, so it lives in RAM and start-up code must copy it there. */
uint8_t scrambled[LENGTH] = {0x38, 0x23, 0x30, 0xac, 0x85, 0x51, 0x66, 0x1c};

static void print(const char *text) {
    for (; *text; text++) {
        while (!(PORT->status & HAS_ROOM)) continue;
        PORT->data = *text;
    }
}

static uint8_t read_byte(void) {
    while (!(PORT->status & HAS_BYTE)) continue;
    return PORT->data;
}

int main(void) {
    print("password: ");
    uint8_t key = 0x5a, difference = 0;
    for (int i = 0; i < LENGTH; i++) {
        difference |= read_byte() ^ key ^ scrambled[i];
        key = key * 5 + 0x94;
    }
    print(difference ? "denied\n" : "granted\n");
    return 0;
}

void reset(void) {
    for (volatile uint8_t *to = data_start, *from = data_image; to < zeros_end; to++, from++)
        *to = to < data_end ? *from : 0;
    main();
    for (;;) continue;
}

__attribute__((section(".vectors"), used)) static const void *const vectors[] = {stack_top, reset};
