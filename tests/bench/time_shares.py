#!/usr/bin/python3
"""Says where the processor time of a campaign goes, by sampling all of its processes with perf.

docs/reference/benchmarks.md has the method.
Example: tests/bench/time_shares.py mruby --time 60
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SPECULAR = ROOT / "build/specular"
VARIANTS = ["fast", "sanitized", "stock", "ubsan", "msan", "stress"]
# A variant starts through a link to its loader, whose name the kernel cuts short.
PROCESSES = {f"ld-linux-{variant}.so"[:15]: variant for variant in VARIANTS}
SHOWN_FUNCTIONS = 8


class Frame(NamedTuple):
    function: str
    file: str


def runtime_parts() -> dict[str, str]:
    """By function, the file of the driver's runtime that defines it."""
    # A C function's head ends its line, and an assembly function's label is in a string.
    definition = re.compile(r'(\w+)\([^;{()]*\)\n\{|"(\w+):\\n"', re.M)
    return {"".join(names): path.name for path in (ROOT / "worker/driver").glob("*.[ch]")
            for names in definition.findall(path.read_text())}


def read_samples(recording: Path, build: Path) -> Iterator[tuple[str, list[Frame]]]:
    """A process's name and its stack, innermost first. The sandbox shows a build as /build."""
    view = Path(tempfile.mkdtemp(dir=recording.parent))
    for entry in {**{path.name: path for path in Path("/").iterdir()}, "build": build}.items():
        (view / entry[0]).symlink_to(entry[1])
    text = subprocess.run(
        ["perf", "script", "-i", recording, "--symfs", view, "--kallsyms", "/proc/kallsyms",
         "--no-inline", "-F", "comm,ip,sym,dso"],
        check=True, text=True, errors="replace", capture_output=True).stdout
    for sample in text.strip().split("\n\n"):
        process, *lines = sample.strip("\n").split("\n")
        matches = (re.match(r"\s*\w+ (.*) \((.*)\)$", line) for line in lines)
        yield process.strip(), [Frame(*match.groups()) for match in matches if match]


def classify(process: str, stack: list[Frame], runtime: dict[str, str]) -> tuple[str, str]:
    """A part and a function. All time in the kernel counts against Specular."""
    innermost = stack[0].function if stack else "?"
    variant = PROCESSES.get(process)
    if not variant:
        return "Specular: worker, master and sandbox", innermost
    kernel = [frame.function for frame in stack if "kernel" in frame.file]
    if kernel:
        entry = next((name for name in kernel[::-1] if re.match(r"__x64_sys|exc_", name)), "other")
        return f"Specular: the kernel, for the {variant} interpreter", entry
    own = next((frame.function for frame in stack if frame.file.endswith(variant)), innermost)
    # A leaf of libc hides its caller, so this may be the caller's caller.
    if variant != "stock" and own in runtime:
        return "Specular: the driver's runtime", f"{runtime[own]}: {own}"
    return f"the {variant} interpreter", own


def report(parts: dict[str, Counter], shown: int) -> None:
    total = sum(functions.total() for functions in parts.values())
    for part, functions in sorted(parts.items(), key=lambda item: -item[1].total()):
        print(f"{functions.total() / total:6.1%}  {part}")
        for function, samples in functions.most_common(shown):
            print(f"        {samples / total:6.1%}  {function}")
    own = sum(functions.total() for part, functions in parts.items() if "Specular" in part)
    print(f"{own / total:6.1%}  Specular's own work in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--time", default="60", help="as `specular run` takes it")
    parser.add_argument("--dir", type=Path, help="a campaign to resume, in place of a new one")
    parser.add_argument("--functions", type=int, default=SHOWN_FUNCTIONS, help="for each part")
    options = parser.parse_args()

    built = subprocess.run([SPECULAR, "target", "build", options.target], check=True, text=True,
                           stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    with tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch, "perf.data")
        subprocess.run(["perf", "record", "--quiet", "--no-buildid", "-F", "499", "-g", "-o",
                        recording, SPECULAR, "run", options.target, "--jobs", "1", "--time",
                        options.time, "--without", "seeds",
                        "--dir", options.dir or Path(scratch, "campaign")],
                       check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        runtime = runtime_parts()
        parts: dict[str, Counter] = {}
        for process, stack in read_samples(recording, Path(built.splitlines()[-1])):
            part, function = classify(process, stack, runtime)
            parts.setdefault(part, Counter())[function] += 1
    report(parts, options.functions)


if __name__ == "__main__":
    main()
