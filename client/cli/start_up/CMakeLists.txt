# A small job is two starts of the program, and loading two dozen shared libraries would be most of its time.
# So it takes them from Debian's static archives where there are any.
set(archives "")
foreach(name zmq norm protokit pgm sodium bsd md glib-2.0 pcre2-8 lmdb jansson dw elf z xxhash protobuf-c microhttpd)
  find_library(ARCHIVE_${name} lib${name}.a REQUIRED)
  list(APPEND archives ${ARCHIVE_${name}})
endforeach()

# Z3 has none, and is loaded when it is first called.
add_custom_command(
  OUTPUT z3_functions.h
  COMMAND ${CMAKE_NM} --undefined-only $<TARGET_FILE:warren_solver> | sed -n "s/.* \\(Z3_.*\\)/DEFER(\\1)/p" | sort -u
          > z3_functions.h
  DEPENDS warren_solver
  VERBATIM)
add_library(deferred_z3 STATIC deferred_z3.c z3_functions.h)
file(REAL_PATH ${Z3_LINK_LIBRARIES} z3_library)
target_compile_definitions(deferred_z3 PRIVATE Z3_LIBRARY="${z3_library}")
target_include_directories(deferred_z3 PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Nor has Kerberos, which ZeroMQ calls only for a socket that is set to the GSSAPI mechanism.
foreach(symbol GSS_C_NT_HOSTBASED_SERVICE GSS_C_NT_USER_NAME gss_accept_sec_context gss_acquire_cred
               gss_delete_sec_context gss_display_name gss_import_name gss_init_sec_context gss_release_buffer
               gss_release_cred gss_release_name gss_unwrap gss_wrap)
  target_link_options(warren PRIVATE LINKER:--defsym=${symbol}=0)
endforeach()

# libmicrohttpd sets up GnuTLS before main, and otherwise calls it only for a daemon that has MHD_USE_TLS.
target_sources(warren PRIVATE no_tls.c)
execute_process(COMMAND ${CMAKE_NM} --undefined-only ${ARCHIVE_microhttpd} OUTPUT_VARIABLE symbols ERROR_QUIET)
string(REGEX MATCHALL "gnutls_[a-z0-9_]+" symbols "${symbols}")
list(FILTER symbols EXCLUDE REGEX "^gnutls_global_(de)?init$")
foreach(symbol ${symbols})
  target_link_options(warren PRIVATE LINKER:--defsym=${symbol}=0)
endforeach()

# Each ZeroMQ context would start its multicast library, which searches the name service.
target_sources(warren PRIVATE no_multicast.c)
target_link_options(warren PRIVATE LINKER:--wrap=pgm_init,--wrap=pgm_shutdown)

# The shared libraries that the modules name come later on the line, by when nothing needs them.
get_property(modules GLOBAL PROPERTY WARREN_MODULES)
target_link_libraries(warren PRIVATE -Wl,--start-group ${modules} warren_proto deferred_z3 ${CADICAL} ${archives}
                                     -l:libstdc++.a -Wl,--end-group)
target_link_options(warren PRIVATE -no-pie -static-libgcc LINKER:--as-needed LINKER:--gc-sections)
