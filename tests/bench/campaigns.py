#!/usr/bin/python3
"""Runs campaigns on one core from an empty corpus, and reports what they found and how fast.

docs/reference/benchmarks.md has the method.
Example: tests/bench/campaigns.py mruby lua --time 60 --runs 3
"""

import argparse
import hashlib
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
SPECULAR = BUILD / "specular"
EVALS = 30000
SAMPLE_SECONDS = 2
TECHNIQUES = ["reflection", "counts", "signatures", "types", "hooks", "dictionary", "repair",
              "forms", "steering", "siblings", "contents", "numbers", "comparisons", "strings",
              "outputs"]


@dataclass
class Result:
    status: dict
    mutators: list[dict]
    cpu_seconds: float
    peak_megabytes: float
    crashes: dict[str, int]  # the second of each bucket's find
    floor: float = 0  # programs a second in a bare loop
    curve: list[tuple[int, int]] = field(default_factory=list)  # a second, and stock edges by then
    stock_edge_count: int = 0

    def total(self, count: str) -> int:
        return sum(mutator[count] for mutator in self.mutators)


def specular(*words: object) -> str:
    return subprocess.run([SPECULAR, *map(str, words)], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def tree_files(pid: int, name: str) -> list[str]:
    """That file of /proc, for a process and each of its descendants."""
    try:
        own = Path(f"/proc/{pid}/{name}").read_text()
        children = [int(child) for listing in Path(f"/proc/{pid}/task").glob("*/children")
                    for child in listing.read_text().split()]
    except OSError:
        return []
    return [own, *(text for child in children for text in tree_files(child, name))]


def tree_kilobytes(pid: int) -> int:
    """With shared pages counted once."""
    return sum(int(line.split()[1]) for text in tree_files(pid, "smaps_rollup")
               for line in text.splitlines() if line.startswith("Pss:"))


def tree_cpu_seconds(pid: int) -> float:
    """With that of the children that have ended: utime, stime, cutime and cstime."""
    return sum(int(ticks) for text in tree_files(pid, "stat")
               for ticks in text.rpartition(")")[2].split()[11:15]) / os.sysconf("SC_CLK_TCK")


def supervise(command: list, cpu_limit: float = math.inf) -> tuple[float, float]:
    """Runs a command, and returns the CPU seconds and the peak megabytes of all that it started.

    It is interrupted once it has had the limit.
    """
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak, next_sample = 0, 0.0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if time.monotonic() >= next_sample:
            peak = max(peak, tree_kilobytes(process.pid))
            next_sample = time.monotonic() + SAMPLE_SECONDS
        if cpu_limit < math.inf and tree_cpu_seconds(process.pid) >= cpu_limit:
            os.kill(process.pid, signal.SIGINT)
            cpu_limit = math.inf
        time.sleep(0.1)
    if ended[1] != 0:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    return ended[2].ru_utime + ended[2].ru_stime, peak / 1024


def run_on_scripts(tool: str, words: list[object], scripts: list[Path]) -> list[list[int]]:
    output = subprocess.run([BUILD / "tests/bench" / tool, *map(str, words)], check=True, text=True,
                            input="".join(f"{path}\n" for path in scripts),
                            stdout=subprocess.PIPE).stdout
    return [list(map(int, line.split())) for line in output.splitlines()]


def compile_edge_marks() -> Path:
    """Its path goes into the key of each interpreter that has it, so that follows its source."""
    sources = sorted(HERE.glob("edge_marks.[ch]"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    product = cache / "specular" / f"edge_marks-{digest[:16]}.o"
    subprocess.run(["clang", "-O2", "-fPIC", "-c", sources[0], "-o", product], check=True)
    return product


def replay(target: str, corpus: Path, result: Result) -> None:
    """An exported script's name starts with the second in which it was found."""
    seconds, scripts = zip(*sorted((int(path.name.split("-")[0]), path)
                                   for path in corpus.iterdir()))
    times = run_on_scripts("bare_loop", [target], list(scripts))
    result.floor = 1e6 / statistics.mean(microseconds for microseconds, in times)
    # Only a target with a driver has a recipe for its stock command.
    if (HERE.parents[1] / "deploy/targets" / target.partition("@")[0] / "driver.c").exists():
        counts = run_on_scripts("stock_edges", [target, compile_edge_marks()], list(scripts))
        result.curve = list({second: edges for second, (edges, _) in zip(seconds, counts)}.items())
        result.stock_edge_count = counts[-1][1]


def run_campaign(target: str, seed: int, words: list[str], cpu_limit: float,
                 folder: Path) -> Result:
    where = ["--dir", str(folder / "campaign")]
    cpu_seconds, peak = supervise([SPECULAR, "run", target, "--jobs", "1", "--seed", str(seed),
                                   *where, *words], cpu_limit)
    for part in ("corpus", "crashes", "knowledge"):
        specular("export", part, folder / part, *where)
    mutators = json.loads((folder / "knowledge/mutators.json").read_text())
    crashes = json.loads(specular("crashes", "--json", *where))["crashes"]
    return Result(
        json.loads(specular("status", "--json", *where))["campaigns"][0],
        mutators, cpu_seconds, peak,
        {f"{crash['kind']} in {' < '.join(crash['frames'])} ({crash['id']})":
         crash["first_seen_seconds"] for crash in crashes})


def run_campaigns(target: str, without: str | None, options: argparse.Namespace,
                  out: Path) -> list[Result]:
    words = [] if options.cpu_time else ["--time", options.time]
    words += ["--without", f"seeds,{without}" if without else "seeds"]
    name = f"{target}-without-{without}" if without else target
    results = []
    for run in range(1, options.runs + 1):
        results.append(run_campaign(target, run, words, options.cpu_time or math.inf,
                                    out / f"{name}-{run}"))
        if not without and not options.no_replay:
            replay(target, out / f"{name}-{run}/corpus", results[-1])
    return results


def spread(values: list[float], style: str = ",.0f") -> str:
    middle = format(statistics.median(values), style)
    return middle if len(values) == 1 else f"{middle} ({min(values):{style}}-{max(values):{style}})"


def edges_at(result: Result, second: int) -> int:
    return max((edges for when, edges in result.curve if when < second), default=0)


def figures(results: list[Result]) -> dict[str, str]:
    def each(measure, style=",.0f"):
        return spread([measure(result) for result in results], style)

    end = int(results[0].status["elapsed_seconds"]) + 1
    table = {}
    if results[0].curve:
        table = {f"stock edges after {second} s": each(lambda r: edges_at(r, second))
                 for second in (5, 10, 60, 600) if second < end - 1}
        table["stock edges"] = (f"{each(lambda r: edges_at(r, end + 1))} "
                                f"of {results[0].stock_edge_count:,}")
    if results[0].floor:
        table["bare loop, a second"] = each(lambda r: r.floor)
        table["share of the bare loop"] = each(
            lambda r: r.total("programs") / r.cpu_seconds / r.floor, ".2f")
    return table | {
        "edges in `status`": each(lambda r: r.status["edges"]),
        "executions a second": each(lambda r: r.status["execs"] / r.status["elapsed_seconds"]),
        "executions a CPU second": each(lambda r: r.status["execs"] / r.cpu_seconds),
        "programs a CPU second": each(lambda r: r.total("programs") / r.cpu_seconds),
        "valid": each(lambda r: r.status["valid_rate"], ".3f"),
        "known calls that succeed": each(
            lambda r: r.total("known_successes") / max(r.total("known_calls"), 1), ".3f"),
        **{name: each(lambda r: r.status[name]) for name in ("types", "attributes", "signatures")},
        "distinct crashes": each(lambda r: len(r.crashes)),
        "peak megabytes": each(lambda r: r.peak_megabytes),
    }


def eval_loop_figures(results: list[Result]) -> dict[str, str]:
    """Against mruby's stock ASan build, and Debian's plain one if it is installed."""
    stock = Path(specular("target", "build", "mruby").splitlines()[-1]) / "stock"
    table = {}
    for name, binary in (("stock", stock), ("plain", shutil.which("mruby"))):
        if binary:
            command = ["env", "ASAN_OPTIONS=detect_leaks=0", binary, HERE / "eval_loop.rb"]
            rate = EVALS / supervise([*command, str(EVALS)])[0]
            ratios = [result.status["execs"] / result.cpu_seconds / rate for result in results]
            table[f"ratio to a {name} eval loop"] = f"{spread(ratios, '.2f')} of {rate:,.0f}"
    return table


def report(target: str, results: list[Result]) -> None:
    print(f"{target}: the median and the range of {len(results)}")
    extra = eval_loop_figures(results) if target == "mruby" else {}
    for name, value in (figures(results) | extra).items():
        print(f"  {name:30}{value}")
    for crash in sorted({crash for result in results for crash in result.crashes}):
        seconds = [result.crashes[crash] for result in results if crash in result.crashes]
        print(f"  in {len(seconds)} after {spread(seconds)} s: {crash}")
    sys.stdout.flush()


def report_ablations(target: str, results: dict[str, list[Result]]) -> None:
    columns = ["edges in `status`", "distinct crashes", "valid", "programs a CPU second"]
    print(f"| {target}, without | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for technique, runs in results.items():
        print(f"| {technique} | {' | '.join(figures(runs)[column] for column in columns)} |")
    sys.stdout.flush()


def draw(all_results: dict[str, list[Result]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(all_results), 3.5), layout="constrained")
    for axes, (target, results) in zip(figure.subplots(1, len(all_results), squeeze=False)[0],
                                       all_results.items()):
        for result in results:
            axes.step([second + 1 for second, _ in result.curve],
                      [edges for _, edges in result.curve], where="post")
        axes.set(title=target, xlabel="seconds", ylabel="edges", xscale="log", ylim=0)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--time", default="60", help="of each campaign, as `specular run` takes it")
    parser.add_argument("--cpu-time", type=float, metavar="SECONDS",
                        help="instead: end each when it has had this much, as on a loaded machine")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--out", type=Path, help="a new folder for the campaigns and results.json")
    parser.add_argument("--curves", type=Path, help="a .svg or .png file to draw the edges in")
    parser.add_argument("--no-replay", action="store_true",
                        help="leave out the stock edges and the bare loop")
    parser.add_argument("--without", nargs="*", choices=TECHNIQUES, metavar="TECHNIQUE",
                        help="run again without each of these, or without each of all")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        all_results = {}
        for target in options.targets:
            specular("target", "build", target)
            all_results[target] = run_campaigns(target, None, options, out)
            report(target, all_results[target])
            if options.without is not None:
                report_ablations(target, {"nothing": all_results[target]} | {
                    technique: run_campaigns(target, technique, options, out)
                    for technique in options.without or TECHNIQUES})
        (out / "results.json").write_text(json.dumps(all_results, default=asdict))
    if options.curves:
        draw(all_results, options.curves)


if __name__ == "__main__":
    main()
