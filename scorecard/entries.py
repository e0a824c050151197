"""The frameworks and command-line agents of the scorecard, at pinned versions."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from services import Service

AGENTS = Path(__file__).resolve().parent / "agents"
QUESTION = "What does order 4417 cost?"
# The proofs look for the start and the end of this answer.
START = "Order 44"
END = "can still be changed."
ANSWER = f"Order 4417 costs 19.90 euros. It was placed on Monday and has not shipped yet, so it {END}"

FUNCTIONS = {"add": "-", "sub": "-", "mul": "*", "div": "/"}
BUGGY_FILE = "\n\n".join(f"def {name}(a, b):\n    return a {sign} b\n" for name, sign in FUNCTIONS.items())
FIXED_FILE = BUGGY_FILE.replace("a - b", "a + b", 1)

OPENAI = "openai==3.76.1"
ANTHROPIC = "anthropic==2.25.0"
HTTPX = "httpx==0.29.0"

# The network namespace is private, so every port is free.
SHOP_PORT, MODEL_PORT, ADMIN_PORT, WEB_PORT = 9000, 8080, 8474, 8000
SHOP_URL = f"http://127.0.0.1:{SHOP_PORT}"
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
ADMIN = f"127.0.0.1:{ADMIN_PORT}"


@dataclass(frozen=True)
class Environment:
    """A virtual environment or a folder of npm packages. Frameworks ask for different versions of the SDKs."""

    name: str
    pip: tuple[str, ...] = ()
    npm: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    name: str
    environment: Environment
    command: tuple[str, ...]
    # What the experiment's mock answers, or None if a service answers in its place.
    reply: str | None = ANSWER
    uses_shop: bool = False
    flags: tuple[str, ...] = ()
    # The files of its working folder.
    files: dict[str, str] = field(default_factory=dict)
    services: tuple[Service, ...] = ()


def python(script: str) -> tuple[str, ...]:
    return ("python", str(AGENTS / script))


def shell(script: str) -> tuple[str, ...]:
    return ("bash", str(AGENTS / script))


OPENAI_AGENTS = Environment("agents", pip=("openai-agents==0.30.0", "mcp==2.4.1", OPENAI, HTTPX))
SDKS = Environment("sdks", pip=(OPENAI, "stripe==17.2.0", "fastapi==0.169.1", "uvicorn==0.58.0", "websockets==17.4"))
PYDANTIC = Environment("pydantic", pip=("pydantic-ai-slim[openai,anthropic]==2.84.0", OPENAI, ANTHROPIC))
NODE = Environment(
    "node",
    npm=(
        "ai@6.0.347",
        "@ai-sdk/openai@3.0.141",
        "zod@4.6.7",
        "@openai/codex@0.177.3",
        "@google/gemini-cli@0.72.0",
        "opencode-ai@1.19.5",
    ),
)
LLM_TOOL = 'def get_order(number: int) -> str:\n    "Looks an order up."\n    return "1990 cents"'
AIDER_OFF = "git analytics check-update show-release-notes show-model-warnings detect-urls pretty auto-lint fancy-input"
NO_TOOLS = ("--call-tools", "none")

MOCK = Service("mock", ("toxiagent", "serve", "--config", "mock.yaml", "--admin", ADMIN, "--seed", "1"), ADMIN_PORT)
WEB = Service(
    "uvicorn",
    ("uvicorn", "fastapi_service:app", "--app-dir", str(AGENTS), "--port", str(WEB_PORT)),
    WEB_PORT,
    {"OPENAI_BASE_URL": f"{MODEL_URL}/v1", "OPENAI_API_KEY": "placeholder", "PYTHONDONTWRITEBYTECODE": "1"},
)
REALTIME = Service("realtime", (*python("realtime_stub.py"), str(MODEL_PORT), ANSWER), MODEL_PORT)
OWN_MODEL = ("--upstream", MODEL_URL, "--provider", "openai")

ENTRIES = [
    Entry("openai-agents", OPENAI_AGENTS, python("openai_agents_stream.py"), uses_shop=True),
    Entry("pydantic-ai", PYDANTIC, python("pydantic_stream.py")),
    Entry("pydantic-ai-fallback", PYDANTIC, python("pydantic_fallback.py")),
    Entry(
        "langgraph",
        Environment(
            "langgraph", pip=("langgraph==1.3.6", "langchain==1.7.1", "langchain-anthropic==1.9.3", ANTHROPIC, HTTPX)
        ),
        python("langgraph_agent.py"),
        uses_shop=True,
    ),
    Entry(
        "smolagents",
        Environment("smolagents", pip=("smolagents[openai]==1.26.0", OPENAI)),
        python("smolagents_code.py"),
        reply=f"Thought: I know this.\n<code>\nfinal_answer({ANSWER!r})\n</code>",
    ),
    Entry(
        "google-adk", Environment("adk", pip=("google-adk==2.17.1", "google-genai==3.12.0")), python("adk_runner.py")
    ),
    Entry(
        "llm",
        Environment("llm", pip=("llm==0.36", OPENAI)),
        ("llm", "--no-log", "--model", "gpt-4o-mini", "--functions", LLM_TOOL, QUESTION),
    ),
    Entry(
        "aider",
        Environment("aider", pip=("aider-chat==0.86.2",)),
        (
            *("aider", "--model", "gpt-4o-mini", "--edit-format", "whole"),
            *(f"--no-{feature}" for feature in AIDER_OFF.split()),
            *("--message", "Fix add.", "calc.py"),
        ),
        reply=f"calc.py\n```\n{FIXED_FILE}```\n",
        files={"calc.py": BUGGY_FILE},
    ),
    Entry("strands", Environment("strands", pip=("strands-agents==1.70.0",)), python("strands_bedrock.py")),
    Entry("vercel-ai", NODE, ("node", "vercel.mjs"), uses_shop=True),
    Entry("codex", NODE, shell("codex.sh"), flags=NO_TOOLS),
    Entry("gemini-cli", NODE, shell("gemini.sh"), flags=NO_TOOLS),
    Entry("opencode", NODE, shell("opencode.sh")),
    Entry(
        "openai-stripe",
        SDKS,
        python("openai_stripe.py"),
        flags=("--intercept", "--tool-host", f"api.stripe.com={SHOP_URL}"),
    ),
    Entry("codex-default", NODE, shell("codex_default.sh"), flags=("--intercept", *NO_TOOLS)),
    Entry(
        "openai-agents-mcp",
        OPENAI_AGENTS,
        python("openai_agents_mcp.py"),
        uses_shop=True,
        flags=("--mcp-command", "python"),
    ),
    Entry(
        "fastapi",
        SDKS,
        ("curl", "-sS", "--fail-with-body", f"http://127.0.0.1:{WEB_PORT}/ask?question={quote(QUESTION)}"),
        reply=None,
        flags=("--attach", ADMIN),
        services=(MOCK, WEB),
    ),
    Entry(
        "openai-recorded",
        SDKS,
        python("openai_timed.py"),
        reply=None,
        flags=(*OWN_MODEL, "--record", "cassette.jsonl"),
        services=(MOCK,),
    ),
    Entry("openai-realtime", SDKS, python("openai_realtime.py"), reply=None, flags=OWN_MODEL, services=(REALTIME,)),
]
