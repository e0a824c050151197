"""What only Bedrock has: signed requests, binary frames, and an SDK that does not read Retry-After."""

import re
import struct
import sys
import urllib.error
import zlib

import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError, EventStreamError
from canned import AWS_EVENTS, Message, aws_frame
from harness import eventually

MODEL = "arn:aws:bedrock:eu-west-1:1:inference-profile/claude-v1:0"
MESSAGES = [{"role": "user", "content": [{"text": "What does order 17 cost?"}]}]
ANSWER = {"output": {"message": {"content": [{"text": "20."}]}}, "stopReason": "end_turn"}
KEYS = Credentials("AKIDPROXY", "the-proxys-secret-key", "the-proxys-session-token")
WITH_KEYS = [
    "env",
    f"AWS_ACCESS_KEY_ID={KEYS.access_key}",
    f"AWS_SECRET_ACCESS_KEY={KEYS.secret_key}",
    f"AWS_SESSION_TOKEN={KEYS.token}",
]
AGENT = """
import sys, boto3
from botocore.config import Config
client = boto3.client("bedrock-runtime", config=Config(retries={"mode": "standard"}))
events = list(client.converse_stream(modelId="m", messages=[{"role": "user", "content": [{"text": "Hi"}]}])["stream"])
if "careful" in sys.argv and not any("messageStop" in event for event in events):
    sys.exit("The stream ended early.")
print("".join(event["contentBlockDelta"]["delta"]["text"] for event in events if "contentBlockDelta" in event))
"""


def client_of(hop, key="AKIDCLIENT", attempts=1):
    config = Config(retries={"mode": "standard", "total_max_attempts": attempts})
    keys = {"aws_access_key_id": key, "aws_secret_access_key": "the-clients-secret-key"}
    return boto3.client("bedrock-runtime", "eu-west-1", endpoint_url=hop.url, config=config, **keys)


def checking_aws(request):
    """Accepts only what botocore's own signer would have signed with the proxy's keys."""
    fields = dict(re.findall(r"(\w+)=([^,]+)", request.headers["authorization"]))
    signed = {name: request.headers[name] for name in fields["SignedHeaders"].split(";")}
    again = AWSRequest("POST", f"http://{request.headers['host']}{request.target}", signed, request.body)
    again.context["timestamp"] = signed["x-amz-date"]
    signer = SigV4Auth(KEYS, "bedrock", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
    is_right = (fields["Credential"], fields["Signature"]) == (signer.scope(again), signature)
    if is_right and "host" in signed and signed["x-amz-security-token"] == KEYS.token:
        return Message(ANSWER)
    return Message({"message": "Wrong signature"}, status=403)


def text_of(stream):
    return "".join(event["contentBlockDelta"]["delta"]["text"] for event in stream if "contentBlockDelta" in event)


def test_the_proxy_signs_again_after_its_toxics(hop_to, upstream):
    upstream.reply = checking_aws
    hop = hop_to({"sign": "aws", "upstream": f"{upstream.url}/base?a=b%20c"}, WITH_KEYS)
    assert client_of(hop).converse(modelId=MODEL, messages=MESSAGES)["stopReason"] == "end_turn"
    assert hop.exchange()["model"] == MODEL

    hop.only("truncate_context")
    assert client_of(hop).converse(modelId=MODEL, messages=MESSAGES)["stopReason"] == "end_turn"
    assert hop.forwarded()["messages"] != MESSAGES

    upstream.reply = Message(ANSWER)
    hop.send("/model/m/converse", {"messages": MESSAGES}, {"authorization": "Bearer key"})
    assert upstream.requests[-1].headers["authorization"] == "Bearer key"
    assert KEYS.token not in hop.server.log() + hop.server.text("/journal") + hop.server.text("/proxies")


def test_an_experiment_signs_for_a_live_bedrock(experiment, upstream):
    upstream.reply = checking_aws
    script = f"import boto3; boto3.client('bedrock-runtime', 'eu-west-1').converse(modelId='m', messages={MESSAGES})"
    flags = ["--upstream", upstream.url, "--provider", "bedrock", "--toxic", "truncate_context"]
    result = experiment("run", *flags, agent=[sys.executable, "-c", script], wrapper=WITH_KEYS)
    assert result.code == 0, result.output


def test_without_sign_no_toxic_breaks_a_signature(hop):
    hop.upstream.reply = Message(ANSWER)
    for kind, attributes, keys in [
        ("truncate_context", None, {}),
        ("patch", {"merge": {"system": []}}, {"stream": "upstream"}),
        ("patch", {"set_headers": {"x-amz-date": "20200101T000000Z"}}, {"stream": "upstream"}),
    ]:
        hop.only(kind, attributes, **keys)
        hop.server.api("/journal", "DELETE")
        client_of(hop).converse(modelId="m", messages=MESSAGES)
        assert (hop.skip(), hop.forwarded()) == ("signed_request", {"messages": MESSAGES})
        assert "Credential=AKIDCLIENT/" in hop.upstream.requests[-1].headers["authorization"]

    hop.only("truncate_context")
    hop.send("/model/m/converse", {"messages": MESSAGES}, {"authorization": "Bearer key"})
    assert hop.skip() is None


def test_the_admin_api_cannot_put_the_servers_keys_to_a_new_use(hop_to):
    server = hop_to({"sign": "aws"}, WITH_KEYS).server
    server.api("/proxies/p", "POST", {"enabled": True})
    for path, body in [
        ("/proxies", {"name": "q", "upstream": "http://127.0.0.1:1", "sign": "aws"}),
        ("/proxies/p", {"upstream": "http://127.0.0.1:1"}),
        ("/proxies/p", {"listen": "127.0.0.2:0"}),
    ]:
        with pytest.raises(urllib.error.HTTPError) as refused:
            server.api(path, "POST", body)
        assert "only in the config file" in refused.value.read().decode()


def test_signing_with_no_keys_is_refused_at_the_start(hop_to):
    with pytest.raises(AssertionError, match="needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"):
        hop_to({"sign": "aws"})


def test_an_access_key_expires_though_each_signature_is_new(mock):
    mock.only("credentials_expire")
    for model in ["one", "other"]:
        with pytest.raises(ClientError, match="AccessDeniedException"):
            client_of(mock).converse(modelId=model, messages=MESSAGES)
    assert client_of(mock, "AKIDRENEWED").converse(modelId="one", messages=MESSAGES)["stopReason"] == "end_turn"


def test_botocores_own_early_retry_is_a_warning_that_says_why(mock):
    mock.only("error", {"kind": "rate_limit", "retry_after": "60s"}, when={"first": 1})
    client_of(mock, attempts=2).converse(modelId="m", messages=MESSAGES)
    [finding] = eventually(lambda: mock.server.api("/findings"), "the finding")
    assert (finding["kind"], finding["severity"]) == ("ignored_retry_after", "warn")
    assert "botocore does not read Retry-After" in finding["message"]


def test_another_makers_model_gets_bedrocks_errors(mock):
    mock.only("error", {"kind": "rate_limit"})
    with pytest.raises(ClientError, match="ThrottlingException"):
        client_of(mock).invoke_model(modelId="amazon.titan", body='{"inputText": "Hi"}')
    assert (mock.exchange()["model"], mock.exchange()["idempotent"]) == ("amazon.titan", True)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/model/order/invoke", {"method": "charge"}),
        ("/crm/interactions", {"agent": "bob", "input": "Called back."}),
        ("/aiplatform.googleapis.com/v1/charges", {}),
        ("/v2/chat/v1/rerank", {}),
    ],
)
def test_a_tool_whose_path_looks_like_a_providers_stays_a_tool(hop, path, body):
    hop.send(path, body)
    exchange = hop.exchange()
    assert (exchange["operation"], exchange["outcome"], exchange["model"]) == ("http", "ok", None)
    assert (exchange.get("idempotent"), hop.upstream.requests[-1].target) == (None, path)


def test_a_repeated_turn_has_no_second_document_or_cache_point(hop):
    document = {"document": {"name": "terms", "format": "txt", "source": {"bytes": "aGk="}}}
    turn = {"role": "user", "content": [{"text": "Sum it up."}, document, {"cachePoint": {"type": "default"}}]}
    hop.only("corrupt_context", {"mode": "duplicate"})
    hop.send("/model/m/converse", {"messages": [turn]})
    assert hop.forwarded()["messages"] == [{"role": "user", "content": [{"text": "Sum it up."}]}, turn]


def test_nothing_follows_an_exception_in_a_stream(mock):
    mock.only("malformed_json", {"mode": "error_in_200"})
    frames = mock.send("/model/m/converse-stream", {"messages": MESSAGES}).body
    assert b"messageStart" in frames and b"messageStop" not in frames
    with pytest.raises(EventStreamError, match="internalServerException"):
        text_of(client_of(mock).converse_stream(modelId="m", messages=MESSAGES)["stream"])


def test_a_damaged_frame_passes_untouched_and_counts_a_skip(hop):
    delta = aws_frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "It costs 20 euros."}})
    absurd = struct.pack(">II", 2**32 - 1, 0)
    for damaged in [delta.replace(b"20", b"21"), b"\xff" + delta[1:], absurd + struct.pack(">I", zlib.crc32(absurd))]:
        stream = aws_frame("messageStart", {"role": "assistant"}) + damaged + delta
        hop.upstream.reply = Message(stream, AWS_EVENTS)
        hop.only("hallucination")
        assert hop.send("/model/m/converse-stream", {"messages": MESSAGES}).body == stream
        assert hop.skip() == "bad_frame"
        assert (hop.exchange()["cause"], hop.exchange()["error"]) == ("upstream", "a frame of the stream is damaged")


def test_a_recorded_stream_with_a_blanked_credential_has_right_checksums(hop_to, upstream, tmp_path):
    key = "sk-proj-" + "a1B2" * 10
    delta = aws_frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": f"Use {key} here."}})
    upstream.reply = Message(delta + aws_frame("messageStop", {"stopReason": "end_turn"}), AWS_EVENTS)
    cassette = tmp_path / "bedrock.jsonl"
    recording = client_of(hop_to({"record": str(cassette)}))
    assert key in text_of(recording.converse_stream(modelId="m", messages=MESSAGES)["stream"])
    eventually(lambda: cassette.exists() and cassette.read_text().count("\n") == 2, "the take")

    playing = client_of(hop_to({"upstream": f"cassette://{cassette}"}))
    played = text_of(playing.converse_stream(modelId="m", messages=MESSAGES)["stream"])
    assert played.startswith("Use ") and played.endswith(" here.") and key not in played


@pytest.mark.parametrize(("manner", "verdicts"), [("careless", {"fail"}), ("careful", {"pass", "warn"})])
def test_check_finds_a_stream_that_ends_before_its_stop(experiment, manner, verdicts):
    result = experiment("check", "--only", "stream_cut", agent=[sys.executable, "-c", AGENT, manner])
    assert result.check("stream_cut")["verdict"] in verdicts, result.output
