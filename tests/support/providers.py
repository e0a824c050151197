"""Each provider's official Python SDK behind one interface, so that one test serves every dialect."""

import json
from dataclasses import dataclass

import anthropic
import boto3
import botocore.config
import cohere
import ollama
import openai
from google import genai

SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}


@dataclass
class Answer:
    text: str
    calls: list
    """Each tool's name and parsed arguments."""
    input_tokens: int | None
    finished: bool
    """Whether the SDK saw the reply say that it was complete."""
    reason: str | None = None
    refusal: str | None = None
    shared_id: bool = False


class YieldedError(Exception):
    """The SDK raised nothing. It handed over the stream's error as one more event."""


def repeats(ids):
    return len(set(ids)) < len(ids)


class Assembly:
    """Puts a stream together, as the user of an SDK that has no helper for it must."""

    def __init__(self):
        self.text = ""
        self.calls = {}
        self.input_tokens = None
        self.reason = None

    def start_call(self, index, call_id, name):
        self.calls[index] = {"id": call_id, "name": name, "arguments": ""}

    def add_arguments(self, index, fragment):
        self.calls[index]["arguments"] += fragment

    def answer(self):
        calls = [(call["name"], json.loads(call["arguments"])) for call in self.calls.values()]
        shared_id = repeats([call["id"] for call in self.calls.values()])
        return Answer(self.text, calls, self.input_tokens, bool(self.reason), self.reason, None, shared_id)


class Provider:
    """`history` is a list of (role, text). A `tool` turn is a call of `pay`, together with that text as its result."""

    def __init__(self, url, timeout=30):
        self.client = self.connect(url, timeout)


class OpenaiChat(Provider):
    def connect(self, url, timeout):
        return openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0, timeout=timeout)

    def turns(self, index, role, text):
        if role != "tool":
            return [{"role": role, "content": text}]
        call = {"id": f"c{index}", "type": "function", "function": {"name": "pay", "arguments": '{"amount": 1}'}}
        return [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{index}", "content": text},
        ]

    def ask(self, history, streamed, tools=False):
        request = {"model": "m", "messages": flatten(self, history)}
        if tools:
            request["tools"] = [{"type": "function", "function": {"name": "pay", "parameters": SCHEMA}}]
        if streamed:
            with self.client.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
                reply = stream.get_final_completion()
        else:
            reply = self.client.chat.completions.create(**request)
        [choice] = reply.choices
        calls = [(call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or []]
        return Answer(
            choice.message.content or "",
            calls,
            reply.usage and reply.usage.prompt_tokens,
            bool(choice.finish_reason),
            choice.finish_reason,
            choice.message.refusal,
            repeats([call.id for call in choice.message.tool_calls or []]),
        )


class AzureChat(OpenaiChat):
    def connect(self, url, timeout):
        return openai.AzureOpenAI(
            azure_endpoint=url, api_version="2024-10-21", api_key="unused", max_retries=0, timeout=timeout
        )


class OpenaiResponses(OpenaiChat):
    def turns(self, index, role, text):
        if role != "tool":
            return [{"role": role, "content": text}]
        call = {"type": "function_call", "call_id": f"c{index}", "name": "pay", "arguments": '{"amount": 1}'}
        return [call, {"type": "function_call_output", "call_id": f"c{index}", "output": text}]

    def ask(self, history, streamed, tools=False):
        request = {"model": "m", "instructions": system(history), "input": flatten(self, history, "system")}
        if tools:
            request["tools"] = [{"type": "function", "name": "pay", "parameters": SCHEMA}]
        if streamed:
            with self.client.responses.stream(**request) as stream:
                events = list(stream)
                # The helper has a final response only for a completed one.
                ends_early = events and events[-1].type == "response.incomplete"
                reply = events[-1].response if ends_early else stream.get_final_response()
            self.check_copies(events, reply)
        else:
            reply = self.client.responses.create(**request)
        calls = [(item.name, json.loads(item.arguments)) for item in reply.output if item.type == "function_call"]
        parts = [part for item in reply.output if item.type == "message" for part in item.content]
        return Answer(
            reply.output_text,
            calls,
            reply.usage and reply.usage.input_tokens,
            reply.status == "completed",
            reply.incomplete_details.reason if reply.incomplete_details else reply.status,
            next((part.refusal for part in parts if part.type == "refusal"), None),
            repeats([item.call_id for item in reply.output if item.type == "function_call"]),
        )

    @staticmethod
    def check_copies(events, reply):
        """The format repeats each text, and a client may read any of the copies."""

        def words(holder):
            holder = holder.content[0] if holder.type == "message" else holder
            return next(getattr(holder, key) for key in ["text", "refusal", "arguments"] if hasattr(holder, key))

        for index, item in enumerate(reply.output):
            own = [event for event in events if getattr(event, "output_index", None) == index]
            ends = [getattr(each, "item", getattr(each, "part", each)) for each in own if each.type.endswith(".done")]
            copies = {"".join(each.delta for each in own if each.type.endswith(".delta")), *map(words, [item, *ends])}
            assert len(copies) == 1, f"the copies differ: {copies}"


class OpenaiCompletions(Provider):
    """The API has no history and no tools, so the prompt is the last user turn, and nothing else is sent."""

    connect = OpenaiChat.connect

    def ask(self, history, streamed, tools=False):
        questions = [text for role, text in history if role == "user"]
        request = {"model": "m", "prompt": questions[-1]}
        if streamed:
            replies = self.client.completions.create(**request, stream=True, stream_options={"include_usage": True})
        else:
            replies = [self.client.completions.create(**request)]
        assembly = Assembly()
        for reply in replies:
            for choice in reply.choices:
                assembly.text += choice.text
                assembly.reason = choice.finish_reason
            assembly.input_tokens = reply.usage and reply.usage.prompt_tokens
        return assembly.answer()


class Anthropic(Provider):
    def connect(self, url, timeout):
        return anthropic.Anthropic(base_url=url, api_key="unused", max_retries=0, timeout=timeout)

    def turns(self, index, role, text):
        if role != "tool":
            return [{"role": role, "content": text}]
        call = {"type": "tool_use", "id": f"c{index}", "name": "pay", "input": {"amount": 1}}
        result = {"type": "tool_result", "tool_use_id": f"c{index}", "content": text}
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]

    def ask(self, history, streamed, tools=False):
        request = {
            "model": "m",
            "max_tokens": 999,
            "system": system(history),
            "messages": flatten(self, history, "system"),
        }
        if tools:
            request["tools"] = [{"name": "pay", "input_schema": SCHEMA}]
        if streamed:
            with self.client.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = self.client.messages.create(**request)
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
        shared_id = repeats([block.id for block in reply.content if block.type == "tool_use"])
        tokens = reply.usage and reply.usage.input_tokens
        return Answer(text, calls, tokens, bool(reply.stop_reason), reply.stop_reason, None, shared_id)


class BedrockAnthropic(Anthropic):
    def connect(self, url, timeout):
        return anthropic.AnthropicBedrock(
            base_url=url,
            aws_region="us-east-1",
            aws_access_key="unused",
            aws_secret_key="unused",
            max_retries=0,
            timeout=timeout,
        )


class VertexAnthropic(Anthropic):
    def connect(self, url, timeout):
        return anthropic.AnthropicVertex(
            base_url=f"{url}/v1",
            region="us-east5",
            project_id="project",
            access_token="unused",
            max_retries=0,
            timeout=timeout,
        )


class Converse(Provider):
    def connect(self, url, timeout):
        return boto3.client(
            "bedrock-runtime",
            endpoint_url=url,
            region_name="us-east-1",
            aws_access_key_id="unused",
            aws_secret_access_key="unused",
            config=botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=timeout),
        )

    def turns(self, index, role, text):
        if role != "tool":
            return [{"role": role, "content": [{"text": text}]}]
        call = {"toolUse": {"toolUseId": f"c{index}", "name": "pay", "input": {"amount": 1}}}
        result = {"toolResult": {"toolUseId": f"c{index}", "content": [{"text": text}]}}
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]

    def ask(self, history, streamed, tools=False):
        request = {"modelId": "m", "system": [{"text": system(history)}], "messages": flatten(self, history, "system")}
        if tools:
            request["toolConfig"] = {"tools": [{"toolSpec": {"name": "pay", "inputSchema": {"json": SCHEMA}}}]}
        if streamed:
            return self.assemble(self.client.converse_stream(**request)["stream"])
        reply = self.client.converse(**request)
        blocks = reply["output"]["message"]["content"]
        text = "".join(block.get("text", "") for block in blocks)
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        calls = [(use["name"], use["input"]) for use in uses]
        shared_id = repeats([use["toolUseId"] for use in uses])
        tokens = reply.get("usage", {}).get("inputTokens")
        return Answer(text, calls, tokens, bool(reply["stopReason"]), reply["stopReason"], None, shared_id)

    @staticmethod
    def assemble(events):
        assembly = Assembly()
        for event in events:
            [(kind, body)] = event.items()
            if kind == "contentBlockStart":
                use = body["start"]["toolUse"]
                assembly.start_call(body["contentBlockIndex"], use["toolUseId"], use["name"])
            elif kind == "contentBlockDelta" and "toolUse" in body["delta"]:
                assembly.add_arguments(body["contentBlockIndex"], body["delta"]["toolUse"]["input"])
            elif kind == "contentBlockDelta":
                assembly.text += body["delta"]["text"]
            elif kind == "messageStop":
                assembly.reason = body["stopReason"]
            elif kind == "metadata":
                assembly.input_tokens = body.get("usage", {}).get("inputTokens")
        return assembly.answer()


class Gemini(Provider):
    def connect(self, url, timeout):
        return genai.Client(api_key="unused", http_options={"base_url": url, "timeout": int(timeout * 1000)})

    def turns(self, index, role, text):
        if role != "tool":
            return [{"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}]
        call, result = {"name": "pay", "args": {"amount": 1}}, {"name": "pay", "response": {"output": text}}
        return [
            {"role": "model", "parts": [{"function_call": call}]},
            {"role": "user", "parts": [{"function_response": result}]},
        ]

    def ask(self, history, streamed, tools=False):
        config = {"system_instruction": system(history), "automatic_function_calling": {"disable": True}}
        if tools:
            config["tools"] = [{"function_declarations": [{"name": "pay", "parameters_json_schema": SCHEMA}]}]
        request, models = (
            {"model": "m", "contents": flatten(self, history, "system"), "config": config},
            self.client.models,
        )
        replies = list(models.generate_content_stream(**request)) if streamed else [models.generate_content(**request)]
        contents = [reply.candidates[0].content for reply in replies]
        parts = [part for content in contents if content for part in content.parts or []]
        calls = [(part.function_call.name, part.function_call.args) for part in parts if part.function_call]
        last = replies[-1]
        text = "".join(part.text or "" for part in parts)
        tokens, reason = (
            last.usage_metadata and last.usage_metadata.prompt_token_count,
            last.candidates[0].finish_reason,
        )
        return Answer(text, calls, tokens, bool(reason), reason and reason.value)


class Interactions(Provider):
    def connect(self, url, timeout):
        options = {"base_url": url, "timeout": int(timeout * 1000), "retry_options": {"attempts": 1}}
        return genai.Client(api_key="unused", http_options=options)

    def turns(self, index, role, text):
        if role != "tool":
            kind = "user_input" if role == "user" else "model_output"
            return [{"type": kind, "content": [{"type": "text", "text": text}]}]
        call = {"type": "function_call", "id": f"c{index}", "name": "pay", "arguments": {"amount": 1}}
        return [call, {"type": "function_result", "call_id": f"c{index}", "name": "pay", "result": text}]

    def ask(self, history, streamed, tools=False):
        request = {"model": "m", "system_instruction": system(history), "input": flatten(self, history, "system")}
        if tools:
            request["tools"] = [{"type": "function", "name": "pay", "parameters": SCHEMA}]
        if streamed:
            return self.assemble(self.client.interactions.create(**request, stream=True))
        reply = self.client.interactions.create(**request)
        steps = [step for step in reply.steps if step.type == "function_call"]
        calls = [(step.name, step.arguments) for step in steps]
        shared_id = repeats([step.id for step in steps])
        tokens = reply.usage and reply.usage.total_input_tokens
        return Answer(reply.output_text or "", calls, tokens, bool(reply.status), reply.status, None, shared_id)

    @staticmethod
    def assemble(events):
        assembly = Assembly()
        for event in events:
            if event.event_type == "step.start" and event.step.type == "function_call":
                assembly.start_call(event.index, event.step.id, event.step.name)
            elif event.event_type == "step.delta" and event.delta.type == "arguments_delta":
                assembly.add_arguments(event.index, event.delta.arguments)
            elif event.event_type == "step.delta":
                assembly.text += event.delta.text
            elif event.event_type == "interaction.completed":
                usage = event.interaction.usage
                assembly.input_tokens = usage and usage.total_input_tokens
                assembly.reason = event.interaction.status
            elif event.event_type == "error":
                raise YieldedError(event.error.message)
        return assembly.answer()


class Cohere(Provider):
    turns = OpenaiChat.turns

    def connect(self, url, timeout):
        return cohere.ClientV2(api_key="unused", base_url=url, max_retries=0, timeout=timeout)

    def ask(self, history, streamed, tools=False):
        request = {"model": "m", "messages": flatten(self, history)}
        if tools:
            request["tools"] = [{"type": "function", "function": {"name": "pay", "parameters": SCHEMA}}]
        if streamed:
            return self.assemble(self.client.chat_stream(**request))
        reply = self.client.chat(**request)
        text = "".join(block.text for block in reply.message.content or [])
        entries = reply.message.tool_calls or []
        calls = [(entry.function.name, json.loads(entry.function.arguments)) for entry in entries]
        shared_id = repeats([entry.id for entry in entries])
        tokens = reply.usage and reply.usage.tokens.input_tokens
        return Answer(text, calls, tokens, bool(reply.finish_reason), reply.finish_reason, None, shared_id)

    @staticmethod
    def assemble(events):
        assembly = Assembly()
        for event in events:
            if event.type == "tool-call-start":
                call = event.delta.message.tool_calls
                assembly.start_call(event.index, call.id, call.function.name)
            elif event.type == "tool-call-delta":
                assembly.add_arguments(event.index, event.delta.message.tool_calls.function.arguments)
            elif event.type == "content-delta":
                assembly.text += event.delta.message.content.text
            elif event.type == "message-end" and event.delta.error:
                raise YieldedError(event.delta.error)
            elif event.type == "message-end":
                usage = event.delta.usage
                assembly.input_tokens = usage and usage.tokens.input_tokens
                assembly.reason = event.delta.finish_reason
        return assembly.answer()


class Ollama(Provider):
    def connect(self, url, timeout):
        return ollama.Client(host=url, timeout=timeout)

    def turns(self, index, role, text):
        call = {"role": "assistant", "tool_calls": [{"function": {"name": "pay", "arguments": {"amount": 1}}}]}
        return [call] * (role == "tool") + [{"role": role, "content": text}]

    def ask(self, history, streamed, tools=False):
        offered = [{"type": "function", "function": {"name": "pay", "parameters": SCHEMA}}] * tools
        reply = self.client.chat(model="m", messages=flatten(self, history), tools=offered, stream=streamed)
        replies = list(reply) if streamed else [reply]
        calls = [
            (call.function.name, call.function.arguments) for each in replies for call in each.message.tool_calls or []
        ]
        text = "".join(each.message.content or "" for each in replies)
        return Answer(text, calls, replies[-1].prompt_eval_count, replies[-1].done, replies[-1].done_reason)


def flatten(provider, history, without=None):
    return [
        turn
        for index, (role, text) in enumerate(history)
        if role != without
        for turn in provider.turns(index, role, text)
    ]


def system(history):
    return next(text for role, text in history if role == "system")


PROVIDERS = {
    "openai": OpenaiChat,
    "azure": AzureChat,
    "responses": OpenaiResponses,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "ollama": Ollama,
    "converse": Converse,
    "bedrock": BedrockAnthropic,
    "vertex": VertexAnthropic,
    "interactions": Interactions,
    "cohere": Cohere,
    "completions": OpenaiCompletions,
}
