//! Finds names in a config that match nothing in it. They are no errors, since the admin API may
//! add a proxy or a route later.

use serde_json::json;

use super::file::Config;
use crate::traffic::Matcher;

pub(crate) fn warnings(config: &Config) -> Vec<String> {
    let proxies: Vec<_> = config.proxies.iter().map(|proxy| &*proxy.name).collect();
    let routes = config.proxies.iter().flat_map(|proxy| &proxy.routes);
    let routes: Vec<_> = routes.map(|route| &*route.name).collect();
    let mut warnings = Vec::new();
    let mut look_at = |owner: String, matchers: &[&Matcher]| {
        for (key, value) in matchers
            .iter()
            .flat_map(|each| each.strangers(&proxies, &routes))
        {
            warnings.push(format!(
                "{owner} names the {key} {value}, which does not exist"
            ));
        }
    };

    for proxy in &config.proxies {
        for toxic in &proxy.toxics {
            let owner = format!("the toxic `{}` of the proxy `{}`", toxic.name, proxy.name);
            look_at(owner, &[&toxic.r#match, &toxic.except]);
        }
    }
    for slo in &config.slos {
        let selector = slo.selector();
        look_at(
            format!("the SLO `{}`", slo.name),
            &[selector.only, selector.except],
        );
    }
    for scenario in &config.scenarios {
        let mut matchers = vec![&scenario.r#match];
        for toxic in scenario.all_toxics() {
            matchers.extend([&toxic.r#match, &toxic.except]);
        }
        for selector in scenario.slos.iter().map(|slo| slo.selector()) {
            matchers.extend([selector.only, selector.except]);
        }
        look_at(format!("the scenario `{}`", scenario.name), &matchers);
    }
    for token in &config.admin.tokens {
        let named = token.proxies.iter().flat_map(|names| names.iter());
        for name in named.filter(|name| !proxies.contains(&name.as_str())) {
            let (owner, name) = (&token.name, json!(name));
            warnings.push(format!(
                "`{owner}` of `admin.tokens` names the proxy {name}, which does not exist"
            ));
        }
    }
    warnings
}
