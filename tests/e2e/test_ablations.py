"""`run --without`: a technique that is left out leaves no trace, and every other one does."""

import contextlib
import itertools
import json
import shutil
import sqlite3

import pytest

from campaigns import files_in, status, stop
from conftest import BUILD_PATIENCE, ROOT, wait_until

EXECS = 15_000  # each trace shows within a few thousand
STEERED_EXECS = 50_000
FORMS = {"expression", "statement", "control"}
HOOK_MUTATORS = {"probe", "hook", "hostile body", "plant", "subclass"}
STAGES = {"sweep": "sweep", "reentry": "reentry", "retry": "retry", "protocols": "protocol",
          "coroutines": "coroutine", "grammar": "grammar", "numbers": "extremes",
          "comparisons": "comparison", "sequences": "sequence", "substitution": "substitution"}
STAGED_EXECS = 50_000
VALUE_MUTATORS = {"boundary", "format", "stretch", "round trip"}

TRACES = {
    "reflection": lambda known: (each["owner"] != "<syntax>" for each in known["attributes"]),
    "counts": lambda known: (each["chosen"] for each in known["attributes"]),
    "signatures": lambda known: known["signatures"],
    "types": lambda known: known["novelties"],
    "hooks": lambda known: (each["name"] in HOOK_MUTATORS for each in known["mutators"]),
    "dictionary": lambda known: (each["hint"] == "string" for each in known["hints"]),
    "forms": lambda known: (each["kind"] in FORMS
                            for each in known["attributes"] + known["signatures"]),
}


def knowledge(specular, folder, numbers=itertools.count()):
    """The exported maps by name. A program with a novelty was kept for a type."""
    exported = specular.folder / f"knowledge-{next(numbers)}"
    specular("export", "knowledge", exported, "--dir", folder)
    known = {name.removesuffix(".json"): json.loads(text)
             for name, text in files_in(exported).items()}
    with contextlib.closing(sqlite3.connect(specular.folder / folder / "lua.db")) as store:
        known["novelties"] = [novelty for novelty, in store.execute("SELECT novelty FROM programs")]
    return known


def fuzz(specular, folder, execs, *words):
    """Returns the process, still running."""
    specular("target", "build", "lua", timeout=BUILD_PATIENCE)
    process = specular.start("run", "lua", "--jobs", 1, "--seed", 1, "--dir", folder, *words)
    wait_until(lambda: status(specular, "--dir", folder).get("execs", 0) > execs or process.poll(),
               "enough executions")
    assert process.poll() is None, process.output()
    return process


def test_an_unknown_switch_is_refused_with_the_list_of_all(specular):
    refusal = specular("run", "lua", "--without", "all", status=2).stderr
    assert "'all' is none of " in refusal
    assert set(refusal.split(" of ")[1].split("\n")[0].split(", ")) >= {*TRACES, *STAGES}


@pytest.mark.parametrize("technique", TRACES)
def test_only_what_is_left_out_leaves_no_trace(specular, technique):
    def traces():
        known = knowledge(specular, "out")
        return {name for name, trace in TRACES.items() if any(trace(known))}

    others = set(TRACES) - {technique}
    process = fuzz(specular, "out", EXECS, "--without", technique)
    wait_until(lambda: traces() >= others, "the traces of the other techniques")
    stop(process)
    assert traces() == others


def test_only_steering_holds_back_a_mutator_that_writes_invalid_programs(specular):
    def share_of_forms(folder, *without):
        # Steering grows with the mutants, and these would take a part that depends on timing.
        left_out = ",".join([*without, *STAGES, "oracles"])
        stop(fuzz(specular, folder, STEERED_EXECS, "--without", left_out))
        programs = {each["name"]: each["programs"]
                    for each in knowledge(specular, folder)["mutators"]}
        return programs["form"] / sum(programs.values())

    # Lua's programs are valid so often that nothing is steered. In this copy, a program
    # with any form counts as invalid.
    language = shutil.copytree(ROOT / "worker/languages/lua", specular.folder / "mine/lua")
    text = (language / "language.ini").read_text()
    (language / "language.ini").write_text(text.replace("catching = ", "catching = { "))
    specular.environment["SPECULAR_PATH"] = str(language.parent)
    # It is three times as large.
    assert share_of_forms("unsteered", "steering") > 1.7 * share_of_forms("steered")


def test_each_stage_runs_unless_it_is_left_out_and_the_master_keeps_the_sweep(specular):
    def stages():
        names = {each["name"] for each in knowledge(specular, "out")["mutators"]}
        return {switch for switch, name in STAGES.items() if name in names}

    def sweep():
        return status(specular, "--dir", "out")["sweep"]

    stop(fuzz(specular, "out", STAGED_EXECS, "--without", ",".join(STAGES)))
    assert stages() == set() and sweep()["probed"] == 0

    process = fuzz(specular, "out", STAGED_EXECS)
    wait_until(lambda: stages() == set(STAGES) and sweep()["tried"] > 0, "all stages")
    stop(process)
    assert 0 < sweep()["probed"] <= sweep()["methods"] and sweep()["sites"] > 0


def test_values_that_are_left_out_leave_no_trace(specular):
    def traces(folder):
        known = knowledge(specular, folder)
        names = {each["name"] for each in known["mutators"]} & VALUE_MUTATORS
        return names | {each["hint"] for each in known["hints"]} & {"returns"}

    process = fuzz(specular, "with", EXECS)
    wait_until(lambda: traces("with") == VALUE_MUTATORS | {"returns"}, "each kind of value")
    stop(process)
    stop(fuzz(specular, "without", EXECS, "--without", "numbers,strings,outputs"))
    assert traces("without") == set()
