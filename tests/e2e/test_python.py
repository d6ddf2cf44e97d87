"""The Python package, as `cmake --install` lays it out for a wheel."""

import ctypes
import importlib
import math
import operator
import os
import random
import re
import signal
import subprocess
import sys
import traceback

import pytest

from cluster import Cluster
from harness import PATIENCE, ROOT, SEED, WARREN


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = ["cmake", "--install", WARREN.parent, "--component", "python", "--prefix", folder]
    subprocess.run(command, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def warren(site):
    sys.path.insert(0, str(site))
    return importlib.import_module("warren")


@pytest.fixture
def project(warren, guest):
    return warren.Project(guest("door.c", "-O0"))


def output_for(program, given):
    return subprocess.run([program], input=given, capture_output=True).stdout


def address(project, name):
    return project.loader.find_symbol(name).rebased_addr


def run_script(site, folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, timeout=PATIENCE)


@pytest.mark.parametrize("page", ["python.md", "coming-from-angr.md"])
def test_the_examples_run(site, guest, tmp_path, page):
    (tmp_path / "door").symlink_to(guest("door.c", "-O0"))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    assert examples
    with Cluster(tmp_path) as cluster:
        cluster.coordinator()
        cluster.worker()
        run_script(site, tmp_path, "-c", "\n".join(examples).replace("tcp://head:7433", cluster.endpoint))


def test_the_package_carries_what_it_needs(site, guest, tmp_path):
    (tmp_path / "target").symlink_to(guest("door.c", "-O0"))
    run_script(site, tmp_path, ROOT / "tests" / "python" / "installed.py")


@pytest.mark.parametrize(("is_data", "libc"), [(True, "summary"), (False, "summary"), (True, "real")])
def test_the_default_stdin_is_dumped_as_far_as_it_matters(warren, guest_from_text, is_data, libc):
    program = guest_from_text(r"""
        #include <stdio.h>
        #include <string.h>
        int main(void) {
            char word[9];
            if (scanf("%8s", word) == 1 && !strcmp(word, "abc") && !feof(stdin)) puts("granted");
        }""")
    simgr = warren.Project(program, libc=libc).factory.simgr()
    simgr.explore(
        find=warren.output("granted") if is_data else lambda state: b"granted" in state.posix.dumps(1)
    )
    given = simgr.one_found.posix.dumps(0)
    assert len(given) == (4 if libc == "summary" else 1024) and output_for(program, given) == b"granted\n"


def test_operators_agree_with_integers(warren, project):
    claripy, generator = warren.claripy, random.Random(SEED)
    for width in (8, 13, 64, 100, 256):
        mask = (1 << width) - 1
        a, b, count = (
            generator.getrandbits(width),
            generator.getrandbits(width) | 1,
            generator.randrange(width),
        )
        signed = a - (a >> width - 1 << width)
        x, y = claripy.BVS("x", width), claripy.BVS("x", width)
        solver = project.factory.entry_state().solver
        solver.add(x == a, y == b)
        for name in "add sub mul floordiv mod and_ or_ xor lt le gt ge eq ne".split():  # noqa: SIM905
            function = getattr(operator, name)
            for left, right in ((x, y), (x, b), (a, y), (claripy.BVV(a, width), b)):
                assert solver.eval(function(left, right)) == function(a, b) & mask, name
        pairs = [
            (x >> count, signed >> count),
            (claripy.LShR(x, count), a >> count),
            (x << count, a << count),
        ]
        pairs += [(-x, -a), (~x, ~a), (x[-1:-4], a >> width - 4), (claripy.SLT(x, 0), signed < 0)]
        assert [solver.eval(made) for made, _ in pairs] == [wanted & mask for _, wanted in pairs]
        assert solver.min(x, signed=True) == signed
    single = claripy.FPV(0.1, claripy.FSORT_FLOAT)
    assert (1 - single).concrete_value == ctypes.c_float(1 - ctypes.c_float(0.1).value).value


def test_expressions_serve_several_projects_and_survive_collection(warren, project):
    claripy = warren.claripy
    x = claripy.BVS("x", 16)
    kept = x * 3 + 1
    claripy._bare.allowance = 50
    for number in range(100):
        assert (x + number).symbolic
    for each in (project, warren.Project(project.filename), project):
        assert each.factory.entry_state().solver.eval_upto(x, 2, extra_constraints=[kept == 22]) == [7]
    with pytest.raises(warren.SimValueError):
        bool(x == 1)
    with pytest.raises(warren.errors.MisuseError, match="another project"):
        warren.Project(project.filename).factory.entry_state().solver.eval(
            project.factory.entry_state().posix.stdin.load(0, 1)
        )


def test_states_have_their_parts(warren, project):
    state = project.factory.blank_state(
        addr=address(project, "main"), fs={"key": warren.SimFile(content=b"k")}
    )
    state.regs.rax = -2
    state.mem[state.regs.rsp].short.array(2)[1] = -3
    state.mem[0x5000].string = b"text"
    state.globals.update({"count": -1, "name": "é", 3: [state.regs.rbx]})
    copy = state.copy()
    copy.globals["count"] += 1
    assert state.regs.ah.concrete_value == 0xFF and state.stack_pop()[31:16].concrete_value == 0xFFFD
    assert state.mem[0x5000].string.concrete == b"text" and state.posix.dump_file_by_path("key") == b"k"
    assert (state.globals["count"], copy.globals["count"], copy.globals["name"]) == (-1, 0, "é")
    assert set(copy.globals) == {"count", "name", 3} and copy.globals[3] is state.globals[3]
    assert project.factory.callable(address(project, "twice"))(21).concrete_value == 42


def test_programs_load_where_angr_has_them(warren, guest):
    program = guest("door.c", "-O0 -pie -fPIE")
    assert warren.Project(program).loader.main_object.mapped_base == 0x400000
    moved = warren.Project(program, main_opts={"base_addr": 0x100000})
    simgr = moved.factory.simgr(workers=1).explore(find=moved.kb.functions["welcome"].ret_sites[0].addr)
    assert simgr.one_found.addr >> 20 == 1 and simgr.result.assumes == []
    assert output_for(program, simgr.one_found.posix.dumps(0)) == b"granted\n"
    with pytest.raises(warren.errors.InputError, match="load address"):
        warren.Project(program, main_opts={"base_addr": 0x100001})


@pytest.mark.parametrize("workers", [None, 1])
def test_call_states_invent_unmapped_memory_and_say_so(warren, guest_from_text, workers):
    program = guest_from_text(
        "void hit(void) {} void probe(long *p) { long a = p[0], b = p[1000]; if (a == 5 && b == 6) hit(); }"
        "int main(void) {}",
        "-O0",
    )
    project = warren.Project(program)
    call = (address(project, "probe"), 0x70000)
    found = (
        project.factory.simgr(project.factory.call_state(*call), workers=workers)
        .explore(find="hit")
        .one_found
    )
    assert found.mem[0x70000].long.concrete == 5 and any("not mapped" in each for each in found.assumes)
    strict = project.factory.call_state(*call, add_options={warren.options.STRICT_PAGE_ACCESS})
    assert project.factory.simgr(strict).run().one_crashed.signal == signal.SIGSEGV


def test_procedures_fork_and_call(warren, project):
    class Checksum(warren.SimProcedure):
        local_vars = ("length",)

        def run(self, text):
            self.fork(self.state.mem[text].byte.resolved != ord("x")).exit(9)
            self.length = self.inline_call(warren.SIM_PROCEDURES["libc"]["strlen"], text - 4).ret_expr
            self.call(address(project, "twice"), [1997], "finish")

        def finish(self, text):
            return self.result + self.length

    project.hook_symbol("checksum", Checksum())
    simgr = project.factory.simgr().explore(find="welcome", num_find=math.inf)
    assert re.fullmatch(rb"openx[^\0]\0.", simgr.one_found.posix.dumps(0), re.S)
    assert 9 in simgr.mp_deadended.exit_code.concrete_value.mp_items


def test_a_function_runs_without_the_program_s_loader(warren, guest_from_text):
    program = guest_from_text(
        "int fork(void); __attribute__((constructor)) void early(void) { fork(); } int getgrent(void);"
        "int next(int a) { return a + 1; } int main(void) { return getgrent(); }",
        "-O0 -Wl,--dynamic-linker=/nowhere/loader",
    )
    with pytest.raises(warren.errors.InputError, match="loader"):
        warren.Project(program)
    project = warren.Project(program, auto_load_libs=False)
    function = project.factory.callable(address(project, "next"))
    assert function(1).concrete_value == 2 and any(
        "initialisers" in each for each in function.result_state.assumes
    )


def test_a_static_program_takes_angr_s_usual_hooks(warren, guest):
    project = warren.Project(guest("door.c", "-O0 -static"), stdin="sym:8")
    for name in ("__libc_start_main", "puts"):
        project.hook_symbol(name, warren.SIM_PROCEDURES["libc"][name]())
    given = project.factory.simgr().explore(find=warren.output("granted")).one_found.posix.dumps(0)
    assert output_for(project.filename, given) == b"granted\n"


@pytest.mark.parametrize("where", ["find", "hook", "breakpoint", "technique", "layer"])
def test_an_exception_comes_back_with_its_traceback(warren, project, where):
    def faulty(*arguments, **keywords):
        raise LookupError("mine")

    state = project.factory.entry_state()
    simgr = project.factory.simgr(state)
    if where == "hook":
        project.hook("checksum", faulty)
    elif where == "breakpoint":
        state.inspect.b("mem_write", action=faulty)
    elif where == "technique":
        simgr.use_technique(warren.exploration_techniques.TechniqueBuilder(step_state=faulty))
    elif where == "layer":
        engine = type("Engine", (warren.engines.UberEngine,), {"process_successors": faulty})
        project.factory.default_engine = engine(project)
    with pytest.raises(LookupError, match="mine") as caught:
        simgr.explore(find=faulty if where == "find" else "welcome")
    assert traceback.extract_tb(caught.tb)[-1].name == "faulty" and simgr.active


def test_resilience_makes_a_record_of_an_exception(warren, project):
    project.hook("checksum", lambda state: 1 // 0)
    (record,) = project.factory.simgr(resilience=True).run().errored
    assert record.state.addr == address(project, "checksum") and "<lambda>" in record.traceback
    with pytest.raises(warren.errors.CallbackError, match="ZeroDivisionError"):
        record.reraise()


@pytest.mark.parametrize("keywords", [{}, {"until": lambda simgr: False}])
def test_ctrl_c_ends_a_search(warren, guest_from_text, keywords):
    program = guest_from_text("int main(void) { for (volatile long i = 0;; i++); }")
    simgr = warren.Project(program).factory.simgr()
    old = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        simgr.run(**keywords)
    signal.signal(signal.SIGALRM, old)
    assert len(simgr.step().active) == 1 and not simgr.result.complete


def test_seeds_stand_for_the_named_input(warren, guest, tmp_path):
    program, seed = guest("door.c", "-O0"), tmp_path / "seed"
    seed.write_bytes(b"opendddd")
    inputs = {"stdin": "sym:8", "env": "NAME=sym:8"}
    project = warren.Project(program, seeds=seed, seed_for="stdin", **inputs)
    assert project.factory.simgr().explore(find="welcome").one_found.posix.dumps(0) == b"opendddd"
    with pytest.raises(warren.errors.InputError, match="seed-for"):
        warren.Project(program, seeds=[seed], **inputs)
    with pytest.raises(warren.errors.MisuseError, match="not bytes"):
        warren.Project(program, seeds=[b"opendddd"])


def test_z3_agrees_with_a_state_s_script(warren, project):
    script = project.factory.simgr().explore(find="welcome").one_found.solver.smtlib()
    script += "(assert (distinct stdin_0 #x6f)) (check-sat)"
    answers = subprocess.run(["z3", "-in"], input=script, capture_output=True, text=True).stdout.split()
    assert (answers[0], answers[-1]) == ("sat", "unsat")


def test_a_closed_manager_says_so(warren, project):
    with project.factory.simgr() as simgr:
        errored = simgr.errored
    simgr.close()
    for use in (simgr.run, lambda: simgr.active, lambda: len(errored)):
        with pytest.raises(warren.errors.MisuseError, match="closed"):
            use()


def test_a_forked_child_leaves_its_parent_s_manager_alone(site, guest, tmp_path):
    script = """if True:
        import os, signal, sys, warren
        simgr = warren.Project(sys.argv[1]).factory.simgr(workers=2).explore(find="welcome")
        if not os.fork():
            signal.alarm(20)
            sys.exit()
        assert os.wait()[1] == 0
        assert simgr.run().one_found.posix.dumps(0).startswith(b"open")"""
    run_script(site, tmp_path, "-c", script, guest("door.c", "-O0"))


def test_stashes_are_lazy_sequences(warren, project):
    state = project.factory.entry_state()
    simgr = project.factory.simgr([state] * 1000)
    simgr.populate("many", [state] * 100_000)
    assert len(simgr.move("many", "active").active) == 101_000
    assert (
        simgr.active[-1] == state
        and simgr.active[5:7] == [state, state]
        and "100990 more" in repr(simgr.active)
    )
    simgr.active = [state]
    simgr.run().stashes["copy"] += simgr.deadended
    simgr.split(state_ranker=lambda each: each.posix.dumps(1), limit=0, from_stash="copy")
    assert simgr.mp_stashed.posix.dumps(1).mp_items[-1] == b"granted\n" and len(simgr.stashed) == len(
        simgr.deadended
    )
    assert not simgr.copy().drop(stash="deadended").deadended and simgr.deadended


def test_techniques_reach_every_hook(warren, project):
    class Watching(warren.ExplorationTechnique):
        pass

    seen = set()
    for name in warren.exploration_techniques._HOOKS:

        def hook(self, *arguments, name=name, **keywords):
            seen.add(name)
            return getattr(warren.ExplorationTechnique, name)(self, *arguments, **keywords)

        setattr(Watching, name, hook)
    plain, watched = project.factory.simgr().run(n=1000), project.factory.simgr(techniques=[Watching()]).run()
    assert len(seen) == 7 and repr(plain) == repr(watched)


def test_every_stock_technique_can_be_made_and_run(warren, project):
    stock, main = warren.exploration_techniques, address(project, "main")
    made = [stock.DFS(), stock.UniqueSearch(lambda a, b: 0.5), stock.LengthLimiter(999), stock.Named("dfs")]
    made += [
        stock.Director(goals=[stock.ExecuteAddressGoal(main)]),
        stock.LoopSeer(functions=["checksum"], bound=9),
    ]
    made += [
        stock.LocalLoopSeer(99),
        stock.Bucketizer(),
        stock.Timeout(600),
        stock.StubStasher(),
        stock.Oppologist(),
    ]
    made += [stock.Veritesting(), stock.ManualMergepoint(main), stock.MemoryWatcher(1), stock.Threading(1)]
    made += [stock.Spiller(priority_key=lambda state: state.addr), stock.StochasticSearch()]
    for technique in made:
        simgr = project.factory.simgr(techniques=[technique, stock.Explorer(find="checksum")]).run(n=5000)
        assert simgr.found or isinstance(technique, stock.StochasticSearch), technique
    trace = project.factory.simgr().explore(find="welcome", n=999).one_found.history.bbl_addrs
    tracer = stock.Tracer(trace, keep_predecessors=2, copy_states=True)
    simgr = project.factory.simgr(techniques=[tracer, stock.DrillerCore(trace)]).run()
    assert simgr.traced and len(tracer.predecessors) == 2


def test_layers_and_breakpoints_change_a_step(warren, project):
    class Skipping(warren.SimEngine):
        def process_successors(self, successors, **keywords):
            if successors.addr != address(project, "checksum"):
                return super().process_successors(successors, **keywords)
            successors.add_successor(self.state, address(project, "welcome"), True, "Ijk_Boring")
            successors.processed = True
            return None

    class Engine(
        Skipping, warren.engines.HooksMixin, warren.engines.SimInspectMixin, warren.engines.HeavyVEXMixin
    ):
        pass

    state = project.factory.entry_state(stdin=b"open....", add_options=warren.options.refs)
    attempts = address(project, "attempts")
    state.inspect.b(
        "mem_write", mem_write_address=attempts, action=lambda s: setattr(s.inspect, "mem_write_expr", 7)
    )
    found = project.factory.simgr(state).explore(find="welcome", engine=Engine(project)).one_found
    assert found.mem[attempts].int.concrete == 7 and found.history.addr == address(project, "checksum")
    assert found.callstack.func_addr == address(project, "checksum")
    actions = state.step().flat_successors[0].history.actions
    assert any(action.type == "mem" and action.action == "write" for action in actions)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("warren.PointerWrapper", "PointerWrapper"),
        ("warren.claripy.Solver", "Solver"),
        ("warren.options.KEEP_IP_SYMBOLIC", "KEEP_IP_SYMBOLIC"),
        ("warren.SIM_PROCEDURES['libc']['nothing']", "nothing"),
        ("warren.exploration_techniques.Symbion", "Symbion"),
        ("warren.Project(project.filename, force_load_libs=['a'])", "force_load_libs"),
        ("project.analyses.Decompiler", "Decompiler"),
        ("project.factory.entry_state(concrete_fs=True)", "concrete_fs"),
        ("project.factory.entry_state().heap", "heap"),
        ("setattr(project.factory.entry_state().solver, 'timeout', 5)", "timeout"),
        ("setattr(project.factory.entry_state().posix, 'fd', {})", "fd"),
        ("setattr(project.factory.entry_state().callstack, 'ret_addr', 0)", "ret_addr"),
        ("setattr(project.factory.entry_state().libc, 'simple_strtok', False)", "simple_strtok"),
        ("project.factory.simgr().step(strict_block_end=True)", "strict_block_end"),
    ],
)
def test_what_is_missing_is_named(warren, project, code, name):
    with pytest.raises(warren.UnsupportedError, match=name):
        eval(code, {"warren": warren, "project": project})
