/* The modelled Linux kernel, as the engine sees it. All of its state is in private memory. */
#pragma once

#include "proto/successors.pb-c.h"
#include "worker/loader/program.h"

/* Whether Linux could start the job's program with its arguments, variables and files. */
bool process_check(const Pb__JobSpec *spec, GError **error);

/* As execve, on an empty state: declares the job's inputs, maps the executable (and its loader, unless the
 * job's libc is summaries), builds the stack, and sets the stack pointer and the address. Variables are
 * numbered by the job's specification alone. Symbolic bytes are placed, never computed with, where possible.
 * The stack pointer is left at the start of a page, so that all the stack below is unwritten. */
void process_start(struct machine *machine);
/* The same with a copy of the job's specification in which some inputs are replaced by known bytes. The
 * variables of those that it replaces are still declared. */
void process_start_with(struct machine *machine, const Pb__JobSpec *spec);

/* Runs the system call that the registers ask for. machine->address is already that of the next instruction.
 */
void process_system_call(struct machine *machine);

/* Enters the guest's handler for a fault at machine->address. False if the signal kills it instead.
 * `accessed` is the address that SIGSEGV is about. */
bool process_handle_fault(struct machine *machine, int signal, struct value accessed);

/* Brings CHANNEL_BUFFERED up to date with the stdout buffer of the real C library, if there is one. It may be
 * called between any two steps. Cheap, and never forks. */
void process_mirror_output(struct machine *machine);

/* For a replay, whose inputs are concrete: puts junk after the end of each argument and variable that is
 * shorter than it could be, where a real process has the next string. */
void process_scramble_padding(struct machine *machine);

/* Whether the stack has this address when it is in its usual place. */
bool process_is_on_stack(const struct arch *arch, uint64_t address);

/* Whether the model's bytes spell the stack's canary, which a real run draws afresh. */
bool process_spells_canary(const struct path *path, const struct arch *arch);

/* Fills in the outcome's inputs from the path's model, allocating in `arena`. */
void process_report_inputs(Pb__Outcome *outcome, const Pb__JobSpec *spec, const struct path *path,
                           struct arena *arena);
