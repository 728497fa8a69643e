"""The tiny target, which builds in a moment."""

import hashlib
import shutil
import subprocess
import tarfile

from conftest import ROOT
from targets import folder_of


class Tiny:
    """A copy of the tiny target on $SPECULAR_PATH, for a test to change."""

    def __init__(self, specular):
        self.specular = specular
        self.root = specular.folder / "path"
        self.folder = self.root / "targets" / "tiny"
        self.source = self.root / "source"
        self.cache = specular.folder / "cache" / "specular"
        shutil.copytree(ROOT / "tests" / "fixtures" / "tiny", self.root)
        specular.environment.update(
            SPECULAR_PATH=str(self.root), XDG_CACHE_HOME=str(self.cache.parent), no_proxy="*")

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new, 1))

    def start_recipe_with(self, line):
        self.replace("recipe.sh", "read -ra", line + "\nread -ra")

    def drop_driver(self):
        """Makes it quick to build: one variant, and nothing to link."""
        self.replace("target.ini", "[target]", "[target]\nprotocol = reprl")

    def pack(self, path):
        """Returns the tarball's sha256."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(path, "w:gz") as tarball:
            tarball.add(self.source, "tiny-2.5")
        return hashlib.sha256(path.read_bytes()).hexdigest()

    def pin(self, *lines):
        self.replace("target.ini", "path = ../../source", "\n".join(lines))

    def build(self, *words):
        return folder_of(self.specular("target", "build", *(words or ["tiny"])))

    def error(self, *words, status=1):
        return self.specular("target", "build", "tiny", *words, status=status).stderr

    def entries(self, section):
        """Of all sections, the ccache's is left out: it outlasts a failed build."""
        return sorted(path.name for path in self.cache.glob(f"{section}/*")
                      if "~" not in path.name and path.parent.name != "objects")

    def listed(self, name):
        lines = self.specular("target", "list").stdout.splitlines()
        return next((line.split() for line in lines if line.split()[0] == name), None)


def output_of(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True, timeout=60).stdout


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in [folder, *folder.rglob("*")]}
