"""Asks one question with each client that is named in the arguments, and prints `name: answer`.

No client has a URL in its code, so each goes where the environment sends it. The question is the client's name.
Each function imports its own library, since a run that needs few of them should not wait for them all.
"""

import os
import sys
import traceback
from functools import partial
from unittest.mock import patch

AZURE_VERSION = "2024-10-21"
BEDROCK_CLAUDE = "anthropic.claude-sonnet-4-5-20250929-v1:0"
VERTEX_PROJECT = "shop"
VERTEX_REGION = "us-east5"


def messages(question):
    return [{"role": "user", "content": question}]


def openai_chat(class_name, question, **options):
    import openai

    client = getattr(openai, class_name)(max_retries=0, **options)
    return client.chat.completions.create(model="gpt-4o", messages=messages(question)).choices[0].message.content


def openai_responses(class_name, question, **options):
    import openai

    client = getattr(openai, class_name)(max_retries=0, **options)
    return client.responses.create(model="gpt-4o", input=question).output_text


def anthropic_messages(class_name, model, question, **options):
    import anthropic

    client = getattr(anthropic, class_name)(max_retries=0, **options)
    return client.messages.create(model=model, max_tokens=500, messages=messages(question)).content[0].text


def google_genai(question, **options):
    from google import genai

    with genai.Client(**options) as client:
        return client.models.generate_content(model="gemini-2.5-flash", contents=question).text


def ollama_chat(question):
    import ollama

    return ollama.chat("llama3", messages(question)).message.content


def boto3_converse(question):
    import boto3

    client = boto3.client("bedrock-runtime")
    reply = client.converse(modelId=BEDROCK_CLAUDE, messages=[{"role": "user", "content": [{"text": question}]}])
    return reply["output"]["message"]["content"][0]["text"]


def cohere_chat(question):
    import cohere

    return cohere.ClientV2().chat(model="command-a-03-2025", messages=messages(question)).message.content[0].text


def langchain_openai(question):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="gpt-4o", max_retries=0).invoke(question).text


def langchain_anthropic(question):
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(model="claude-x", max_retries=0).invoke(question).text


def pydantic_ai_agent(model, question):
    from pydantic_ai import Agent

    return Agent(model).run_sync(question).output


def requests_post(question):
    import requests

    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = requests.post(url, json={"model": "gpt-4o", "messages": messages(question)}, timeout=30)
    return reply.json()["choices"][0]["message"]["content"]


def genai_vertex_from_variables(question):
    """Google's agent kit names the project this way, and the client then builds its URL by other rules."""
    with patch.dict(os.environ, GOOGLE_CLOUD_PROJECT=VERTEX_PROJECT, GOOGLE_CLOUD_LOCATION=VERTEX_REGION):
        return google_genai(question, vertexai=True)


def litellm_completion(model, question, **options):
    import litellm

    litellm.telemetry = False
    litellm.suppress_debug_info = True
    return litellm.completion(model, messages(question), max_retries=0, **options).choices[0].message.content


litellm_vertex = partial(litellm_completion, vertex_project=VERTEX_PROJECT, vertex_location=VERTEX_REGION)

CLIENTS = {
    "openai": partial(openai_chat, "OpenAI"),
    "openai-responses": partial(openai_responses, "OpenAI"),
    "openai-azure": partial(openai_chat, "AzureOpenAI", api_version=AZURE_VERSION),
    "openai-mantle": partial(openai_responses, "BedrockOpenAI"),
    "anthropic": partial(anthropic_messages, "Anthropic", "claude-x"),
    "anthropic-bedrock": partial(anthropic_messages, "AnthropicBedrock", BEDROCK_CLAUDE),
    "anthropic-mantle": partial(anthropic_messages, "AnthropicBedrockMantle", "anthropic.claude-x"),
    "anthropic-vertex": partial(
        anthropic_messages, "AnthropicVertex", "claude-x", project_id=VERTEX_PROJECT, region=VERTEX_REGION
    ),
    "genai": google_genai,
    "genai-vertex": partial(google_genai, vertexai=True, project=VERTEX_PROJECT, location=VERTEX_REGION),
    "genai-vertex-variables": genai_vertex_from_variables,
    "ollama": ollama_chat,
    "boto3": boto3_converse,
    "cohere": cohere_chat,
    "requests": requests_post,
    "pydantic-ollama": partial(pydantic_ai_agent, "ollama:llama3"),
    "pydantic-cohere": partial(pydantic_ai_agent, "cohere:command-a-03-2025"),
    "langchain-openai": langchain_openai,
    "langchain-anthropic": langchain_anthropic,
    "litellm-openai": partial(litellm_completion, "openai/gpt-4o"),
    "litellm-azure": partial(litellm_completion, "azure/gpt-4o", api_version=AZURE_VERSION),
    "litellm-anthropic": partial(litellm_completion, "anthropic/claude-x"),
    "litellm-gemini": partial(litellm_completion, "gemini/gemini-2.5-flash"),
    "litellm-ollama": partial(litellm_completion, "ollama_chat/llama3"),
    "litellm-bedrock": partial(litellm_completion, f"bedrock/{BEDROCK_CLAUDE}"),
    "litellm-mantle": partial(litellm_completion, "bedrock_mantle/openai.gpt-oss-120b"),
    "litellm-cohere": partial(litellm_completion, "cohere_chat/command-a-03-2025"),
    "litellm-vertex": partial(litellm_vertex, "vertex_ai/gemini-2.5-flash"),
    "litellm-vertex-claude": partial(litellm_vertex, "vertex_ai/claude-x"),
}

for name in sys.argv[1:]:
    try:
        print(f"{name}: {CLIENTS[name](name)}")
    except Exception:
        # The other clients still get their turn, so that one run shows every failure.
        print(f"{name} failed. {traceback.format_exc(limit=-1, chain=False)}")
