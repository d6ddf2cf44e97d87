"""Writes a random C function of two bytes, `generated`, which calls mark() for each way that it goes.

Compiled with -fwrapv, its only undefined behaviour is a division that traps.
"""

import random
import string

TYPES = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
PREAMBLE = """#include <stdint.h>
void mark(char letter);
/* No two statements are alike, so no compiler can turn a branch that marks into a conditional move. */
#define MARK(letter, number) do { __asm__ volatile("# " #number); mark(letter); } while (0)
"""


def width(kind):
    return int(kind.strip("uint_"))


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.variables = ["a", "b"]
        self.locals = []
        self.tables = {}  # name: length, a power of two
        self.arrays = {}  # the tables that may be written
        self.functions = []
        self.marks = 0
        self.branches_left = self.random.randint(7, 12)

    def choose(self, *weighted):
        """Calls one of several (weight, function)."""
        weights, functions = zip(*weighted, strict=True)
        return self.random.choices(functions, weights)[0]()

    def number(self, bits):
        edge = (1 << self.random.randrange(bits + 1)) + self.random.randint(-1, 1)
        value = self.random.choice([self.random.randrange(10), self.random.randrange(256), edge, -edge])
        return self.random.choice([value, value, self.random.getrandbits(bits)]) % (1 << bits)

    def constant(self):
        kind = self.random.choice(TYPES)
        return f"({kind}){self.number(width(kind)):#x}u"

    def element(self, tables, depth):
        name = self.random.choice(list(tables))
        return f"{name}[{self.expression(depth)} & {tables[name] - 1}]"

    def expression(self, depth):
        if depth <= 0:
            return self.random.choice(self.variables)
        pick, kind = self.random.choice, self.random.choice(TYPES)
        left = self.expression(depth - 1)
        right = self.constant() if self.random.random() < 0.4 else self.expression(depth - 1)
        bits = width(kind)
        unsigned = f"(uint{bits}_t){left}"
        count = pick([f"({right} & {bits - 1})", str(self.random.randrange(bits))])
        wide = "ll" if bits == 64 else ""
        text = self.choose(
            (10, lambda: f"{left} {pick('+-^&|+-')} {right}"),
            (3, lambda: f"({kind}){left} * {right}"),
            (2, lambda: f"({kind}){left} {pick('/%')} ({kind}){self.number(bits - 1) or 7}"),
            (1, lambda: f"({kind}){left} {pick('/%')} ({kind})(({right} & 0x7f) | 1)"),
            (0.3, lambda: f"({kind}){left} {pick('/%')} ({kind})({self.expression(0)} + {self.constant()})"),
            (4, lambda: f"({kind}){left} {pick(['<<', '>>'])} {count}"),
            (1, lambda: f"({kind})({unsigned} << {count} | {unsigned} >> (-{count} & {bits - 1}))"),
            (3, lambda: f"({kind}){pick(['', '', '-', '~', '!'])}{left}"),
            (2, lambda: f"({kind}){left} {pick(COMPARISONS)} ({kind}){right}"),
            (1, lambda: f"{self.condition(depth - 1)} ? {left} : {right}"),
            (1, lambda: f"({kind}){left} {pick('<>')} ({kind}){right} ? {left} : {right}"),
            (0.5, lambda: f"__builtin_{pick(['clz', 'ctz'])}{wide}({left} | {1 << bits - 1}u)"),
            (0.5, lambda: f"__builtin_{pick(['popcount', 'parity'])}{wide}({left})"),
            (0.5, lambda: f"__builtin_bswap{max(bits, 16)}({left})"),
            (
                0.5,
                lambda: f"__builtin_{pick(['add', 'sub', 'mul'])}_overflow({left}, {right}, &({kind}){{0}})",
            ),
            (3, lambda: self.element(self.tables, depth - 1) if self.tables else left),
            (1, lambda: f"{pick(self.functions)}({left}, {right})" if self.functions else left),
        )
        return f"({text})"

    def condition(self, depth):
        kind, left = self.random.choice(TYPES), self.expression(depth)
        return self.choose(
            (
                3,
                lambda: (
                    f"(({kind}){left} {self.random.choice(COMPARISONS)} ({kind}){self.expression(depth)})"
                ),
            ),
            (2, lambda: f"((uint8_t){left} {self.random.choice(COMPARISONS)} {self.random.randrange(256)})"),
            (2, lambda: f"({left} & {1 << self.random.randrange(8)})"),
            (1, lambda: f"(({kind}){left} < {self.constant()})"),
        )

    def mark(self):
        self.marks += 1
        letters = string.ascii_uppercase + string.digits
        return f"MARK('{letters[self.marks % len(letters)]}', {self.marks});"

    def assignment(self):
        target = (
            self.element(self.arrays, 1) if self.random.random() < 0.3 else self.random.choice(self.locals)
        )
        return f"{target} {self.random.choice(['=', '+=', '^=', '-='])} {self.expression(2)};"

    def block(self, depth):
        return "{\n" + "\n".join([self.mark(), *self.statements(self.random.randint(0, 2), depth)]) + "\n}"

    def branch(self, depth):
        condition = self.condition(self.random.randint(0, 2))
        if self.random.random() < 0.25:
            condition = f"({condition} {self.random.choice(['&&', '||'])} {self.condition(1)})"
        return f"if {condition} {self.block(depth)}" + self.random.choice(["", f" else {self.block(depth)}"])

    def switch(self, depth):
        ends = ["break;"] * 4 + [""]
        cases = [f"case {i}: {self.block(depth * (i == 0))} {self.random.choice(ends)}" for i in range(6)]
        return f"switch ({self.expression(1)} & 7) {{\n" + "\n".join(cases) + "\n}"

    def loop(self, depth):
        bound = f"{self.expression(1)} & 3"
        return f"for (int n{depth} = {bound}; n{depth} > 0; n{depth}--) {self.block(depth)}"

    def sweep(self):
        """A loop over a whole array, of the kind that compilers unroll or vectorise."""
        name = self.random.choice(list(self.arrays))
        variable, operator = self.random.choice(self.locals), self.random.choice("+^-")
        body = self.random.choice([f"{name}[i] {operator}= {variable}", f"{variable} {operator}= {name}[i]"])
        return f"for (int i = 0; i < {self.arrays[name]}; i++) {body};"

    def statement(self, depth):
        if depth <= 0 or self.branches_left <= 0 or self.random.random() < 0.4:
            return self.choose((5, self.assignment), (1, self.sweep))
        self.branches_left -= 1
        return self.random.choice([self.branch] * 4 + [self.switch, self.loop])(depth - 1)

    def statements(self, count, depth):
        return [self.statement(depth) for _ in range(count)]

    def table(self, name, lengths):
        kind, length = self.random.choice(TYPES), self.random.choice(lengths)
        self.tables[name] = length
        values = ", ".join(f"{self.number(width(kind)):#x}u" for _ in range(length))
        return f"{kind} {name}[{length}] = {{{values}}};"

    def function(self, name):
        result, first, second = (self.random.choice(TYPES) for _ in range(3))
        body = self.expression(2)
        self.functions.append(name)
        return f"__attribute__((noinline)) {result} {name}({first} a, {second} b) {{ return {body}; }}"

    def program(self):
        lines = [PREAMBLE, *(f"static const {self.table(f'table{i}', [4, 16, 256])}" for i in range(2))]
        lines += [self.function(f"function{i}") for i in range(2)]
        lines.append("uint64_t generated(uint8_t a, uint8_t b) {")
        for name in ("array0", "array1"):
            lines.append(self.table(name, [4, 8, 16]))
            self.arrays[name] = self.tables[name]
        for name in ("x", "y", "z"):
            lines.append(
                f"{self.random.choice(TYPES)} {name} = {self.expression(self.random.randint(1, 2))};"
            )
            self.variables.append(name)
            self.locals.append(name)
        while self.branches_left > 0:
            lines.append(self.statement(2))
        lines.append(
            f"return (uint64_t)x * 3 + y + ((uint64_t)z << 7) + {self.element(self.arrays, 1)};\n}}\n"
        )
        return "\n".join(lines)


def random_program(seed):
    return Generator(seed).program()
