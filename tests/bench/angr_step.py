"""angr_step.py PROGRAM: times angr's lockstep rounds as manager_bench times ours."""

import logging
import sys
import time

import angr

WARM_ROUNDS = 100
STEPS = 3000


def main() -> None:
    logging.disable(logging.WARNING)
    project = angr.Project(sys.argv[1], auto_load_libs=False)
    for count in (1, 1000):
        manager = project.factory.simulation_manager().run(n=WARM_ROUNDS)
        manager.populate("active", [manager.active[0].copy() for _ in range(count - 1)])
        start = time.process_time()
        for _ in range(STEPS // count):
            manager.step()
        assert len(manager.active) == count
        print(f"step with {count}: {(time.process_time() - start) * 1e6 / STEPS:.0f} us for each state")


if __name__ == "__main__":
    main()
