/* Stand-ins for the two calls that ZeroMQ makes to OpenPGM for every context. Only a pgm:// endpoint needs
 * the real ones, and endpoint_check admits none. */
#include <stdbool.h>

bool __wrap_pgm_init(void **error);
bool __wrap_pgm_shutdown(void);

bool __wrap_pgm_init(void **error) {
    (void)error;
    return true;
}

bool __wrap_pgm_shutdown(void) { return true; }
