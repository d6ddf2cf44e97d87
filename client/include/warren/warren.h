/* libwarren: projects, states, expressions, engines, the simulation manager and plugins, under angr's names.
 *
 * - A call that can fail returns an error, or NULL on success. Its outputs come first among its parameters,
 *   and are written only on success. Misuse is such an error: the library never exits or prints.
 * - Handles are reference-counted, and `_ref` and `_unref` accept NULL. An output is owned by the caller; a
 *   returned pointer is borrowed. Parameters are borrowed unless they are said to be consumed.
 * - A function that returns no error gives NULL or zero for a NULL handle.
 * - A struct of options starts with its own size. Its zero values are the defaults, and so is NULL.
 * - A project, with all that is made from it, belongs to one thread. */
#pragma once

#include <warren/cfg.h>
#include <warren/engine.h>
#include <warren/error.h>
#include <warren/expr.h>
#include <warren/hook.h>
#include <warren/inspect.h>
#include <warren/manager.h>
#include <warren/plugin.h>
#include <warren/project.h>
#include <warren/state.h>
#include <warren/stock.h>
#include <warren/technique.h>
