/* Prints what Windows and its C runtime do, above all where that is not what glibc does. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static int order;
static __thread int own = 41;

static void NTAPI on_attach(void *module, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) order = order * 10 + 1;
}
__attribute__((section(".CRT$XLB"), used)) static PIMAGE_TLS_CALLBACK callback = on_attach;
__attribute__((constructor)) static void construct(void) { order = order * 10 + 2; }
static void say_goodbye(void) { puts("goodbye"); }
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void show_formats(void) {
    char text[32];
    printf("%ld %lu %I64x %d %d %d %.2f %g|%5s|%-3c|\n", -5L, 4000000000UL, 0x123456789abULL, 4, 5, 6,
           3.14159, 0.25, "ab", 'c');
    sprintf(text, "%p", (void *)0xabc);
    printf("%d %d\n", strlen(text) == 2 * sizeof(void *), _stricmp(text + strlen(text) - 4, "0abc"));
    long numbers[2] = {0, 7};
    double real = 0;
    int count = sscanf("-12 word 1.5", "%ld %s %lf", numbers, text, &real);
    printf("%d %ld %ld %s %d\n", count, numbers[0], numbers[1], text, (int)(real * 2));
    printf("%d %s\n", _snprintf(text, sizeof text, "%d", 123), text);
}

static void show_numbers(void) {
    long large = strtol("99999999999", NULL, 10);
    printf("%ld %d %ld\n", large, errno == ERANGE, labs(atol("-9")));
    char prefix[] = "0xz", *end = NULL;
    strtol(prefix, &end, 16);
    printf("%d %d\n", end == prefix, _stricmp("a", "C"));
    int first = rand();
    srand(7);
    printf("%d %d\n", first, rand());
    printf("%d %d %d %d %d\n", isdigit('7'), isspace('\t'), isxdigit('f'), ispunct('a'), toupper('q'));
    int items[] = {3, 1, 2};
    qsort(items, 3, sizeof *items, compare);
    printf("%d%d%d %d\n", items[0], items[1], items[2], strcmp("a", "z"));
}

static void show_files(void) {
    char text[16] = "";
    FILE *file = fopen("notes.txt", "w");
    fputs("a\nb", file);
    fclose(file);
    file = fopen("notes.txt", "rb");
    size_t raw = fread(text, 1, sizeof text, file);
    fclose(file);
    file = fopen("notes.txt", "r");
    size_t cooked = fread(text, 1, sizeof text, file);
    printf("%d %d %d\n", (int)raw, (int)cooked, feof(file) != 0);
    for (int byte; (byte = getchar()) != EOF;) printf("%02x", byte);
    putchar('\n');
}

static void show_system(void) {
    DWORD old = 0, written = 0;
    SetLastError(77);
    int error = (int)GetLastError();
    unsigned char *code = VirtualAlloc(NULL, 16, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
    memcpy(code, "\xb8\x2a\0\0\0\xc3", 6);
    VirtualProtect(code, 16, PAGE_EXECUTE_READ, &old);
    NT_TIB *thread = (NT_TIB *)NtCurrentTeb();
    printf("%d %d %d %d %d\n", error, ((int (*)(void))code)(), (int)old, IsDebuggerPresent(),
           (void *)&old < thread->StackBase && (void *)&old > thread->StackLimit);
    fflush(stdout);
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), "raw\n", 4, &written, NULL);
    _write(1, "text\n", 5);
    _setmode(_fileno(stdout), _O_BINARY);
    printf("%d\n", (int)written);
}

int main(int count, char **arguments) {
    atexit(say_goodbye);
    printf("%d %d %d %s %s\n", order, ++own, count, arguments[1], getenv("colour"));
    show_formats();
    show_numbers();
    show_files();
    show_system();
    return 3;
}
