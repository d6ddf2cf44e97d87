warren_module(common . warren_proto PkgConfig::GLIB PkgConfig::XXHASH)
