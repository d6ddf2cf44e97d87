/* FILE functions, and how their buffering shows through the descriptors beneath. */
#include "driver.h"

#include <sys/stat.h>

int _IO_getc(FILE *);
int _IO_putc(int, FILE *);
char *gets(char *);
char *__gets_chk(char *, size_t);
char *__fgets_chk(char *, size_t, int, FILE *);
char *__fgets_unlocked_chk(char *, size_t, int, FILE *);
size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);
size_t __fread_unlocked_chk(void *, size_t, size_t, size_t, FILE *);

static char buffer[16384];

static void make_file(const char *path, size_t filler) {
    char bytes[12];
    random_bytes(bytes, sizeof bytes, "abc,\n\n\xff");
    bytes[below(12)] = 0;
    vary_bytes(bytes, sizeof bytes);
    memset(buffer, 'f', filler);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    NOTE(write(descriptor, buffer, filler));
    NOTE(write(descriptor, bytes, below(2) ? 12 : vary_below(8)));
    close(descriptor);
}

static void note_file(const char *path) {
    int descriptor = open(path, O_RDONLY);
    memset(buffer, '.', 40);
    NOTE(read(descriptor, buffer, 40));
    note_bytes("file", buffer, 40);
    NOTE(lseek(descriptor, 0, SEEK_END));
    close(descriptor);
}

static void note_flags(FILE *file) {
    NOTE(EACH(feof, feof_unlocked)(file));
    NOTE(EACH(ferror, ferror_unlocked)(file));
    NOTE(file->_flags & (_IO_EOF_SEEN | _IO_ERR_SEEN));
}

static void read_line(FILE *file) {
    size_t size = PICK(size_t, 0, 2, 40);
    char *line = size ? calloc(size, 1) : NULL;
    ssize_t length =
        below(2) ? getline(&line, &size, file) : EACH(getdelim, __getdelim)(&line, &size, vary(','), file);
    NOTE(length);
    NOTE((ssize_t)size > length);
    memcpy(buffer, line, (length + 1) & 15);
    free(line);
}

static void read_something(FILE *file) {
    memset(buffer, '.', 20);
    switch (below(9)) {
    case 0: NOTE(EACH(fgetc, getc, _IO_getc, fgetc_unlocked, getc_unlocked)(file)); break;
    case 1: NOTE(file == stdin ? EACH(getchar, getchar_unlocked)() : __getc_unlocked_body(file)); break;
    case 2:
        NOTE_PLACE(EACH(fgets, fgets_unlocked)(buffer, below(2) ? 9 : vary_below(8), file), buffer);
        break;
    case 3: NOTE(EACH(fread, fread_unlocked)(buffer, below(4), vary_below(4), file)); break;
    case 4: NOTE(ungetc(fgetc(file), file)); break;
    case 5:
        NOTE(ungetc(vary('u'), file));
        NOTE(fread(buffer, 1, 1 + below(3), file));
        break;
    case 6: read_line(file); break;
    case 7:
        if (file == stdin) NOTE_PLACE(gets(buffer), buffer);
        break;
    case 8: EACH(clearerr, clearerr_unlocked)(file); break;
    }
    note_bytes("buffer", buffer, 20);
    note_flags(file);
}

static void seek_somewhere(FILE *file) {
    int whence = PICK(int, SEEK_SET, SEEK_CUR, SEEK_END, 7), offset = (int)vary_below(16) - 4;
    if (below(4) == 0)
        rewind(file);
    else
        NOTE(below(3) ? EACH(fseek, fseeko)(file, offset, whence) : fseeko64(file, offset, whence));
    note_errno();
}

CASE(read_files) {
    make_file("read", 0);
    FILE *file = below(2) ? EACH(fopen, fopen64)("read", "rb") : EACH(freopen, freopen64)("read", "r", stdin);
    for (int step = 0; step < 4; step++) {
        if (below(4) == 0) seek_somewhere(file);
        read_something(file);
        NOTE(below(2) ? EACH(ftell, ftello)(file) : ftello64(file));
    }
    if (file != stdin) NOTE(fclose(file));
}

/* What a stream has read ahead is gone from its pipe. */
CASE(read_ahead) {
    int ends[2];
    size_t filler = PICK(size_t, 0, 4090, 4096, 8190), taken = filler - (filler ? below(8) : 0);
    make_file("read", filler);
    int descriptor = open("read", O_RDONLY);
    NOTE(pipe(ends));
    NOTE(write(ends[1], buffer, read(descriptor, buffer, sizeof buffer)));
    close(descriptor);
    close(ends[1]);
    FILE *file = fdopen(ends[0], "r");
    if (below(4) == 0) setbuf(file, NULL);
    NOTE(fread(buffer, 1, taken, file));
    NOTE_PLACE(fgets(buffer, 6, file), buffer);
    NOTE(fflush(file));
    NOTE(ftell(file));
    note_errno();
    memset(buffer, '.', 20);
    NOTE(read(EACH(fileno, fileno_unlocked)(file), buffer, 2));
    NOTE(fread(buffer + 2, 1, 18, file));
    note_bytes("buffer", buffer, 20);
    note_flags(file);
    fclose(file);
}

CASE(fortified_reads) {
    make_file("read", 0);
    freopen("read", "r", stdin);
    size_t room = 1 + below(8);
    memset(buffer, '.', 20);
    SURVIVE({
        if (round_number % 3 == 0)
            NOTE_PLACE(EACH(__fgets_chk, __fgets_unlocked_chk)(buffer, room, 2 + below(8), stdin), buffer);
        if (round_number % 3 == 1)
            NOTE(EACH(__fread_chk, __fread_unlocked_chk)(buffer, room, 2, vary_below(4), stdin));
        if (round_number % 3 == 2) NOTE_PLACE(__gets_chk(buffer, room), buffer);
        note_bytes("buffer", buffer, 20);
    });
}

static void write_something(FILE *file) {
    char string[6];
    random_string(string, sizeof string, "xy\n");
    switch (below(7)) {
    case 0: NOTE(EACH(fputc, putc, _IO_putc, fputc_unlocked, putc_unlocked)(string[0], file)); break;
    case 1:
        NOTE(file == stdout ? EACH(putchar, putchar_unlocked)(string[0])
                            : __putc_unlocked_body(string[0], file));
        break;
    case 2: NOTE(EACH(fputs, fputs_unlocked)(string, file)); break;
    case 3: NOTE(EACH(fwrite, fwrite_unlocked)(string, below(3), vary_below(2) + 1, file)); break;
    case 4: NOTE(fprintf(file, "%d;", (signed char)string[0])); break;
    case 5: NOTE(file == stdout ? puts(string) : 0); break;
    case 6: NOTE(EACH(fflush, fflush_unlocked)(file)); break;
    }
}

CASE(write_files) {
    make_file("written", 0);
    const char *mode = PICK(const char *, "w", "a", "r+", "w+", "a+b", "r", "wx", "q");
    FILE *file = fopen("written", mode);
    note_bytes("mode", mode, strlen(mode));
    note_errno();
    if (!file) return;
    if (below(4) == 0) NOTE(setvbuf(file, NULL, _IONBF, 0));
    flockfile(file);
    for (int step = 0; step < 3; step++) {
        write_something(file);
        NOTE(ftell(file));
        note_file("written");
        if (below(2)) continue;
        NOTE(fseek(file, below(4), SEEK_SET));
        NOTE(fgetc(file));
        NOTE(fseek(file, 0, SEEK_CUR));
        note_flags(file);
    }
    funlockfile(file);
    NOTE(fclose(file));
    note_file("written");
    NOTE(remove("written"));
    NOTE(fopen("written", "r") == NULL);
}

/* Writes to the descriptor show how much of stdout has been flushed. */
static void mix_writes(int has_blocks) {
    for (int step = 0; step < 4; step++) {
        write_something(stdout);
        memset(buffer, 'b', 9000);
        if (has_blocks && below(3) == 0) NOTE(fwrite(buffer, 1, PICK(size_t, 2045, 4090, 9000), stdout));
        if (below(2)) NOTE(write(1, "|", 1));
    }
    if (below(3) == 0) fflush(NULL);
}

CASE(buffered_stdout) { mix_writes(1); }

CASE(line_buffered_stdout) {
    if (!round_number) setlinebuf(stdout);
    mix_writes(0);
}

CASE(unbuffered_stdout) {
    if (!round_number) setbuf(stdout, NULL);
    mix_writes(1);
}

CASE(file_blocks) {
    FILE *file = fopen("written", "w");
    if (round_number % 4 == 3) NOTE(setvbuf(file, NULL, _IOLBF, 0));
    for (int step = 0; step < 3; step++) {
        memset(buffer, 'b', 9000);
        if (round_number % 4 != 3) NOTE(fwrite(buffer, 1, PICK(size_t, 1, 2048, 4094, 4096, 8192), file));
        write_something(file);
        note_file("written");
    }
    fclose(file);
}

CASE(redirected_stdout) {
    int kept = dup(1), descriptor = open("redirected", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write_something(stdout);
    NOTE(dup2(descriptor, 1));
    write_something(stdout);
    if (below(2)) fflush(stdout);
    write_something(stdout);
    NOTE(dup2(kept, 1));
    note_file("redirected");
    close(kept);
    close(descriptor);
    fflush(stdout);
}
