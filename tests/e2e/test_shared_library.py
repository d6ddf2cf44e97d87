"""A shared library as the program."""

import ctypes

import pytest

from harness import explore

LIBRARY = """
    #include <stdlib.h>
    #include <string.h>
    static char *secret;
    int offset = 1, *pointer = &offset;
    __attribute__((constructor)) static void prepare(void) { secret = strdup("dig"); offset += 2; }
    int shifted(int byte) { return byte + *pointer; }
    int main(void) { abort(); }
    int check(const char *key) {
        for (size_t i = 0; i < strlen(secret); i++)
            if (key[i] != shifted(secret[i])) return 0;
        return 1;
    }
"""
CALL = ["--call", "check(&$key:3)", "--find", "return:(result & 0xff) == 1"]


@pytest.mark.parametrize("libc", ["summary", "real"])
@pytest.mark.parametrize("cc", ["gcc", "i686-linux-gnu-gcc", "arm-linux-gnueabihf-gcc"])
def test_a_function_is_called_after_the_initialisers(guest_from_text, cc, libc):
    library = guest_from_text(LIBRARY, "-O1 -shared -fPIC -s", cc)
    [record] = explore(library, "--libc", libc, *CALL).records
    assert record.symbols == {"key": b"glj"}
    if cc == "gcc":
        assert ctypes.CDLL(library).check(record.symbols["key"]) == 1


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_a_library_that_needs_no_other_is_relocated(guest_from_text, libc):
    source = "char wanted = 'w', *pointer = &wanted; int check(char *key) { return *key == *pointer; }"
    library = guest_from_text(source, "-O1 -shared -fPIC -nostdlib")
    [record] = explore(library, "--libc", libc, *CALL).records
    assert record.symbols["key"][:1] == b"w"


def test_a_library_for_musl_gets_its_loader(guest_from_text):
    [record] = explore(guest_from_text(LIBRARY, "-O1 -shared -fPIC", "musl-gcc"), *CALL).records
    assert record.symbols == {"key": b"glj"}


def test_thread_local_data_and_other_libraries_take_the_real_loader(guest_from_text):
    source = """
        #include <zlib.h>
        __thread unsigned wanted = 0x620062;
        int check(unsigned char *key) { return adler32(1, key, 1) == wanted; }"""
    [record] = explore(guest_from_text(source, "-O1 -shared -fPIC -lz"), *CALL).records
    assert record.symbols["key"][:1] == b"a"
