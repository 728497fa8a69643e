"""Git repositories for tests."""

import os
import subprocess
from pathlib import Path

AUTHOR = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER")
          for part, value in (("NAME", "tests"), ("EMAIL", "tests@localhost"))}


class Repository:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch", "main")

    def git(self, *words):
        return subprocess.run(
            ["git", "-c", "protocol.file.allow=always", *map(str, words)], cwd=self.folder,
            env={**os.environ, **AUTHOR}, check=True, stdout=subprocess.PIPE,
            text=True).stdout.strip()

    def commit(self, subject, files=None):
        """Writes the files, commits all that has changed, and returns the hash."""
        for name, text in (files or {}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")
