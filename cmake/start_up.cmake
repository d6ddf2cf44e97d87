# A small job is two starts of the program, and loading two dozen shared libraries would be most of its time.
# warren_link_archives(PROGRAM) takes them from Debian's static archives instead.
function(warren_link_archives program)
  set(archives "")
  foreach(name zmq norm protokit pgm sodium bsd md glib-2.0 pcre2-8 lmdb jansson elf z xxhash protobuf-c)
    find_library(ARCHIVE_${name} lib${name}.a REQUIRED)
    list(APPEND archives ${ARCHIVE_${name}})
  endforeach()
  get_property(modules GLOBAL PROPERTY WARREN_MODULES)
  # The shared libraries that the modules name come later on the line, by when nothing needs them.
  target_link_libraries(${program} PRIVATE -Wl,--start-group ${modules} warren_proto ${CADICAL} ${archives}
                                           -l:libstdc++.a -Wl,--end-group)
  target_link_options(${program} PRIVATE -no-pie -static-libgcc LINKER:--as-needed LINKER:--gc-sections)

  # Kerberos has no archive. ZeroMQ calls it only for a socket that is set to the GSSAPI mechanism.
  foreach(symbol GSS_C_NT_HOSTBASED_SERVICE GSS_C_NT_USER_NAME gss_accept_sec_context gss_acquire_cred
                 gss_delete_sec_context gss_display_name gss_import_name gss_init_sec_context gss_release_buffer
                 gss_release_cred gss_release_name gss_unwrap gss_wrap)
    target_link_options(${program} PRIVATE LINKER:--defsym=${symbol}=0)
  endforeach()
endfunction()
