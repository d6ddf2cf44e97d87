/* What the tests of the manager share. Their guest is tests/targets/managed.c. */
#pragma once

#include "tests/unit/library/fixture.h"

#define MANAGING_TEST(name) cmocka_unit_test_setup_teardown(name, open_managing, close_managing)
#define STATES(...) ((struct warren_state *[]){__VA_ARGS__})
#define AT(name) .addresses = (uint64_t[]){symbol(name)}, .address_count = 1

int open_managing(void **unused);
int close_managing(void **unused);
/* Ends all managers, and opens the guest with that argument. */
void open_in_mode(const char *mode);

/* All results are kept until the test ends, or until `forget`. Options may be NULL. */
struct warren_manager *manager_with(const struct warren_manager_options *options);
struct warren_manager *copy_of(struct warren_manager *manager, bool deep);
struct warren_manager *attached_to(uint64_t job);
void forget(struct warren_manager *manager);
void use(struct warren_manager *manager, const struct warren_technique_options *options);

size_t size_of(struct warren_manager *manager, const char *stash);
struct warren_state *state_in(struct warren_manager *manager, const char *stash, size_t index);
const struct warren_result *result_of(struct warren_manager *manager);
bool mentions(const char *const *lines, const char *text);
/* The stashes that are not empty, in the order of their names: "active 2, found 1". */
const char *census(struct warren_manager *manager);

/* An entry state that is known by a number. */
struct warren_state *tagged(uint32_t tag);
uint32_t tag_of(const struct warren_state *state);
/* A manager whose active states have the tags from 1 to `count`. */
struct warren_manager *numbered(size_t count);
/* Such as "1 2 3". */
const char *tags(struct warren_manager *manager, const char *stash);

/* A coordinator on a socket in the test's folder. One that is running is killed first; its store stays. */
const char *start_coordinator(void);
void start_workers(void);
/* Runs `warren` with these words and --connect, and returns what it printed. */
const char *command(const char *const *words);
