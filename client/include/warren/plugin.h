/* Plugins: callbacks that run on the workers, at full speed.
 *
 * A job names a plugin with --plugin NAME[:KEY=VALUE,...]. Each process that runs the job loads NAME.so from
 * its own folder of plugins (--plugins), and calls its warren_plugin_init once for the job. Build one with
 * `cc -shared -fPIC $(pkg-config --cflags warren)`: its calls go to the process that loads it.
 *
 * States move between workers and finds are replayed, so callbacks must depend on their state alone. Keep
 * what a path must remember in its slots. */
#pragma once

#include <warren/hook.h>

/* Borrowed for the life of the job in this process. */
struct warren_plugin;

/* The plugin defines this. An error fails the job. */
struct warren_error *warren_plugin_init(struct warren_plugin *plugin);

/* Hook it with the functions of hook.h. Handles that a plugin keeps go with the project, after each
 * warren_release. */
struct warren_project *warren_plugin_project(const struct warren_plugin *plugin);
/* The VALUE of a KEY, or NULL. A key that warren_plugin_init does not ask for fails the job. */
const char *warren_plugin_parameter(struct warren_plugin *plugin, const char *key);

/* Sets `*matches` to a truth value, or leaves it NULL for false. If that holds for only some inputs, they
 * fork off and match. It must not change the state. */
typedef struct warren_error *warren_plugin_predicate(struct warren_expr **matches, void *context,
                                                     struct warren_state *state);

struct warren_predicate_options {
    size_t size;
    warren_plugin_predicate *test;
    void *context;
    warren_release *release;
    /* Where it is asked. With none it is asked after every block and at the path's end, which is slower. */
    const uint64_t *addresses;
    size_t address_count;
};

/* Defines the WHERE `plugin:NAME`, for --find and --avoid. */
struct warren_error *warren_plugin_add_predicate(struct warren_plugin *plugin, const char *name,
                                                 const struct warren_predicate_options *options);
