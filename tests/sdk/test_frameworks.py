"""LiteLLM and LangChain classify injected errors as they would the provider's."""

import anthropic
import litellm
import openai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.exceptions import ContextOverflowError
from langchain_openai import ChatOpenAI

litellm.telemetry = False


@pytest.fixture
def failing(serve):
    def start(kind):
        server = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
        server.add("error", {"kind": kind})
        return f"http://{server.address()}"

    return start


@pytest.mark.parametrize(
    ("model", "path"), [("openai/gpt-4o", "/v1"), ("anthropic/claude-x", ""), ("gemini/gemini-x", "/v1beta")]
)
@pytest.mark.parametrize(
    ("kind", "raised"),
    [("context_overflow", litellm.ContextWindowExceededError), ("rate_limit", litellm.RateLimitError)],
)
def test_litellm(failing, model, path, kind, raised):
    with pytest.raises(raised):
        litellm.completion(
            model, [{"role": "user", "content": "hi"}], api_base=failing(kind) + path, api_key="unused", max_retries=0
        )


@pytest.mark.parametrize(
    ("chat", "path", "options", "rate_limit"),
    [
        (ChatOpenAI, "/v1", {}, openai.RateLimitError),
        (ChatOpenAI, "/v1", {"use_responses_api": True}, openai.RateLimitError),
        (ChatAnthropic, "", {}, anthropic.RateLimitError),
    ],
)
def test_langchain(failing, chat, path, options, rate_limit):
    for kind, raised in [("context_overflow", ContextOverflowError), ("rate_limit", rate_limit)]:
        with pytest.raises(raised):
            chat(model="m", base_url=failing(kind) + path, api_key="unused", max_retries=0, **options).invoke("hi")
