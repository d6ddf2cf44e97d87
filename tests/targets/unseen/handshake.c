/* A connection's state machine over packets of flags, a sequence number and a length. */
#include <stdio.h>
#include <unistd.h>

enum { PACKETS = 7, SYN = 1, ACK = 2, FIN = 4, RESET = 8 };
enum state { LISTENING, HALF_OPEN, OPEN, CLOSING, CLOSED };

static int is_granted(const unsigned char *packet) {
    enum state state = LISTENING;
    unsigned char expected = 0;
    int received = 0, repeats = 0;
    for (int i = 0; i < PACKETS; i++, packet += 3) {
        int flags = packet[0], sequence = packet[1], length = packet[2];
        if (flags & RESET) {
            state = LISTENING, received = 0;
        } else if (state == LISTENING) {
            if (flags == SYN) state = HALF_OPEN, expected = sequence + 1;
        } else if (sequence != expected) {
            repeats++;
        } else if (state == HALF_OPEN) {
            if (flags == ACK) state = OPEN;
        } else if (state == OPEN) {
            if (flags & FIN)
                state = CLOSING, expected++;
            else if (length <= 100)
                received += length, expected += length;
        } else if (state == CLOSING && flags == ACK) {
            state = CLOSED;
        }
    }
    return state == CLOSED && received == 177 && repeats == 1;
}

int main(void) {
    unsigned char in[3 * PACKETS];
    if (read(0, in, 3 * PACKETS) != 3 * PACKETS) return 2;
    puts(is_granted(in) ? "granted" : "denied");
    return 0;
}
