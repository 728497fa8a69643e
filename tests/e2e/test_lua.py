"""Lua's data, in a short campaign."""

import subprocess

from conftest import BUILD_PATIENCE, wait_until
from targets import copy_shipped

PROGRAMS = 50_000
PARSE_ONLY = "for name in io.lines() do assert(loadfile(name)) end"


def test_every_program_parses_and_most_are_valid(specular):
    # This copy of the driver makes a crash of a syntax error.
    folder = copy_shipped("lua", specular.folder / "mine/lua")
    driver = (folder / "driver.c").read_text()
    assert "    reply_with_top();\n    driver_blame" in driver
    (folder / "driver.c").write_text(driver.replace(
        "    driver_blame", "    if (status == LUA_ERRSYNTAX) abort();\n    driver_blame"))
    specular.environment["SPECULAR_PATH"] = str(folder.parent)
    build = specular("target", "build", "lua", timeout=BUILD_PATIENCE).stdout.splitlines()[1]

    def campaign():
        return specular.json("status")["campaigns"][0]

    process = specular.start("run", "lua", "--jobs", 1, "--seed", 1, "--without", "grammar")
    wait_until(lambda: "valid" in process.output(), "the campaign to start")
    wait_until(lambda: campaign()["execs"] > PROGRAMS, "enough programs")
    process.terminate()
    assert process.wait(60) == 0
    assert "report_error" not in specular("crashes", "--all", "--json").stdout
    assert campaign()["valid_rate"] > 0.6

    specular("export", "corpus", "corpus")
    scripts = list((specular.folder / "corpus").glob("*.lua"))
    assert len(scripts) > 100
    subprocess.run([f"{build}/stock", "-e", PARSE_ONLY], input="\n".join(map(str, scripts)),
                   text=True, env={"ASAN_OPTIONS": "detect_leaks=0"}, check=True, timeout=120)
