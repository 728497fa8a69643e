#!/usr/bin/python3
"""Imports a target's upstream tests, fuzzes from them on one core, and reports what each step gave.

docs/reference/benchmarks.md has the method.
Example: tests/bench/seeded_campaigns.py mruby --time 60 --out out
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

from campaigns import SPECULAR, specular, supervise
from seed_rates import upstream_tests


def status(campaign: Path) -> dict:
    return json.loads(specular("status", "--json", "--dir", campaign))["campaigns"][0]


def import_tests(target: str, sample: int | None, campaign: Path) -> None:
    with tempfile.TemporaryDirectory() as links:
        for number, test in enumerate(upstream_tests(target, sample) if sample else []):
            Path(links, f"{number:06}{test.suffix}").symlink_to(test)
        start = time.monotonic()
        cpu_seconds, peak = supervise([SPECULAR, "import", target, "--dir", str(campaign),
                                       links if sample else "--upstream-tests"])
    print(f"import: {time.monotonic() - start:.1f} s, {cpu_seconds:.1f} CPU seconds, "
          f"at most {peak:.0f} MB")


def report_mutators(knowledge: Path) -> None:
    mutators = json.loads((knowledge / "mutators.json").read_text())
    totals = {key: sum(mutator[key] for mutator in mutators) for key in ("microseconds", "edges")}
    for mutator in mutators:
        if mutator["name"].startswith(("seed", "repair")) and mutator["programs"]:
            print(f"  {mutator['name']:16}{mutator['programs']:10,} programs, "
                  f"{mutator['valid'] / mutator['programs']:4.0%} valid, "
                  f"{mutator['microseconds'] / totals['microseconds']:5.1%} of the time, "
                  f"{mutator['edges'] / max(totals['edges'], 1):5.1%} of the new edges")


def fuzz(seeds: Path, folder: Path, options: argparse.Namespace) -> None:
    campaign = shutil.copytree(seeds, folder / "campaign")
    without = ["--without", f"seeds,{options.without}" if options.without else "seeds"]
    specular("run", options.target, "--jobs", 1, "--seed", options.seed, "--time", options.time,
             "--dir", campaign, *without)
    for part in ("corpus", "knowledge"):
        specular("export", part, folder / part, "--dir", campaign)
    after = status(campaign)
    print(f"after {after['elapsed_seconds']:.0f} s: {after['edges']:,} edges "
          f"({after['edges'] / status(seeds)['edges'] - 1:+.1%}), {after['execs']:,} executions, "
          f"valid_rate {after['valid_rate']:.3f}, {after['crashes']} crashes; all in {folder}")
    report_mutators(folder / "knowledge")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--sample", type=int, help="this many of the files, at random")
    parser.add_argument("--time", help="as `specular run` takes it; without it, only import")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without", help="as `specular run` takes it, such as repair")
    parser.add_argument("--out", type=Path, required=True,
                        help="a folder for the campaigns; an import that is there is used again")
    options = parser.parse_args()

    specular("target", "build", options.target)
    seeds = options.out / f"{options.target}-{options.sample or 'all'}"
    if not seeds.exists():
        import_tests(options.target, options.sample, seeds)
    alone = status(seeds)
    print(f"the seeds alone: {alone['edges']:,} edges, from {alone['corpus']:,} programs")
    if options.time:
        fuzz(seeds, Path(tempfile.mkdtemp(prefix=f"{seeds.name}-", dir=options.out)), options)


if __name__ == "__main__":
    main()
