"""Building targets, and following the manual's how-tos."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import BINARY, BUILD_PATIENCE, RELEASES, ROOT

SOURCES = ROOT / "build" / "test-sources"


def folder_of(result):
    return Path(result.stdout.splitlines()[1])


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def downloaded(name):
    return next(SOURCES.rglob(name), None) or pytest.skip(f"deploy/quickstart test fetches {name}")


def copy_shipped(name, folder, has_optional_variants=False):
    """Copies a shipped target's files, for the release that the tests use."""
    shipped = ROOT / "deploy" / "targets"
    settings = shutil.copytree(shipped / name, folder) / "target.ini"
    pin = re.search(r"inherits = (.+)", (RELEASES / name / "target.ini").read_text())[1]
    old, text = (shipped / pin / "target.ini").read_text(), settings.read_text()
    for part in (r"version = .+", r"\[source\]\n(?:.+\n)+"):
        text = text.replace(re.search(part, text)[0], re.search(part, old)[0])
    shutil.copytree(shipped / pin, folder, dirs_exist_ok=True)
    if not has_optional_variants:
        text = text.replace("enabled = yes", "enabled = no") + "\n[ubsan]\nenabled = no\n"
    settings.write_text(text)
    return folder


def follow_how_to(specular, page, file_count):
    """Writes each file that the text of a page shows, and runs its commands."""
    files = re.findall(r"`(mine/[^`]+)`[^`]*(?:`[^`]+`[^`]*)*?```\w+\n(.*?)```", page, re.DOTALL)
    assert len(files) == file_count
    for name, text in files:
        (specular.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (specular.folder / name).write_text(text)
    specular.environment["PATH"] = f"{BINARY.parent}:{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-ec", re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]], cwd=specular.folder,
        env=specular.environment, capture_output=True, text=True, timeout=BUILD_PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    specular.environment["SPECULAR_PATH"] = str(specular.folder / "mine")
    return result


def assert_fuzzes(specular, target):
    specular("run", target, "--jobs", 1, "--time", 3, "--http", "127.0.0.1:0")
    [campaign] = specular.json("status")["campaigns"]
    assert campaign["corpus"] > 0 and campaign["edges"] > 0 and campaign["attributes"] > 0
