"""The steps of action.yml, run as a runner runs them, against a release that is served from this machine."""

import functools
import os
import re
import shlex
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from harness import BINARY, ROOT
from scripts import PRELUDE

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
VERSION = re.search(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[1]


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """A server with GitHub's layout, and the release `9.9.9`, whose archive is damaged."""
    root = tmp_path_factory.mktemp("releases")
    folder = root / "team/toxiagent/releases/download"
    subprocess.run([ROOT / "deploy/archive.sh", BINARY, folder / f"v{VERSION}"], check=True)
    (folder / "v9.9.9").mkdir()
    for file in (folder / f"v{VERSION}").iterdir():
        content = file.read_bytes()[:1000]
        (folder / "v9.9.9" / file.name.replace(VERSION, "9.9.9")).write_bytes(content)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Job:
    def __init__(self, folder, server_url, inputs):
        assert set(inputs) <= set(ACTION["inputs"])
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
        self.context = {f"inputs.{name}": value for name, value in inputs.items()}
        self.context["github.action_repository"] = "team/toxiagent"
        self.folder = folder
        self.files = {name: folder / name for name in ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"]}
        for file in self.files.values():
            file.write_text("")
        self.environment = os.environ | {name: str(file) for name, file in self.files.items()}
        self.environment |= {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(folder)}
        self.environment |= {"GITHUB_SERVER_URL": server_url, "PYTHONPATH": str(ROOT / "tests/agents")}
        self.log = ""
        for step in ACTION["runs"]["steps"]:
            if "run" in step and self.run(step) != 0:
                break

    def expanded(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: self.context[found[1]], text)

    def run(self, step):
        assert "${{" not in step["run"], "an input in a script could be run as code"
        variables = self.environment | {name: self.expanded(value) for name, value in step["env"].items()}
        variables["PATH"] = os.pathsep.join([*self.files["GITHUB_PATH"].read_text().split(), os.environ["PATH"]])
        command = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        folder = self.folder / self.expanded(step.get("working-directory", "."))
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        finished = subprocess.run(command, cwd=folder, env=variables, text=True, timeout=200, **options)
        self.log += finished.stdout
        self.code = finished.returncode
        for line in self.files["GITHUB_OUTPUT"].read_text().splitlines():
            name, _, value = line.partition("=")
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return self.code

    def output(self, name):
        return self.expanded(ACTION["outputs"][name]["value"])

    @property
    def summary(self):
        return self.files["GITHUB_STEP_SUMMARY"].read_text()


def test_the_action_installs_a_release_fails_the_job_and_leaves_its_report(releases, tmp_path):
    (tmp_path / "my app").mkdir()
    (tmp_path / "my app/my agent.py").write_text(PRELUDE + 'print(ask(stream=True)[0]["content"])')
    reply = "It costs $(touch ran) in all, as `id` says."
    inputs = {"working-directory": "my app", "command": "python3 -S 'my agent.py'"}
    inputs["args"] = f"--only stream_cut\n--reply {shlex.quote(reply)}\n"
    job = Job(tmp_path, releases, inputs)
    assert (job.code, job.output("exit-code")) == (1, "1"), job.log
    assert f"toxiagent {VERSION}" in job.log and "\n::error title=toxiagent%3A stream_cut POST" in job.log
    assert "| FAIL | stream_cut |" in job.summary
    uploaded = job.expanded(ACTION["runs"]["steps"][-1]["with"]["path"])
    assert uploaded == job.output("report") == str(tmp_path / "my app/toxiagent-report")
    assert (tmp_path / "my app/toxiagent-report/report.html").exists() and not list(tmp_path.rglob("ran"))

    (tmp_path / "my app/known.txt").write_text("stream_cut\n")
    inputs["args"] += "--known-failures known.txt"
    assert Job(tmp_path, releases, inputs).code == 0


def test_a_check_with_no_results_does_not_show_an_earlier_report(releases, tmp_path):
    (tmp_path / "toxiagent-report").mkdir()
    (tmp_path / "toxiagent-report/report.md").write_text("All passed.")
    job = Job(tmp_path, "", {"releases-url": f"{releases}/team/toxiagent/releases/download/", "version": f"v{VERSION}"})
    assert job.code == 2 and "name the agent's command" in job.log, job.log
    assert job.summary.startswith("toxiagent exited 2 before it had any results")


@pytest.mark.parametrize(
    ("version", "cause"), [("9.9.9", "does not match"), ("8.8.8", "is released"), ("../x", "must look like")]
)
def test_a_release_that_is_damaged_or_missing_is_not_installed(releases, tmp_path, version, cause):
    job = Job(tmp_path, releases, {"version": version})
    assert job.code == 2 and cause in job.log and job.files["GITHUB_PATH"].read_text() == "", job.log
