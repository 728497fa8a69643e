#!/usr/bin/python3
"""Compares short campaigns with --focus on one source file against a long one without.

Example: tests/bench/focus.py mruby@3.1.0 pack.c src/string.c
"""

import argparse
import json
import tempfile

from campaigns import SPECULAR, specular, supervise


def edges_by_file(target: str, seconds: float, seed: int, *words: str) -> dict[str, dict]:
    with tempfile.TemporaryDirectory() as folder:
        supervise([SPECULAR, "run", target, "--jobs", "1", "--seed", str(seed), "--dir", folder,
                   "--http", "127.0.0.1:0", "--without", "seeds", *words], seconds)
        return {file["file"]: file
                for file in json.loads(specular("coverage", "--json", "--dir", folder))["files"]}


def total(files: dict[str, dict], name: str, count: str = "edges") -> int:
    return sum(file[count] for path, file in files.items() if f"/{path}".endswith(f"/{name}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--short", type=float, default=20, help="processor seconds")
    parser.add_argument("--long", type=float, default=120, help="processor seconds")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    specular("target", "build", options.target)
    plain = [edges_by_file(options.target, seconds, options.seed)
             for seconds in (options.short, options.long)]
    print(f"| File | Edges | {options.short:g} s | {options.long:g} s "
          f"| {options.short:g} s with `--focus` |\n|---|---|---|---|---|")
    for name in options.files:
        focused = edges_by_file(options.target, options.short, options.seed, "--focus", name)
        counts = [total(focused, name, "edges_total"), *(total(f, name) for f in (*plain, focused))]
        print(f"| `{name}` | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)


if __name__ == "__main__":
    main()
