warren_module(store store warren_common PkgConfig::LMDB)
warren_module(coordinator . warren_store warren_transport)
