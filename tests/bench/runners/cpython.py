"""Runs each test of a file of Lib/test, with unittest and test.support."""

import importlib
import inspect
import unittest
from collections.abc import Iterator


def cases_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for part in suite:
        yield from cases_in(part) if isinstance(part, unittest.TestSuite) else [part]


def run_tests(name: str) -> Iterator[str]:
    module = importlib.import_module(f"test.{name}")
    for case in cases_in(unittest.defaultTestLoader.loadTestsFromModule(module)):
        code = getattr(inspect.unwrap(getattr(case, case._testMethodName)), "__code__", None)
        if code and code.co_filename == module.__file__:
            result = unittest.TestSuite([case]).run(unittest.TestResult())
            yield f"{code.co_firstlineno}:{int(result.wasSuccessful() and not result.skipped)}"
