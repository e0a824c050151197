//! The environment variables that point an agent at running proxies.

use std::path::PathBuf;

use crate::proxy::{ProxySpec, Server, Tls};
use crate::settings::shell_word;
use crate::upstream::{Address, HostPattern, Provider};

/// Clients differ in which spelling they read.
pub(crate) const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];
pub(crate) const LOOPBACK: &str = "127.0.0.1,localhost";
/// Given no value, it has to be removed, since AWS's JavaScript client would send an empty token.
pub(crate) const BEDROCK_TOKEN: &str = "AWS_BEARER_TOKEN_BEDROCK";
/// Stands for a key where the upstream wants none.
pub(crate) const PLACEHOLDER: &str = "mock";

type Variable = (String, String);

/// A proxy that may be given a provider's variables.
struct Candidate<'a> {
    spec: &'a ProxySpec,
    upstream: Address,
    /// Whose API it is known to speak.
    provider: Option<&'static Provider>,
}

impl Candidate<'_> {
    /// A live upstream gets only its own provider's variables, so that one provider's key never
    /// reaches another. One that is not known is taken for a copy of OpenAI's API, and so is one
    /// under `/v1` of which only the proxy's name says otherwise.
    fn serves(&self, provider: &Provider) -> bool {
        let Address::Http(url) = &self.upstream else {
            return matches!(self.upstream, Address::Mock | Address::Cassette(_));
        };
        let is_certain = self
            .spec
            .provider
            .or(Provider::at(&self.upstream))
            .is_some();
        let may_be_copy = self.provider.is_none() || (!is_certain && url.base.ends_with("/v1"));
        self.provider == Some(provider) || (may_be_copy && provider == Provider::usual())
    }

    fn is_live(&self) -> bool {
        matches!(self.upstream, Address::Http(_))
    }

    /// OpenAI's clients add no version, so theirs has the upstream's own path if it has one.
    fn url_ending_in(&self, path: &str, provider: &Provider) -> String {
        match &self.upstream {
            Address::Http(url) if provider == Provider::usual() && !url.base.is_empty() => {
                url_of(self.spec) + &url.base
            }
            _ => url_of(self.spec) + path,
        }
    }
}

/// With `is_complete`, every name that frameworks read is there, and not only those that a person
/// would want to paste.
pub(crate) fn variables(
    server: &Server,
    proxies: &[ProxySpec],
    is_complete: bool,
) -> Vec<Variable> {
    let proxies: Vec<_> = proxies.iter().filter(|spec| spec.enabled).collect();
    let mut variables = Vec::new();
    for spec in &proxies {
        for (name, template) in &spec.env {
            variables.push((name.clone(), with_url(template, &url_of(spec))));
        }
    }
    for provider in Provider::all() {
        for (name, value) in of_provider(provider, &proxies, is_complete) {
            if variables.iter().all(|(known, _)| known != name) {
                variables.push((name.to_owned(), value));
            }
        }
    }
    variables.extend(for_trust(server, &proxies));
    variables
}

fn of_provider(
    provider: &'static Provider,
    proxies: &[&ProxySpec],
    is_complete: bool,
) -> Vec<(&'static str, String)> {
    let Some(chosen) = choose(provider, proxies) else {
        return Vec::new();
    };
    // A signature holds only for the real host, which a client keeps if it uses the forward proxy.
    let is_unsigned = provider.is_aws() && chosen.is_live() && chosen.spec.sign.is_none();
    if is_unsigned && !chosen.upstream.is_local() && proxies.iter().any(|spec| spec.is_forward()) {
        return Vec::new();
    }
    let count = if is_complete { provider.urls.len() } else { 1 };
    let declared = chosen.spec.env.get(provider.first_variable());
    let declared = declared.map(|template| with_url(template, &url_of(chosen.spec)));
    let url_for = |path: &str| match &declared {
        Some(url) if path == provider.urls[0].1 || url.ends_with(path) => url.clone(),
        Some(url) => {
            let url = url.trim_end_matches('/');
            let root = url.strip_suffix(provider.urls[0].1).unwrap_or(url);
            format!("{root}{path}")
        }
        None => chosen.url_ending_in(path, provider),
    };
    let urls = provider.urls[..count].iter();
    let mut variables: Vec<_> = urls.map(|(name, path)| (*name, url_for(path))).collect();

    if provider == Provider::usual() && leaves_openai_empty(proxies) {
        variables[0].1.clear();
    }
    if is_complete || declared.is_none() {
        variables.extend(placeholders(provider, &chosen, is_complete));
    }
    if is_complete && provider.is_aws() {
        variables.extend(for_aws(proxies));
    }
    variables
}

/// The proxy that declares the provider's variable, or else the one that is known to be the
/// provider's, or else the first that can serve it. One that declares other variables is a tool's.
fn choose<'a>(provider: &'static Provider, proxies: &[&'a ProxySpec]) -> Option<Candidate<'a>> {
    let candidates = proxies.iter().filter_map(|spec| {
        let upstream = Address::parse(&spec.upstream).ok()?;
        Some(Candidate {
            provider: spec.provider_at(&upstream),
            spec,
            upstream,
        })
    });
    let rank = |candidate: &Candidate<'_>| {
        let spec = candidate.spec;
        if spec.env.contains_key(provider.first_variable()) {
            Some(0)
        } else if !spec.env.is_empty() || !candidate.serves(provider) {
            None
        } else if spec.is_preferred
            || spec.provider.or(Provider::named(&spec.name).ok()) == Some(provider)
        {
            Some(1)
        } else {
            Some(2)
        }
    };
    let ranked = candidates.filter_map(|candidate| Some((rank(&candidate)?, candidate)));
    ranked
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, candidate)| candidate)
}

/// Node's AzureOpenAI prefers OpenAI's variable to its own, and refuses it beside an `endpoint`. It
/// takes an empty one for none. So where Azure has a proxy and OpenAI has none of its own, that
/// variable is left empty.
pub(crate) fn leaves_openai_empty(proxies: &[&ProxySpec]) -> bool {
    let openai = Provider::usual();
    let is_stand_in = |chosen: Candidate<'_>| !chosen.is_live() && chosen.provider != Some(openai);
    has_azure(proxies) && choose(openai, proxies).is_some_and(is_stand_in)
}

fn has_azure(proxies: &[&ProxySpec]) -> bool {
    upstreams(proxies).any(|(provider, _)| provider.is_azure())
}

/// The upstream of each proxy that is known to be some provider's.
fn upstreams(proxies: &[&ProxySpec]) -> impl Iterator<Item = (&'static Provider, Address)> {
    proxies.iter().filter_map(|spec| {
        let upstream = Address::parse(&spec.upstream).ok()?;
        Some((spec.provider_at(&upstream)?, upstream))
    })
}

fn is_unset(name: &str) -> bool {
    std::env::var_os(name).is_none_or(|value| value.is_empty())
}

/// What a client needs in order to start, where its upstream wants no real credentials.
fn placeholders(
    provider: &Provider,
    chosen: &Candidate<'_>,
    is_complete: bool,
) -> Vec<(&'static str, String)> {
    let mut variables = Vec::new();
    // SDKs refuse to start without a key, though a server on this machine wants none.
    let is_keyless = !chosen.is_live() || (is_complete && chosen.upstream.is_local());
    if !is_keyless {
        return variables;
    }
    let key = provider
        .key_variable
        .filter(|name| !chosen.is_live() || is_unset(name));
    variables.extend(key.map(|name| (name, PLACEHOLDER.to_owned())));
    if is_complete && provider.is_vertex() {
        variables.extend(where_unset(&[
            ("CLOUD_ML_REGION", "global"),
            ("ANTHROPIC_VERTEX_PROJECT_ID", PLACEHOLDER),
            ("VERTEXAI_PROJECT", PLACEHOLDER),
        ]));
    }
    variables
}

/// All of AWS's clients share their credentials, so these depend on every proxy, and not on one
/// provider's. With any real AWS upstream, the user's own stay as they are.
fn for_aws(proxies: &[&ProxySpec]) -> Vec<(&'static str, String)> {
    let of_aws = || upstreams(proxies).filter(|(provider, _)| provider.is_aws());
    let is_live = |upstream: &Address| matches!(upstream, Address::Http(_));
    if of_aws().any(|(_, upstream)| is_live(&upstream) && !upstream.is_local()) {
        return Vec::new();
    }
    let mut variables = Vec::new();
    // Keys or a profile that the user has exported are kept, for the agent's other AWS clients.
    if is_unset("AWS_PROFILE") {
        let region = ["AWS_REGION", "AWS_DEFAULT_REGION"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok());
        let region = region.as_deref().unwrap_or("us-east-1");
        variables.extend(where_unset(&[
            ("AWS_REGION", region),
            ("AWS_DEFAULT_REGION", region),
            ("AWS_ACCESS_KEY_ID", PLACEHOLDER),
            ("AWS_SECRET_ACCESS_KEY", PLACEHOLDER),
        ]));
    }
    if of_aws().any(|(_, upstream)| is_live(&upstream)) {
        return variables;
    }
    // Node's BedrockOpenAI needs a bearer token. boto3 sends none over plain HTTP, and does not fall
    // back on a signature.
    let is_for_mantle =
        of_aws().next().is_some() && of_aws().all(|(provider, _)| provider.is_mantle());
    if is_for_mantle {
        variables.extend(where_unset(&[(BEDROCK_TOKEN, PLACEHOLDER)]));
    } else if !is_unset(BEDROCK_TOKEN) && proxies.iter().all(|spec| spec.tls.is_none()) {
        variables.push((BEDROCK_TOKEN, String::new()));
    }
    variables
}

fn where_unset(defaults: &[(&'static str, &str)]) -> Vec<(&'static str, String)> {
    let unset = defaults.iter().filter(|(name, _)| is_unset(name));
    unset
        .map(|(name, value)| (*name, (*value).to_owned()))
        .collect()
}

/// The variables that make clients use a forward proxy, and trust the proxies' certificates.
fn for_trust(server: &Server, proxies: &[&ProxySpec]) -> Vec<Variable> {
    let environment = &server.environment;
    if let Some(forward) = proxies.iter().find(|spec| spec.is_forward()) {
        // These trust the CA of `tls: auto` too.
        let mut variables = environment.trust_files().variables(&url_of(forward));
        let bypassed = loopback_bypassing(forward);
        variables.extend(NO_PROXY.map(|name| (name.to_owned(), bypassed.clone())));
        return variables;
    }
    if proxies.iter().all(|spec| spec.tls != Some(Tls::Auto)) {
        return Vec::new();
    }
    let ca = environment.automatic_certs().ca;
    let bundle = environment.automatic_bundle();
    let files = [
        ("SSL_CERT_FILE", &ca),
        ("NODE_EXTRA_CA_CERTS", &ca),
        ("REQUESTS_CA_BUNDLE", &bundle),
        ("AWS_CA_BUNDLE", &bundle),
    ];
    let present = files.into_iter().filter(|(_, file)| file.exists());
    let variable = |(name, file): (&str, &PathBuf)| {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.clone());
        (name.to_owned(), file.to_string_lossy().into_owned())
    };
    present.map(variable).collect()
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

/// The command that sets a variable in a shell. A list keeps what the shell has in it.
pub(crate) fn export_line((name, value): &Variable) -> String {
    let rest = list_separator(name).map(|between| format!(r#""${{{name}:+{between}${name}}}""#));
    let value = shell_word(value);
    format!("export {name}={value}{}", rest.unwrap_or_default())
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
