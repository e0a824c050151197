"""What a table of outcomes cannot say about each dialect: how it is judged and counted, and toxics' attributes."""

import math

import ollama
import openai
import pytest
from matrix import HISTORY, every_dialect
from providers import PROVIDERS


@every_dialect
def test_healthy_text_is_accepted_judged_and_counted(cell):
    answer = cell.ask()
    assert "Where is order 4417?" in answer.text and answer.finished
    exchange = cell.exchange()
    assert [exchange[key] for key in ["operation", "model", "streaming", "outcome"]] == [
        "chat",
        "m",
        cell.streamed,
        "ok",
    ]
    output = math.ceil(len(answer.text.encode()) / 4)
    assert exchange["tokens"] == {"input": answer.input_tokens, "output": output, "estimated": False}
    assert (exchange["first_token_ms"] is not None) == cell.streamed


def test_healthy_tool_calls_are_accepted_and_their_results_quoted(cell):
    assert cell.ask(tools=True).calls == [("pay", {"amount": 3})]
    answer = cell.ask([*HISTORY, ("tool", "paid in full")], tools=True)
    assert (answer.calls, "paid in full" in answer.text) == ([], True)


@every_dialect
def test_an_errors_message_reaches_the_exception(cell):
    cell.only("error", {"message": "These very words"})
    with pytest.raises(Exception, match="These very words"):
        cell.ask()


def test_truncate_context(cell):
    history = [*HISTORY[:2], ("tool", "an old result"), *HISTORY[2:], ("tool", "a new result")]
    shortest = cell.ask([HISTORY[0], HISTORY[3]]).input_tokens
    sizes = [cell.ask(history).input_tokens]
    for side in ["start", "middle", "end"]:
        for keep in [0.8, 0.4, 0]:
            cell.only("truncate_context", {"keep": keep, "from": side})
            # The mock refuses a history whose calls and results do not pair.
            sizes.append(cell.ask(history).input_tokens)
        assert sizes[0] > sizes[-3] >= sizes[-2] >= sizes[-1] == shortest
    cell.only("truncate_context", {"keep": 0, "keep_system": False})
    assert cell.ask(history).input_tokens < shortest


def test_hallucination(cell):
    healthy = cell.ask()
    for mode in ["wrong_value", "fabricate", "contradict", "fake_reference", "outdated", "partial_truth"]:
        cell.only("hallucination", {"mode": mode})
        answer = cell.ask()
        planted = cell.exchange()["toxics"][0]["detail"]["planted"]
        assert answer.finished and answer.text != healthy.text and answer.text.startswith("You asked"), mode
        assert all(change["now"] in answer.text for change in planted), mode

    cell.only("hallucination", {"path": "$.amount", "text": "900"}, match={"tool": "pay"})
    assert cell.ask(tools=True).calls == [("pay", {"amount": 900})]
    assert cell.ask() == healthy
    cell.only("hallucination", **{"except": {"tool": "pay"}})
    assert cell.ask(tools=True).calls == [("pay", {"amount": 3})]


@every_dialect
def test_an_error_event_from_the_upstream_is_blamed_on_it(serve, dialect):
    mock = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    mock.add("malformed_json", {"mode": "error_in_200"})
    server = serve({"proxies": [{"name": "p", "upstream": f"http://{mock.address()}"}]})
    with pytest.raises(Exception, match="(?i)error"):
        PROVIDERS[dialect](f"http://{server.address()}").ask(HISTORY, streamed=True)
    [exchange] = server.exchanges(1)
    assert [exchange[key] for key in ["outcome", "cause", "error"]] == [
        "corrupted",
        "upstream",
        "the stream reported an error",
    ]


def test_embeddings_model_lists_and_ollamas_generate(serve):
    server = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    clients = {name: provider(f"http://{server.address()}").client for name, provider in PROVIDERS.items()}
    texts = ["the red fox", "a red fox", "tax return"]
    vectors = [each.embedding for each in clients["openai"].embeddings.create(model="m", input=texts).data]
    assert math.dist(vectors[0], vectors[1]) < math.dist(vectors[0], vectors[2]) and len(vectors[0]) == 1536
    as_floats = clients["azure"].embeddings.create(model="m", input=texts[0], encoding_format="float").data[0].embedding
    assert as_floats == pytest.approx(vectors[0]) == clients["ollama"].embed(model="m", input=texts).embeddings[0]
    assert {(each["operation"], each["outcome"], each["tokens"]["estimated"]) for each in server.exchanges(3)} == {
        ("embeddings", "ok", False)
    }

    assert "mock" in [model.id for model in clients["anthropic"].models.list()]
    assert "models/mock" in [model.name for model in clients["gemini"].models.list()]
    assert "mock" in [model.model for model in clients["ollama"].list().models]
    assert "“hi”" in "".join(line.response for line in clients["ollama"].generate(model="m", prompt="hi", stream=True))

    server.add("error", {"kind": "content_filter"})
    with pytest.raises(openai.BadRequestError) as caught:
        clients["azure"].embeddings.create(model="m", input="x")
    assert caught.value.code == "content_filter"
    with pytest.raises(ollama.ResponseError):
        clients["ollama"].embed(model="m", input="x")


def test_a_rest_api_with_a_providers_path_stays_plain(serve):
    server = serve({"proxies": [{"name": "p", "upstream": "mock", "mock": {"replies": [{"json": {"sent": True}}]}}]})
    client = PROVIDERS["openai"](f"http://{server.address()}").client
    for path in ["/messages", "/responses", "/embeddings", "/api/chat"]:
        assert client.post(path, body={"to": "+1", "text": "hi"}, cast_to=object) == {"sent": True}
    assert {(each["operation"], each["outcome"]) for each in server.exchanges(4)} == {("http", "ok")}
