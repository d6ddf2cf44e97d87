warren_module(store store warren_common PkgConfig::LMDB)
warren_module(stash stash warren_store)
warren_module(schedule schedule warren_stash m)
warren_module(coordinator . warren_schedule warren_transport)
