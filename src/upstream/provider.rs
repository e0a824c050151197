//! The model providers: where each is, and which variables point its clients elsewhere.

use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use wildmatch::WildMatch;

use super::address::{Address, Url};
use crate::settings::unknown_name;

/// google-genai drops a Vertex request's path and credentials unless its base URL ends in one of
/// Google's hosts. So its variable ends in this, which the proxy takes off again.
pub(super) const VERTEX_MARK: &str = "/aiplatform.googleapis.com";

#[derive(PartialEq)]
pub(crate) struct Provider {
    name: &'static str,
    /// Each variable, and what its clients expect their base URL to end in. The official SDK's comes
    /// first. Frameworks prefer the others, so a stale one would bypass the proxy.
    pub(crate) urls: &'static [(&'static str, &'static str)],
    pub(crate) key_variable: Option<&'static str>,
    /// Its servers, as patterns for a host and any port.
    addresses: &'static [&'static str],
}

static PROVIDERS: [Provider; 9] = [
    Provider {
        name: "openai",
        urls: &[("OPENAI_BASE_URL", "/v1"), ("OPENAI_API_BASE", "/v1")],
        key_variable: Some("OPENAI_API_KEY"),
        addresses: &["api.openai.com"],
    },
    Provider {
        name: "anthropic",
        urls: &[
            ("ANTHROPIC_BASE_URL", ""),
            ("ANTHROPIC_API_URL", ""),
            ("ANTHROPIC_API_BASE", ""),
        ],
        key_variable: Some("ANTHROPIC_API_KEY"),
        addresses: &["api.anthropic.com"],
    },
    Provider {
        name: "gemini",
        urls: &[
            ("GOOGLE_GEMINI_BASE_URL", ""),
            ("GEMINI_API_BASE", "/v1beta"),
        ],
        key_variable: Some("GEMINI_API_KEY"),
        addresses: &["generativelanguage.googleapis.com"],
    },
    Provider {
        name: "ollama",
        urls: &[
            ("OLLAMA_HOST", ""),
            ("OLLAMA_API_BASE", ""),
            ("OLLAMA_BASE_URL", "/v1"),
        ],
        key_variable: None,
        addresses: &["*:11434"],
    },
    Provider {
        name: "azure",
        urls: &[("AZURE_OPENAI_ENDPOINT", ""), ("AZURE_API_BASE", "")],
        key_variable: Some("AZURE_OPENAI_API_KEY"),
        addresses: &["*.openai.azure.com"],
    },
    Provider {
        name: "vertex",
        urls: &[
            ("GOOGLE_VERTEX_BASE_URL", VERTEX_MARK),
            ("ANTHROPIC_VERTEX_BASE_URL", "/v1"),
            ("VERTEXAI_API_BASE", ""),
        ],
        key_variable: None,
        addresses: &[
            "*aiplatform.googleapis.com",
            "aiplatform.*.rep.googleapis.com",
        ],
    },
    Provider {
        name: "bedrock",
        urls: &[
            ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ""),
            ("ANTHROPIC_BEDROCK_BASE_URL", ""),
            ("AWS_BEDROCK_RUNTIME_ENDPOINT", ""),
        ],
        key_variable: None,
        addresses: &["bedrock-runtime*.amazonaws.com"],
    },
    Provider {
        name: "bedrock-mantle",
        urls: &[
            ("AWS_BEDROCK_BASE_URL", "/openai/v1"),
            ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "/anthropic"),
            ("BEDROCK_MANTLE_API_BASE", "/v1"),
        ],
        key_variable: None,
        addresses: &["bedrock-mantle.*.api.aws"],
    },
    Provider {
        name: "cohere",
        // LiteLLM takes its variable for the whole URL.
        urls: &[
            ("CO_API_URL", ""),
            ("CO_BASE_URL", ""),
            ("COHERE_API_BASE", "/v2/chat"),
        ],
        key_variable: Some("CO_API_KEY"),
        addresses: &["api.cohere.com", "api.cohere.ai"],
    },
];

/// These serve a copy of one of those providers' APIs.
const OTHER_MODEL_HOSTS: [&str; 16] = [
    "*.cognitiveservices.azure.com",
    "*.services.ai.azure.com",
    "ai-gateway.vercel.sh",
    "api.cerebras.ai",
    "api.deepinfra.com",
    "api.deepseek.com",
    "api.fireworks.ai",
    "api.groq.com",
    "api.mistral.ai",
    "api.moonshot.ai",
    "api.perplexity.ai",
    "api.together.ai",
    "api.together.xyz",
    "api.x.ai",
    "openrouter.ai",
    "router.huggingface.co",
];

impl Provider {
    pub(crate) fn named(name: &str) -> Result<&'static Self, String> {
        let wanted = name.trim().replace('_', "-");
        let names = PROVIDERS.each_ref().map(|provider| provider.name);
        PROVIDERS
            .iter()
            .find(|provider| provider.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| unknown_name("provider", name, &names))
    }

    pub(crate) fn all() -> &'static [Self] {
        &PROVIDERS
    }

    /// The provider whose API an unknown server is taken to copy.
    pub(crate) fn usual() -> &'static Self {
        &PROVIDERS[0]
    }

    /// `None` if the host does not say. Under `/v1`, the others serve a copy of OpenAI's API.
    pub(crate) fn at(upstream: &Address) -> Option<&'static Self> {
        let Address::Http(url) = upstream else {
            return None;
        };
        let authority = url.origin.authority()?.as_str();
        let is_at = |pattern: &&str| WildMatch::new(pattern).matches(authority);
        let known = PROVIDERS
            .iter()
            .find(|provider| provider.addresses.iter().any(is_at))?;
        Some(if known.has_openai_copy_at(url) {
            Self::usual()
        } else {
            known
        })
    }

    /// The hosts that are known to serve models, as patterns.
    pub(crate) fn model_hosts() -> impl Iterator<Item = String> {
        let own = PROVIDERS.iter().flat_map(Self::hosts);
        own.chain(OTHER_MODEL_HOSTS.map(str::to_owned))
    }

    /// The hosts that its SDK calls by default. A server on the user's own machine has none.
    pub(crate) fn hosts(&self) -> impl Iterator<Item = String> {
        let public = self
            .addresses
            .iter()
            .filter(|address| !address.contains(':'));
        public.map(|address| (*address).to_owned())
    }

    pub(crate) fn url_variables(&self) -> impl Iterator<Item = &'static str> {
        self.urls.iter().map(|(name, _)| *name)
    }

    /// The official SDK's.
    pub(crate) fn first_variable(&self) -> &'static str {
        self.urls[0].0
    }

    pub(crate) fn is_anthropic(&self) -> bool {
        self.name == "anthropic"
    }

    pub(crate) fn is_azure(&self) -> bool {
        self.name == "azure"
    }

    pub(crate) fn is_vertex(&self) -> bool {
        self.name == "vertex"
    }

    pub(crate) fn is_cohere(&self) -> bool {
        self.name == "cohere"
    }

    pub(crate) fn is_mantle(&self) -> bool {
        self.name == "bedrock-mantle"
    }

    /// Whether its clients sign their requests with AWS's credentials.
    pub(crate) fn is_aws(&self) -> bool {
        self.name.starts_with("bedrock")
    }

    /// Vertex's own API is under `/v1`.
    fn has_openai_copy_at(&self, url: &Url) -> bool {
        url.base
            .ends_with(if self.is_vertex() { "/openapi" } else { "/v1" })
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl Serialize for Provider {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for &'static Provider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Provider::named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl JsonSchema for Provider {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Provider".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": PROVIDERS.each_ref().map(|provider| provider.name)})
    }
}
