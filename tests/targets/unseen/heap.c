/* Pushes N bytes on a binary heap and pops them all, printing where each came from. */
#include <unistd.h>

static unsigned char key[N];
static char heap[N], trail[N];

static int precedes(int a, int b) { return key[(int)heap[a]] < key[(int)heap[b]]; }

static void swap(int a, int b) {
    char held = heap[a];
    heap[a] = heap[b];
    heap[b] = held;
}

int main(void) {
    if (read(0, key, N) != N) return 2;
    for (int i = 0; i < N; i++) {
        heap[i] = i;
        for (int at = i; at && precedes(at, (at - 1) / 2); at = (at - 1) / 2) swap(at, (at - 1) / 2);
    }
    for (int size = N - 1; size >= 0; size--) {
        trail[size] = 'a' + heap[0];
        heap[0] = heap[size];
        for (int at = 0, child; (child = 2 * at + 1) < size; at = child) {
            if (child + 1 < size && precedes(child + 1, child)) {
                swap(at, ++child);
                if (precedes(at, child)) continue;
            } else {
                swap(at, child);
                if (precedes(at, child)) continue;
            }
            swap(at, child);
            break;
        }
    }
    return write(1, trail, N) != N;
}
