/* Samples in Prometheus's text format. Anyone may read it, so no text in it comes from a user or a guest. */
#pragma once

#include "client/cli/http/samples.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Owned. There must have been a sample. */
GBytes *metrics_format(const struct samples *samples);
