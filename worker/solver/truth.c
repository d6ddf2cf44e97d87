#include "worker/solver/truth.h"

enum { ENTRY_BITS = 11 };

struct truth_entry {
    struct atom atom;
    struct byteset table;
};

void truth_forget(struct truth_tables *tables) {
    g_clear_pointer(&tables->entries, g_free);
    tables->tabulated = NULL;
}

void truth_release(struct truth_tables *tables) {
    truth_forget(tables);
    tape_release(&tables->tape);
}

const uint64_t *truth_values(struct truth_tables *tables, const struct expr *term) {
    if (tables->tabulated == term) return tables->values;
    tables->tabulated = term;
    struct tape *tape = &tables->tape;
    tape_clear(tape);
    uint32_t root = tape_add(tape, term), variable = 0;
    while (tape->nodes.items[variable].term->operation != OP_VARIABLE) variable++;
    tape_spread(tape, &variable, 1);
    for (unsigned first = 0; first < BYTESET_END; first += TAPE_LANES) {
        uint64_t *lanes = tape_lanes(tape, variable);
        for (unsigned i = 0; i < TAPE_LANES; i++) lanes[i] = first + i;
        tape_run_lanes(tape);
        memcpy(&tables->values[first], tape_lanes(tape, root), sizeof(struct tape_lanes));
    }
    return tables->values;
}

static struct byteset tabulate(struct truth_tables *tables, struct atom atom) {
    const uint64_t *values = truth_values(tables, atom.subject);
    struct byteset table;
    for (unsigned word = 0; word < BYTESET_WORDS; word++) {
        uint64_t bits = 0;
        for (unsigned i = 64; i--;) bits = 2 * bits + atom_accepts(atom, values[64 * word + i]);
        table.words[word] = bits;
    }
    return table;
}

struct byteset truth_table(struct truth_tables *tables, struct atom atom) {
    enum atom_truth truth = atom_reduce(&atom);
    if (truth != ATOM_OPEN) return truth == ATOM_TRUE ? BYTESET_ALL : (struct byteset){0};
    if (atom.subject->operation == OP_VARIABLE) return byteset_of_range(atom.range);
    /* An atom and its negation share an entry. */
    bool negated = atom_accepts(atom, 0);
    if (negated) atom = atom_negated(atom);
    if (!tables->entries) tables->entries = g_new0(struct truth_entry, 1 << ENTRY_BITS);
    struct truth_entry *entry = &tables->entries[atom_hash(atom) >> (64 - ENTRY_BITS)];
    if (!atom_same(entry->atom, atom)) *entry = (struct truth_entry){atom, tabulate(tables, atom)};
    return negated ? byteset_not(entry->table) : entry->table;
}
