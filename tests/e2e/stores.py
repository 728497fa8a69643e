"""A campaign's files, and made-up records to put in them."""

import contextlib
import sqlite3

from nodes import CRASH, PENDING_CRASH, packed

# What tests/fixtures/store/make tells `crashes mark`.
MARKS = {
    "0000000008": ["reported", "https://example.org/issues/8"],
    "0000000009": ["duplicate", "0000000008"],
    "000000000a": ["fixed"],
    "000000000b": ["ignored"],
}


def home(specular):
    return specular.folder / "specular-out"


def sql(path, statement, *values):
    """Runs one statement on a store, and returns its rows."""
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as store, store:
        return store.execute(statement, values).fetchall()


def damage(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xaa" * 64)


def crash(bucket, script=None):
    name = f"made_up_{bucket}"
    return packed(CRASH, [bucket, "SEGV", 2, [name], [name, "main"], [], b"A made-up report.\n",
                          script or name.encode() + b"\n", b"", 3, 3])


def pending_crash(key, bucket=0):
    """It waits, unless it has a bucket."""
    seen = [0, "SEGV", 2, [], [], [], b"", b"made_up\n", b"", 0, 0]
    return packed(PENDING_CRASH, [key, bucket, key, seen, [0, b"", b"", [], b"", 0, False, 0],
                                  b"", 0, 0, [], False])


def made_up_crashes(specular):
    """Each one's report, by its script."""
    return {each["script"].strip(): each["report"] for each in specular.json("crashes")["crashes"]
            if each["script"].startswith("made_up")}
