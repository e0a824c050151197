"""The README's first screen, and the manual's configs, toxic specs and links."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from harness import BINARY, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_quick_start_gets_an_answer_then_a_429_then_a_spent_budget(serve):
    server = serve((ROOT / "proxies.yaml").read_text(), "--listen", "127.0.0.1:0")
    script = blocks(ROOT / "README.md", "sh")[2]
    script = script.replace("127.0.0.1:8080", server.address("openai")).replace("127.0.0.1:8474", server.admin)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = subprocess.run(["sh", "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True).stdout
    promised = re.findall(r" # (.*?)(?: …)?$", script, re.MULTILINE)
    assert len(promised) == 3
    assert re.search(".*".join(map(re.escape, promised)), output, re.DOTALL), output


def test_every_config_in_the_manual_is_valid(tmp_path):
    configs = [block for page in PAGES for block in blocks(page, "yaml")]
    assert len(configs) >= 5
    for config in configs:
        if config.startswith("- "):
            config = "proxies:\n- name: p\n  upstream: mock\n  toxics:\n" + re.sub(r"(?m)^", "  ", config)
        (tmp_path / "proxies.yaml").write_text(config)
        result = subprocess.run([BINARY, "validate"], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


def test_every_toxic_spec_in_the_manual_is_accepted(serve):
    server = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    lines = [line for page in PAGES for line in re.findall(r"(?m)^toxiagent (toxic add .*)", page.read_text())]
    for line in lines:
        subprocess.run([BINARY, *shlex.split(line, comments=True), "--admin", server.admin], check=True)
    assert len(server.api("/proxies/p/toxics")) == len(lines) >= 5


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / target if target else page).read_text(errors="replace")
            headings = re.findall(r"(?m)^#+ (.*)", text)
            slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, (page, anchor)


def test_getting_started_finds_its_bug_and_then_its_fix(experiment):
    page = ROOT / "docs/getting-started.md"
    flawed, fixed = ([sys.executable, "-c", script] for script in blocks(page, "python"))
    row = experiment("check", "--only", "stream_cut", agent=flawed).check("stream_cut")
    assert f"FAIL  stream_cut  {row['route']}  {row['message']}" in page.read_text()
    assert [experiment("replay", row["replay"], agent=each).code for each in [flawed, fixed]] == [1, 0]
