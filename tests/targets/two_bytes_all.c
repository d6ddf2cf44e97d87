/* Prints a line for each of the 65,536 inputs: what two_bytes_guest.c prints on it, up to any crash. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>

uint64_t generated(uint8_t a, uint8_t b);

static sigjmp_buf after_crash;

void mark(char letter) { putchar_unlocked(letter); }

static void on_crash(int number) { siglongjmp(after_crash, number); }

int main(void) {
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_NODEFER};
    sigaction(SIGFPE, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    for (volatile int input = 0; input < 65536; input++) {
        if (!sigsetjmp(after_crash, 0)) {
            mark('<');
            uint64_t result = generated(input >> 8, input & 255);
            mark('>');
            for (int i = 0; i < 64; i += 4) mark((char)('a' + (result >> i & 15)));
        }
        mark('\n');
    }
    return 0;
}
