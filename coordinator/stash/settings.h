/* The bounds on a JobSettings, which clients also check before they send one. */
#pragma once

enum { PRIORITY_LIMIT = 10, JOB_NAME_LIMIT = 1024 };
