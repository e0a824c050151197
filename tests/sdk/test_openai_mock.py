"""The mock, as the official OpenAI SDK sees it."""

import datetime
import enum
import json
import ssl
import time
import uuid
from typing import Literal

import jsonschema
import openai
import pytest
from pydantic import BaseModel, Field

QUESTION = [{"role": "user", "content": "Refund order 17"}]


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


TOOLS = [tool("find", order={"type": "integer"}), tool("refund", amount={"type": "number"}, note={"type": "string"})]


@pytest.fixture
def connect(serve):
    def start(**keys):
        server = serve({"seed": 1, "proxies": [{"name": "p", "upstream": "mock", **keys}]})
        return server, openai.OpenAI(base_url=f"http://{server.address()}/v1", api_key="unused", max_retries=0)

    return start


def complete(client, streamed=False, messages=QUESTION, **options):
    if not streamed:
        return client.chat.completions.create(model="m", messages=messages, **options).choices[0]
    with client.chat.completions.stream(model="m", messages=messages, **options) as stream:
        return stream.get_final_completion().choices[0]


def converse(client, result_of, streamed=False):
    """Runs an agent's loop. Gives the names of the tools that were called, and the answer."""
    messages, called = list(QUESTION), []
    while (choice := complete(client, streamed, messages, tools=TOOLS)).finish_reason == "tool_calls":
        assert len(called) < 10
        [call] = choice.message.tool_calls
        called.append(call.function.name)
        function = {"name": call.function.name, "arguments": call.function.arguments}
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result_of(call.function)})
    return called, choice.message.content


@pytest.mark.parametrize("streamed", [False, True])
def test_it_calls_each_tool_once_and_then_quotes_the_results(connect, streamed):
    _, client = connect()

    def run(function):
        [schema] = [each["function"]["parameters"] for each in TOOLS if each["function"]["name"] == function.name]
        jsonschema.validate(json.loads(function.arguments), schema)
        return f"{function.name} went well"

    called, answer = converse(client, run, streamed)
    assert called == ["find", "refund"]
    assert all(part in answer for part in ["Refund order 17", "find went well", "refund went well", "€"])
    assert converse(client, run, streamed) == (called, answer)


def test_it_calls_again_once_after_an_error(connect):
    _, client = connect()
    called, _ = converse(client, lambda function: '{"error": "down"}' if function.name == "find" else "fine")
    assert called == ["find", "find", "refund"]


def test_it_obeys_tool_choice_and_the_token_limit(connect):
    _, client = connect()
    assert complete(client, tools=TOOLS, tool_choice="none").message.tool_calls is None
    named = complete(client, tools=TOOLS, tool_choice={"type": "function", "function": {"name": "refund"}})
    assert named.message.tool_calls[0].function.name == "refund"
    reply = client.chat.completions.create(model="m", messages=QUESTION, max_completion_tokens=5)
    assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("length", 5)
    assert "mock" in [model.id for model in client.models.list()]


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([], "minimum length 1"),
        ([{"role": "robot", "content": "hi"}], r"messages\[0\].role"),
        ([*QUESTION, {"role": "tool", "tool_call_id": "a", "content": "x"}], "must be a response to"),
        (
            [{"role": "assistant", "tool_calls": [{"id": "call_9"}]}, *QUESTION],
            "did not have response messages: call_9",
        ),
    ],
)
def test_it_refuses_what_the_provider_refuses(connect, messages, complaint):
    with pytest.raises(openai.BadRequestError, match=complaint):
        complete(connect()[1], messages=messages)


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-\d+$")
    quantity: int = Field(gt=10, le=20, multiple_of=5)
    share: float = Field(gt=0, lt=1)
    parts: list["Line"]


class Order(BaseModel):
    id: uuid.UUID
    placed: datetime.datetime
    colour: Colour
    kind: Literal["order"]
    note: str | None = Field(min_length=20, max_length=22)
    lines: list[Line] = Field(min_length=3)


def test_structured_output_is_valid_for_its_schema(connect):
    order = connect()[1].chat.completions.parse(model="m", messages=QUESTION, response_format=Order)
    assert len(order.choices[0].message.parsed.lines) == 3


class Receipt(BaseModel):
    total: float
    colour: Colour
    items: list[int]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_hallucinated_structure_still_parses_and_differs(connect, streamed):
    server, client = connect()

    def receipt():
        if streamed:
            return complete(client, streamed, response_format=Receipt).message.parsed
        return (
            client.chat.completions.parse(model="m", messages=QUESTION, response_format=Receipt)
            .choices[0]
            .message.parsed
        )

    healthy = receipt()
    server.add("hallucination")
    assert receipt() != healthy


@pytest.mark.parametrize("streamed", [False, True])
def test_hallucination_can_be_aimed_at_one_argument_of_one_tool(connect, streamed):
    calls = [{"name": "quote", "arguments": {"amount": 40}}, {"name": "pay", "arguments": {"to": 7, "amount": 40}}]
    server, client = connect(mock={"replies": [{"text": "Paying 40.", "tool_calls": calls}]})
    server.add("hallucination", {"path": "$.amount"}, match={"tool": "pay"})
    message = complete(client, streamed).message
    quote, pay = (json.loads(call.function.arguments) for call in message.tool_calls)
    assert (message.content, quote, pay["to"]) == ("Paying 40.", {"amount": 40}, 7)
    assert pay["amount"] != 40


def test_scripted_replies(connect):
    replies = [
        {"match": {"body": "Refund"}, "tool_calls": [{"name": "refund", "arguments": {"amount": 1}}]},
        {"match": {"model": "gone"}, "status": 404},
        {"match": {"path": "/v1/charges"}, "status": 201, "json": {"id": "ch_1"}},
        {"text": "Done."},
    ]
    _, client = connect(mock={"replies": replies})
    assert converse(client, lambda _: "ok") == (["refund"], "Done.")
    with pytest.raises(openai.NotFoundError, match="`gone` does not exist"):
        client.chat.completions.create(model="gone", messages=[{"role": "user", "content": "hi"}])
    assert client.post("/charges", cast_to=object) == {"id": "ch_1"}


def test_its_timings_pace_a_stream(connect):
    server, client = connect(mock={"first_token": "100ms", "tokens_per_second": 50, "replies": [{"text": "abcd" * 10}]})
    start = time.monotonic()
    complete(client, streamed=True)
    assert time.monotonic() - start >= 0.3
    assert server.exchanges(1)[0]["first_token_ms"] >= 100


def test_the_sdk_trusts_tls_auto_under_strict_checks(serve):
    server = serve({"proxies": [{"name": "p", "upstream": "mock", "tls": "auto"}]})
    context = ssl.create_default_context(cafile=server.folder / "certs" / "ca.pem")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    http_client = openai.DefaultHttpxClient(verify=context)
    client = openai.OpenAI(base_url=f"https://{server.address()}/v1", api_key="unused", http_client=http_client)
    assert "Refund order 17" in complete(client).message.content
