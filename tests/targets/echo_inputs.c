/* Prints, in brackets, its arguments, the variable KEY, the file `data` and its standard input. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print(const char *bytes, long size) {
    if (write(1, "[", 1) < 0 || write(1, bytes, size > 0 ? size : 0) < 0 || write(1, "]", 1) < 0) exit(1);
}

static void print_file(int descriptor) {
    char bytes[512];
    print(bytes, read(descriptor, bytes, sizeof bytes));
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) print(argv[i], strlen(argv[i]));
    const char *key = getenv("KEY");
    if (key) print(key, strlen(key));
    int data = open("data", O_RDONLY);
    if (data >= 0) print_file(data);
    print_file(0);
    return 0;
}
