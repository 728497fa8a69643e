#!/usr/bin/python3
"""Runs campaigns on one core, and prints how long they take to find each of some known bugs.

docs/reference/benchmarks.md has the method.
Example: tests/bench/bugs.py mruby@3.1.0 micropython@1.25.0 --time 20m --without hooks numbers
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

from campaigns import HERE, SPECULAR, specular, spread, supervise

# Crashes that share so many of their innermost frames count as one bug.
FRAMES = 2


def read_bugs(target: str, folder: Path) -> dict[str, dict]:
    """The crash of each script, as `repro` reports it."""
    bugs = {}
    for script in sorted(folder.iterdir()):
        crashes = json.loads(specular("repro", target, script, "--json"))["crashes"]
        if crashes:
            bugs[script.name] = crashes[0]
        else:
            print(f"{script}: left out, since no oracle sees it", file=sys.stderr)
    return bugs


def is_same(bug: dict, crash: dict) -> bool:
    """An entry's own id and frames are those of only one of its members."""
    return any(bug["id"] == symptom["id"] or
               bool(bug["frames"]) and bug["frames"][:FRAMES] == symptom["frames"][:FRAMES]
               for symptom in crash["symptoms"])


def run_campaign(target: str, seed: int, without: list[str], options: argparse.Namespace,
                 folder: Path) -> dict:
    """Its status, and its crashes with the second in which each was found."""
    words = [] if options.cpu_time else ["--time", options.time]
    words += ["--without", ",".join(without)] if without else []
    cpu_seconds, _ = supervise([SPECULAR, "run", target, "--jobs", "1", "--seed", str(seed),
                                "--dir", folder, *words], options.cpu_time or math.inf)
    status = json.loads(specular("status", "--json", "--dir", folder))["campaigns"][0]
    crashes = json.loads(specular("crashes", "--json", "--all", "--dir", folder))["crashes"]
    scale = cpu_seconds / max(status["elapsed_seconds"], 1) if options.cpu_time else 1
    return {"status": status,
            "crashes": [crash | {"second": crash["first_seen_seconds"] * scale}
                        for crash in crashes]}


def time_to_find(bug: dict, run: dict) -> float:
    return min((crash["second"] for crash in run["crashes"] if is_same(bug, crash)),
               default=math.inf)


def describe(times: list[float]) -> str:
    """A run that missed the bug counts as the slowest."""
    middle = statistics.median(times)
    found = f"{sum(map(math.isfinite, times))}/{len(times)}"
    return f"{middle:,.0f} ({found})" if math.isfinite(middle) else f"- ({found})"


def report(target: str, bugs: dict[str, dict], settings: dict[str, list[dict]]) -> None:
    def row(name, cell):
        print(f"| {name} | {' | '.join(map(cell, settings.values()))} |")

    print(f"| {target} | {' | '.join(settings)} |\n|{'---|' * (len(settings) + 1)}")
    for name, bug in bugs.items():
        row(name, lambda runs: describe([time_to_find(bug, run) for run in runs]))
    row(f"Found, of {len(bugs)}", lambda runs: spread(
        [sum(math.isfinite(time_to_find(bug, run)) for bug in bugs.values()) for run in runs]))
    for figure in ("crashes", "edges"):
        row(f"All {figure}", lambda runs: spread([run["status"][figure] for run in runs]))
    print(flush=True)


def measure(target: str, folder: Path, options: argparse.Namespace, out: Path) -> None:
    specular("target", "build", target)
    bugs = read_bugs(target, folder)
    base = options.base.split(",") if options.base else []
    settings = {f"Without {options.base}" if base else "Default": base}
    settings |= {f"Without {each}": [*base, each] for each in options.without}
    runs = {name: [] for name in settings}
    # The settings take turns, so that a change in the machine's load touches them all.
    for seed in range(1, options.runs + 1):
        for name, without in settings.items():
            where = out / "-".join([target, *without, str(seed)])
            runs[name].append(run_campaign(target, seed, without, options, where))
    report(target, bugs, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--bugs", type=Path, default=HERE.parent / "fixtures/known-crashes",
                        help="a folder with a folder of scripts for each target, one a bug")
    parser.add_argument("--time", default="20m", help="of each campaign, as `run` takes it")
    parser.add_argument("--cpu-time", type=float, metavar="SECONDS",
                        help="instead: end each when it has had this much, as on a loaded machine")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--base", metavar="LIST", help="techniques to leave out of every run")
    parser.add_argument("--without", nargs="+", default=[], metavar="LIST",
                        help="run again without each of these")
    parser.add_argument("--out", type=Path, help="a new folder to keep the campaigns in")
    options = parser.parse_args()
    folders = {target: options.bugs / target.partition("@")[0] for target in options.targets}
    for folder in folders.values():
        if not folder.is_dir():
            parser.error(f"there is no folder {folder}")
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists, and its campaigns would be resumed")

    with tempfile.TemporaryDirectory() as scratch:
        for target, folder in folders.items():
            measure(target, folder, options, options.out or Path(scratch))


if __name__ == "__main__":
    main()
