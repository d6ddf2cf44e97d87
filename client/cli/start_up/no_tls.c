/* Stand-ins for the two calls that libmicrohttpd makes to GnuTLS in every process. */
int gnutls_global_init(void);
void gnutls_global_deinit(void);

int gnutls_global_init(void) { return 0; }

void gnutls_global_deinit(void) {}
