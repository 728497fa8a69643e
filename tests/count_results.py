"""Adds up meson's log of the unit tests and pytest's JUnit file: `N passed, N failed`."""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

SYNTHESIS = re.compile(r"Synthesis: Tested: \d+ \| Passing: (\d+) \| Failing: (\d+)")


def count_unit_tests(log: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        program = json.loads(line)
        synthesis = SYNTHESIS.search(program["stdout"] + program.get("stderr", ""))
        passed, failed = map(int, synthesis.groups()) if synthesis else (0, 0)
        # A program may also fail outside its tests: by a leak, or by running out of time.
        counts.update(passed=passed, failed=max(failed, program["result"] not in ("OK", "SKIP")))
    return counts


def count_end_to_end_tests(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        marks = {child.tag for child in case}
        if marks & {"failure", "error"}:
            counts["failed"] += 1
        elif "skipped" not in marks:
            counts["passed"] += 1
    return counts


def main(*reports: str) -> int:
    counts: Counter[str] = Counter()
    for path in map(Path, reports):
        count = count_end_to_end_tests if path.suffix == ".xml" else count_unit_tests
        if path.exists():
            counts += count(path)
        else:
            print(f"{path} is missing: those tests did not run")
            counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
