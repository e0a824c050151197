//! The environment variables that point an agent at running proxies.

use crate::proxy::{ProxySpec, Server, Tls};
use crate::settings::unknown_name;
use crate::upstream::{Address, HostPattern};

/// Clients differ in which spelling they read.
pub(crate) const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];
pub(crate) const LOOPBACK: &str = "127.0.0.1,localhost";

/// How one provider's SDKs are pointed at a server.
#[derive(PartialEq)]
pub(crate) struct Provider {
    name: &'static str,
    /// The official SDK's comes first. Frameworks prefer the others, so a stale one would bypass
    /// the proxy.
    pub(crate) url_variables: &'static [&'static str],
    pub(crate) key_variable: Option<&'static str>,
    /// What the SDK expects its base URL to end in.
    path: &'static str,
    /// How its servers' addresses end.
    address: &'static str,
}

static PROVIDERS: [Provider; 5] = [
    Provider {
        name: "openai",
        url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        key_variable: Some("OPENAI_API_KEY"),
        path: "/v1",
        address: "api.openai.com",
    },
    Provider {
        name: "anthropic",
        url_variables: &[
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_API_URL",
            "ANTHROPIC_API_BASE",
        ],
        key_variable: Some("ANTHROPIC_API_KEY"),
        path: "",
        address: "api.anthropic.com",
    },
    Provider {
        name: "gemini",
        url_variables: &["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"],
        key_variable: Some("GEMINI_API_KEY"),
        path: "",
        address: "generativelanguage.googleapis.com",
    },
    Provider {
        name: "ollama",
        url_variables: &["OLLAMA_HOST", "OLLAMA_API_BASE"],
        key_variable: None,
        path: "",
        address: ":11434",
    },
    Provider {
        name: "azure",
        url_variables: &["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"],
        key_variable: Some("AZURE_OPENAI_API_KEY"),
        path: "",
        address: ".openai.azure.com",
    },
];

/// These serve a copy of one of those providers' APIs.
const OTHER_MODEL_HOSTS: [&str; 17] = [
    "*.cognitiveservices.azure.com",
    "*.services.ai.azure.com",
    "*aiplatform.googleapis.com",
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
        let unknown = || {
            unknown_name(
                "provider",
                name,
                &PROVIDERS.each_ref().map(|provider| provider.name),
            )
        };
        PROVIDERS
            .iter()
            .find(|provider| provider.name.eq_ignore_ascii_case(name.trim()))
            .ok_or_else(unknown)
    }

    /// The host that its SDK calls by default. `None` for a server on the user's own machine.
    pub(crate) fn host(&self) -> Option<String> {
        match self.address.chars().next()? {
            ':' => None,
            '.' => Some(format!("*{}", self.address)),
            _ => Some(self.address.to_owned()),
        }
    }

    pub(crate) fn all() -> &'static [Self] {
        &PROVIDERS
    }

    /// The provider whose API an unknown server is taken to copy.
    pub(crate) fn usual() -> &'static Self {
        &PROVIDERS[0]
    }

    /// The hosts that are known to serve models, as patterns.
    pub(crate) fn model_hosts() -> impl Iterator<Item = String> {
        let own = PROVIDERS.iter().filter_map(Self::host);
        own.chain(OTHER_MODEL_HOSTS.map(str::to_owned))
    }

    /// Whether a proxy is a model's, and not a tool's.
    pub(crate) fn is_behind(proxy: &ProxySpec) -> bool {
        !proxy.is_tcp()
            && !proxy.is_forward()
            && !proxy.is_stdio()
            && (proxy.env.is_empty()
                || PROVIDERS
                    .iter()
                    .any(|provider| proxy.env.contains_key(provider.url_variables[0])))
    }

    /// `None` if the host does not say. Under `/v1`, the others serve a copy of OpenAI's API.
    pub(crate) fn at(upstream: &Address) -> Option<&'static Self> {
        let Address::Http(url) = upstream else {
            return None;
        };
        let authority = url
            .origin
            .authority()
            .map_or("", |authority| authority.as_str());
        let known = PROVIDERS
            .iter()
            .find(|provider| authority.ends_with(provider.address))?;
        Some(if url.base.ends_with("/v1") {
            &PROVIDERS[0]
        } else {
            known
        })
    }

    /// A live upstream gets only its own provider's variables, so that one provider's key never
    /// reaches another. One that is not known is taken for a copy of OpenAI's API.
    fn is_served_by(&self, upstream: &Address, given: Option<&Self>) -> bool {
        match upstream {
            Address::Http(_) => given.or(Self::at(upstream)).unwrap_or(&PROVIDERS[0]) == self,
            Address::Mock | Address::Cassette(_) => true,
            Address::Tcp(_) | Address::Forward | Address::Stdio => false,
        }
    }
}

/// `given` is the provider of live upstreams, if the user has named it. With `is_complete`, every
/// name that frameworks read is there, and not only those that a person would want to paste.
pub(crate) fn variables(
    server: &Server,
    proxies: &[ProxySpec],
    given: Option<&Provider>,
    is_complete: bool,
) -> Vec<(String, String)> {
    let on = || proxies.iter().filter(|spec| spec.enabled);
    let declared = on().flat_map(|spec| {
        spec.env
            .iter()
            .map(|(name, value)| (name.clone(), with_url(value, &url_of(spec))))
    });
    let mut pairs: Vec<_> = declared.collect();

    // A proxy that declares its variables is a tool's. For each provider, the first of the others
    // that serves it is named.
    for provider in &PROVIDERS {
        let names = &provider.url_variables[..if is_complete {
            provider.url_variables.len()
        } else {
            1
        }];
        let mut candidates = on()
            .filter(|spec| spec.env.is_empty())
            .filter_map(|spec| Some((spec, Address::parse(&spec.upstream).ok()?)));
        let own = pairs
            .iter()
            .find(|(name, _)| name == names[0])
            .map(|(_, url)| url.clone());
        let (url, needs_no_key) = match (
            own,
            candidates.find(|(_, address)| provider.is_served_by(address, given)),
        ) {
            (Some(url), _) => (
                url,
                is_complete
                    && on().any(|spec| {
                        spec.env.contains_key(names[0])
                            && !matches!(Address::parse(&spec.upstream), Ok(Address::Http(_)))
                    }),
            ),
            (None, Some((spec, Address::Http(upstream)))) => {
                let path = if upstream.base.is_empty() || provider.path.is_empty() {
                    provider.path
                } else {
                    &upstream.base
                };
                // SDKs refuse to start without a key, though a server on this machine wants none.
                let lacks_key = provider
                    .key_variable
                    .is_some_and(|name| std::env::var_os(name).is_none());
                (
                    url_of(spec) + path,
                    is_complete && lacks_key && Address::Http(upstream).is_local(),
                )
            }
            (None, Some((spec, _))) => (url_of(spec) + provider.path, true),
            (None, None) => continue,
        };
        let values = names.iter().map(|name| (*name, url.as_str())).chain(
            provider
                .key_variable
                .filter(|_| needs_no_key)
                .map(|name| (name, "mock")),
        );
        let new: Vec<_> = values
            .filter(|(name, _)| pairs.iter().all(|(known, _)| known != name))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        pairs.extend(new);
    }
    if let Some(forward) = on().find(|spec| spec.is_forward()) {
        // These trust the CA of `tls: auto` too.
        let files = server.environment.trust_files();
        pairs.extend(files.variables(&url_of(forward)));
        let bypassed = loopback_bypassing(forward);
        pairs.extend(NO_PROXY.map(|name| (name.to_owned(), bypassed.clone())));
    } else if on().any(|spec| spec.tls == Some(Tls::Auto)) {
        let ca = server.environment.automatic_certs().ca;
        let ca = std::path::absolute(&ca).unwrap_or(ca);
        pairs.extend(
            ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"]
                .map(|name| (name.to_owned(), ca.to_string_lossy().into_owned())),
        );
    }
    pairs
}

/// The names of this machine that a forward proxy does not list, and that clients reach directly.
fn loopback_bypassing(forward: &ProxySpec) -> String {
    let listed: Vec<_> = forward
        .hosts
        .keys()
        .flat_map(|host| HostPattern::parse(host))
        .collect();
    let names = LOOPBACK.split(',');
    let unlisted = names.filter(|name| listed.iter().all(|host| host.name() != *name));
    unlisted.collect::<Vec<_>>().join(",")
}

/// For a variable that holds a list, what comes between the proxy's part and the user's own.
pub(crate) fn list_separator(name: &str) -> Option<char> {
    match name {
        "PATH" | "PYTHONPATH" => Some(':'),
        "NODE_OPTIONS" => Some(' '),
        _ => None,
    }
}

/// Fills in a value of a proxy's `env`.
pub(crate) fn with_url(template: &str, url: &str) -> String {
    let for_websocket = url.replacen("http", "ws", 1);
    template
        .replace("{url}", url)
        .replace("{ws_url}", &for_websocket)
}

pub(crate) fn url_of(spec: &ProxySpec) -> String {
    let scheme = match (spec.is_tcp(), &spec.tls) {
        (true, _) => "",
        (_, Some(_)) => "https://",
        (_, None) => "http://",
    };
    format!("{scheme}{}", reachable(&spec.listen))
}

/// An address that a client on this machine can use for a listener on every interface.
pub(crate) fn reachable(listen: &str) -> String {
    listen
        .replace("0.0.0.0:", "127.0.0.1:")
        .replace("[::]:", "[::1]:")
}
