"""Instructions that act beyond the registers. tests/unit/vex compares the rest with the processor."""

import pytest

from harness import explore, replay, solve

HEADERS = "".join(f"#include <{name}.h>\n" for name in ["cpuid", "signal", "stdio", "unistd"])
X87 = "x87 at double precision"


@pytest.fixture(params=["gcc", "i686-linux-gnu-gcc"])
def program(request, guest_from_text):
    """program(BODY) builds a static `main`, for each processor."""
    return lambda body, flags="": guest_from_text(
        f'{HEADERS}void caught(int s) {{ puts("caught"); }} int main(void) {{ {body} }}',
        f"-O1 -w -static {flags}",
        request.param,
    )


def only_path(program):
    """The record of a run without symbols, checked on the real program."""
    (record,) = explore(program, "--libc", "real").records
    assert record.stdout == replay(program, record).stdout != b""
    return record


def test_a_handler_returns_to_after_a_trap(program):
    assert (
        only_path(program('signal(SIGTRAP, caught); asm("int3"); puts("after");')).stdout
        == b"caught\nafter\n"
    )


def test_a_system_call_leaves_the_flags_in_r11(guest_from_text):
    body = """long flags, number = 24;
              asm volatile("cmp $25, %%eax; syscall; mov %%r11, %0"
                           : "=r"(flags), "+a"(number) :: "rcx", "r11");
              printf("%lx", flags);"""
    only_path(guest_from_text(f"{HEADERS}int main(void) {{ {body} }}", "-O1 -static"))


@pytest.mark.parametrize(("calculation", "assumes"), [("x * 4 + 0.5L", False), ("x / 7", True)])
def test_the_x87_is_an_assumption_only_where_it_rounds(program, calculation, assumes):
    record = only_path(program(f'volatile long double x = 3; printf("%d", (int)({calculation}));'))
    assert (X87 in record.assumes) == assumes


def test_the_clock_is_an_assumption_only_outside_the_loader(guest_from_text):
    timed = "long then = __builtin_ia32_rdtsc(); putchar('0' + (__builtin_ia32_rdtsc() > then));"
    for body, assumes in [("putchar('0');", False), (timed, True)]:
        record = only_path(guest_from_text(f"{HEADERS}int main(void) {{ {body} }}"))
        assert any("time-stamp" in assumption for assumption in record.assumes) == assumes


def test_cpuid_is_the_same_everywhere(program):
    body = 'unsigned a, b, c, d; __cpuid(1, a, b, c, d); printf("%x %x", c, d & bit_SSE2);'
    record = explore(program(body), "--libc", "real").records[0]
    assert record.stdout == b"0 4000000"
    assert ["cpuid" in text for text in record.assumes] == [True]


def test_an_unknown_instruction_is_an_error_that_names_it(program):
    result = explore(program('asm("rdrand %eax");'), "--libc", "real")
    assert not result.complete
    assert any("unsupported instruction" in reason and "rdrand" in reason for reason in result.reasons)


def test_vector_code_is_solved(program):
    body = """unsigned char in[32];
              if (read(0, in, 32) != 32) return 1;
              __m256i v = _mm256_loadu_si256((void *)in);
              __m256i key = _mm256_set_epi32(1, 20, 300, 4000, 5, 6, 7, 8);
              v = _mm256_add_epi16(_mm256_shuffle_epi32(v, 0x1b), _mm256_slli_epi32(key, 9));
              v = _mm256_cmpeq_epi8(v, _mm256_set1_epi8('w'));
              if (_mm_popcnt_u32(_mm256_movemask_epi8(v)) == 32) puts("granted");"""
    solve(program(body, "-mavx2 -mpopcnt -include immintrin.h"), "granted", "--stdin", "sym:32")
