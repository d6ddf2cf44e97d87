/* What a program that runs workers needs of the public API. */
#pragma once

#include "worker/process/runner.h"

/* Gives the explorer a project, through which its job's plugins act on it. */
plugin_loader plugins_load_for_worker;
