"""The npm package as it is packed, in a user's project. `make test-packages` also has npm install it."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tarfile

import pytest
from harness import BINARY, ROOT, eventually

# The other packages are linked from the tests' own, so that no registry is needed.
LINKED = {"npm": ["vitest", "@types"], "tests/sdk": ["ai", "@ai-sdk"]}
PLATFORMS = re.findall(r"platform: ([\w-]+)", (ROOT / ".github/workflows/release.yml").read_text())
LAUNCHER = "node_modules/toxiagent/dist/launcher.js"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    shutil.copytree(ROOT / "tests/npm/project", folder, dirs_exist_ok=True)
    (folder / "package.json").write_text('{"type": "module"}')
    # To pack a debug binary takes longer than all these tests, so its package gets a stand-in and then a link.
    for platform in PLATFORMS:
        subprocess.run([ROOT / "npm/pack.sh", folder, ROOT / "LICENSE", platform], check=True)
    subprocess.run([ROOT / "npm/pack.sh", folder], check=True)
    [tarball] = folder.glob("toxiagent-[0-9]*.tgz")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder, filter="data")
    modules = folder / "node_modules"
    modules.mkdir()
    (folder / "package").rename(modules / "toxiagent")
    platform = node(folder, "--print", "process.platform + '-' + process.arch").stdout.strip()
    (modules / f"toxiagent-{platform}").mkdir()
    (modules / f"toxiagent-{platform}/toxiagent").symlink_to(BINARY)
    for home, names in LINKED.items():
        for name in names:
            (modules / name).symlink_to(ROOT / home / "node_modules" / name)
    return folder


def node(folder, *words, **variables):
    environment = os.environ | {"NO_COLOR": "1"} | variables
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["node", *map(str, words)], cwd=folder, env=environment, text=True, timeout=200, **options)


def node_on(platform, arch, project):
    """Runs the launcher as if on another platform."""
    values = json.dumps({"platform": {"value": platform}, "arch": {"value": arch}})
    return node(project, "--import", f"data:text/javascript,Object.defineProperties(process, {values})", LAUNCHER)


def documented(language):
    return re.search(rf"```{language}\n(import .*?)```", (ROOT / "docs/typescript.md").read_text(), re.DOTALL)[1]


def test_the_package_has_the_crates_version_and_a_binary_for_each_platform_that_is_released(project):
    package = json.loads((project / "node_modules/toxiagent/package.json").read_text())
    assert node(project, LAUNCHER, "--version").stdout == f"toxiagent {package['version']}\n"
    assert package["optionalDependencies"] == {f"toxiagent-{name}": package["version"] for name in PLATFORMS}
    offered = node_on("linux", "s390x", project).stdout
    assert set(re.findall(r"(?:linux|darwin)-(?:x64|arm64)", offered)) == set(PLATFORMS)


def test_the_launcher_gives_the_verdict_on_a_vercel_agent_as_its_exit_code(project):
    check = [LAUNCHER, "check", "--only", "stream_cut", "--", "node", "agent.mjs"]
    flawed = node(project, *check)
    assert flawed.returncode == 1 and "printed a cut answer" in flawed.stdout, flawed.stdout
    assert "\nreplay: npx toxiagent replay " in flawed.stdout
    assert node(project, *check, "--careful").returncode == 0
    assert node(project, LAUNCHER, "check", "--", "true").returncode == 3


@pytest.mark.parametrize(
    ("platform", "arch", "complaint"),
    [("win32", "x64", "no binary for win32-x64"), ("linux", "s390x", "no binary for linux-s390x")],
)
def test_the_launcher_names_an_unsupported_platform(project, platform, arch, complaint):
    result = node_on(platform, arch, project)
    assert result.returncode == 2 and complaint in result.stdout, result.stdout


def test_the_launcher_names_a_binary_that_is_missing(project, tmp_path):
    shutil.copytree(project / "node_modules/toxiagent", tmp_path / "node_modules/toxiagent")
    for variables, complaint in [({}, "--omit=optional"), ({"TOXIAGENT_BINARY": "./gone"}, "./gone")]:
        result = node(tmp_path, LAUNCHER, **variables)
        assert result.returncode == 2 and complaint in result.stdout, result.stdout


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
def test_the_launcher_passes_a_signal_on_and_waits_for_the_cleanup(project, tmp_path, name):
    command = ["node", project / LAUNCHER, "check", "--", "sh", "-c", "echo $$ >new; mv new pid; exec sleep 60"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as launcher:
        eventually((tmp_path / "pid").exists, "the agent's start")
        launcher.send_signal(signal.Signals[name])
        assert launcher.wait(timeout=30) == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_the_launcher_dies_of_the_signal_that_killed_the_binary(project):
    for name in ["SIGKILL", "SIGTERM"]:
        result = node(project, LAUNCHER, "-c", f"kill -{name[3:]} $$", TOXIAGENT_BINARY="/bin/sh")
        assert result.returncode == -signal.Signals[name]


def test_vitest_passes_sound_tests_side_by_side_and_fails_the_others(project):
    (project / "manual.vitest.ts").write_text(documented("ts"))
    flags = ["run", "--reporter=json", "--outputFile=report.json"]
    output = node(project, "node_modules/vitest/vitest.mjs", *flags, TOXIAGENT_SEED="7").stdout
    files = {
        os.path.basename(file["name"]): file
        for file in json.loads((project / "report.json").read_text())["testResults"]
    }
    assert [files[name]["status"] for name in ["sound.vitest.ts", "manual.vitest.ts"]] == ["passed"] * 2, (
        files,
        output,
    )

    failures = {
        test["title"]: "".join(test["failureMessages"]) for test in files["flawed.vitest.ts"]["assertionResults"]
    }
    assert all("TOXIAGENT_SEED=7" in text and "with a control run" in text for text in failures.values()), failures
    assert "fail duplicate_write on POST /charges" in failures["keyless"]
    assert "POST /charges attempt 1: - dropped [lost_reply]" in failures["keyless"]
    unfired = {title: re.findall(r"`(\w+)` never fired", text) for title, text in failures.items()}
    assert unfired == {"keyless": [], "idle": ["error"], "removed": ["outage"], "declared": ["hang"]}


def test_node_test_passes_the_manuals_test_and_fails_the_others(project):
    (project / "manual.node.mjs").write_text(documented("js"))
    result = node(project, "--test", "--test-reporter=tap", "manual.node.mjs", "flawed.node.mjs", TOXIAGENT_SEED="7")
    assert re.findall(r"(?m)^not ok \d+ - (.*)", result.stdout) == ["keyless", "idle", "stuck"], result.stdout
    assert "# pass 1\n" in result.stdout and "`outage` never fired" in result.stdout
    assert "fail duplicate_write on POST /charges" in result.stdout and "TOXIAGENT_SEED=7" in result.stdout


def test_the_types_accept_the_tests_and_refuse_a_mistake(project):
    (project / "wrong.ts").write_text(
        'import { Server } from "toxiagent";\n(await Server.start()).llm.toxic("hang", { when: { frist: 1 } });\n'
    )
    flags = ["--noEmit", "--strict", "--allowJs", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
    result = node(project, ROOT / "npm/node_modules/typescript/bin/tsc", *flags, "sound.vitest.ts", "wrong.ts")
    [error] = [line for line in result.stdout.splitlines() if "error TS" in line]
    assert error.startswith("wrong.ts") and "frist" in error


def test_the_server_ends_with_a_process_that_is_killed(project):
    script = 'console.log((await (await import("toxiagent")).Server.start()).url); process.stdin.resume();'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", "--input-type=module", "--eval", script], cwd=project, **pipes) as process:
        port = int(process.stdout.readline().rsplit(b":", 1)[1])
        process.kill()

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) != 0

    eventually(is_closed, "the server's end")
