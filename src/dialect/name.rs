//! The dialects by name, and the paths that suggest each.

use http::Method;
use http::request::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::anthropic::Anthropic;
use super::gemini::Gemini;
use super::mcp::{self, Mcp};
use super::ollama::{Ollama, OllamaEmbed};
use super::openai::{Azure, Chat, Embeddings, Responses};
use super::plain::Plain;
use super::traits::Dialect;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DialectName {
    #[serde(alias = "openai")]
    OpenaiChat,
    OpenaiResponses,
    OpenaiEmbeddings,
    AzureChat,
    AzureResponses,
    AzureEmbeddings,
    Anthropic,
    Gemini,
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
            if before.contains("/openai/deployments/") {
                azure
            } else {
                openai
            }
        };
        match last {
            "completions" if before.ends_with("/chat") => {
                by_deployment(Self::AzureChat, Self::OpenaiChat)
            }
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
            _ if last == "mcp" || mcp::accepts_both_forms(&head.headers) => Self::Mcp,
            _ => Self::Json,
        }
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
            Self::Anthropic => &Anthropic,
            Self::Gemini => &Gemini,
            Self::OllamaChat => &Ollama::Chat,
            Self::OllamaGenerate => &Ollama::Generate,
            Self::OllamaEmbed => &OllamaEmbed,
            Self::Mcp => &Mcp,
            Self::Json => &Plain,
        }
    }
}
