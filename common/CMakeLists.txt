warren_module(common . warren_proto PkgConfig::GLIB PkgConfig::XXHASH)
warren_module(transport transport warren_common PkgConfig::ZMQ PkgConfig::SODIUM)
