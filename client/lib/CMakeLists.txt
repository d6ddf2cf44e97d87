warren_module(client . warren_coordinator warren_process)
