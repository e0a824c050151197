//! The dialects by name, and the paths that suggest each.

use http::Method;
use http::request::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::anthropic::Anthropic;
use super::bedrock::{BedrockInvoke, Converse};
use super::cohere::Cohere;
use super::gemini::Gemini;
use super::interactions::Interactions;
use super::mcp::{self, Mcp};
use super::ollama::{Ollama, OllamaEmbed};
use super::openai::{Azure, Chat, Completions, Embeddings, Responses};
use super::plain::Plain;
use super::token_count::TokenCount;
use super::traits::Dialect;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DialectName {
    #[serde(alias = "openai")]
    OpenaiChat,
    OpenaiResponses,
    OpenaiEmbeddings,
    OpenaiCompletions,
    OpenaiCountTokens,
    AzureChat,
    AzureResponses,
    AzureEmbeddings,
    AzureCompletions,
    Anthropic,
    AnthropicCountTokens,
    VertexAnthropic,
    BedrockAnthropic,
    #[serde(alias = "bedrock", alias = "converse")]
    BedrockConverse,
    BedrockInvoke,
    BedrockCountTokens,
    Gemini,
    GeminiInteractions,
    GeminiCountTokens,
    Cohere,
    #[serde(alias = "ollama")]
    OllamaChat,
    OllamaGenerate,
    OllamaEmbed,
    Mcp,
    #[default]
    Json,
}

impl DialectName {
    /// The dialect that a request's head suggests. Its body has yet to confirm it.
    pub(crate) fn suggested_by(head: &Parts) -> Self {
        if mcp::has_own_header(&head.headers) {
            return Self::Mcp;
        }
        if head.method != Method::POST {
            return Self::Json;
        }
        let (before, last) = head
            .uri
            .path()
            .trim_end_matches('/')
            .rsplit_once('/')
            .unwrap_or_default();
        let by_deployment = |azure, openai| {
            // Node's AzureOpenAI puts the deployment under OpenAI's base URL, if that is set.
            if before.contains("/openai/deployments/") || before.starts_with("/v1/deployments/") {
                azure
            } else {
                openai
            }
        };
        let is_bedrock = || before.contains("/model/");
        match last {
            "completions" if before.ends_with("/chat") => {
                by_deployment(Self::AzureChat, Self::OpenaiChat)
            }
            "completions" => by_deployment(Self::AzureCompletions, Self::OpenaiCompletions),
            "input_tokens" if before.ends_with("/responses") => Self::OpenaiCountTokens,
            "count_tokens" if before.ends_with("/messages") => Self::AnthropicCountTokens,
            "count-tokens:rawPredict" => Self::AnthropicCountTokens,
            "converse" | "converse-stream" if is_bedrock() => Self::BedrockConverse,
            "invoke" | "invoke-with-response-stream" if is_bedrock() => Self::BedrockAnthropic,
            "count-tokens" if is_bedrock() => Self::BedrockCountTokens,
            "interactions" => Self::GeminiInteractions,
            "chat" if before.ends_with("/v2") => Self::Cohere,
            "responses" if before.ends_with("/openai") => Self::AzureResponses,
            "responses" => Self::OpenaiResponses,
            "embeddings" => by_deployment(Self::AzureEmbeddings, Self::OpenaiEmbeddings),
            "messages" => Self::Anthropic,
            "chat" if before.ends_with("/api") => Self::OllamaChat,
            "generate" if before.ends_with("/api") => Self::OllamaGenerate,
            "embed" if before.ends_with("/api") => Self::OllamaEmbed,
            _ if last.ends_with(":generateContent") || last.ends_with(":streamGenerateContent") => {
                Self::Gemini
            }
            _ if last.ends_with(":countTokens") => Self::GeminiCountTokens,
            _ if before.ends_with("/anthropic/models")
                && (last.ends_with(":rawPredict") || last.ends_with(":streamRawPredict")) =>
            {
                Self::VertexAnthropic
            }
            _ if last == "mcp" || mcp::accepts_both_forms(&head.headers) => Self::Mcp,
            _ => Self::Json,
        }
    }

    /// The dialect of a request whose body has shown that it is not in this one.
    pub(crate) fn if_refuted(self) -> Self {
        match self {
            Self::BedrockAnthropic => Self::BedrockInvoke,
            _ => Self::Json,
        }
    }

    /// Whether a mock's scripted `json` that is a whole reply in it is sent as it is. Scripts for
    /// these APIs may be from a release that took them for plain JSON.
    pub(crate) fn takes_scripted_body(self) -> bool {
        matches!(
            self,
            Self::OpenaiCompletions
                | Self::AzureCompletions
                | Self::VertexAnthropic
                | Self::BedrockAnthropic
                | Self::BedrockConverse
                | Self::GeminiInteractions
                | Self::Cohere
        )
    }

    /// Whether it is a tool's API, and not a model's.
    pub(crate) fn is_for_tools(self) -> bool {
        matches!(self, Self::Json | Self::Mcp)
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::OpenaiChat => &Chat,
            Self::OpenaiResponses => &Responses,
            Self::OpenaiEmbeddings => &Embeddings,
            Self::AzureChat => &Azure(Chat),
            Self::AzureResponses => &Azure(Responses),
            Self::AzureEmbeddings => &Azure(Embeddings),
            Self::OpenaiCompletions => &Completions,
            Self::AzureCompletions => &Azure(Completions),
            Self::Anthropic => &Anthropic::Direct,
            Self::VertexAnthropic => &Anthropic::Vertex,
            Self::BedrockAnthropic => &Anthropic::Bedrock,
            Self::BedrockConverse => &Converse,
            Self::BedrockInvoke => &BedrockInvoke,
            Self::GeminiInteractions => &Interactions,
            Self::Cohere => &Cohere,
            Self::OpenaiCountTokens => &TokenCount::Openai,
            Self::AnthropicCountTokens => &TokenCount::Anthropic,
            Self::BedrockCountTokens => &TokenCount::Bedrock,
            Self::GeminiCountTokens => &TokenCount::Gemini,
            Self::Gemini => &Gemini,
            Self::OllamaChat => &Ollama::Chat,
            Self::OllamaGenerate => &Ollama::Generate,
            Self::OllamaEmbed => &OllamaEmbed,
            Self::Mcp => &Mcp,
            Self::Json => &Plain,
        }
    }
}
