//! A forward proxy's `hosts`: which hosts it serves, and what becomes of each.

use std::collections::BTreeMap;

use http::uri::Authority;
use wildmatch::WildMatch;

use super::address::Address;
use crate::settings::{Invalid, Within};

/// What `hosts` says of a host. `T` is what answers in its place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum HostRule<T = Address> {
    /// Its requests meet the toxics, and go to the host itself.
    Real,
    /// Its connections are tunnelled untouched.
    Pass,
    StandIn(T),
}

/// A name or an address, in which `*` stands for any characters. With no port, it matches any.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HostPattern {
    name: String,
    port: Option<u16>,
}

/// The rules in the order that they are tried: the most specific first.
pub(crate) struct HostTable<T>(Vec<(HostPattern, HostRule<T>)>);

impl HostRule {
    pub(crate) const REAL: &str = "real";
    pub(crate) const PASS: &str = "pass";

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        const FORMS: &str =
            "write `real`, `pass`, `mock`, `cassette://FILE`, or a URL with http:// or https://";
        match text.trim().to_ascii_lowercase().as_str() {
            Self::REAL => return Ok(Self::Real),
            Self::PASS => return Ok(Self::Pass),
            _ => {}
        }
        match Address::parse(text) {
            Ok(Address::Tcp(_) | Address::Forward | Address::Stdio) => Err(FORMS.to_owned()),
            Ok(address) => Ok(Self::StandIn(address)),
            Err(error) if text.contains("://") => Err(error),
            Err(_) => Err(FORMS.to_owned()),
        }
    }
}

impl HostPattern {
    /// Errors do not quote `text`, which may be a URL with a credential.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let authority = Authority::try_from(text.as_str()).ok();
        let is_plain = |authority: &Authority| {
            let is_whole = authority.port_u16().is_some() || authority.host() == text;
            is_whole && !authority.host().is_empty() && !text.contains(['@', ',', '='])
        };
        let authority = authority.filter(is_plain).ok_or(
            "is not a host: write it with no scheme or path, like `api.stripe.com`, \
             `*.example.com` or `localhost:9000`",
        )?;
        Ok(Self {
            name: authority.host().trim_end_matches('.').to_owned(),
            port: authority.port_u16(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// `name` is in lower case.
    pub(crate) fn matches(&self, name: &str, port: Option<u16>) -> bool {
        self.port.is_none_or(|own| Some(own) == port) && WildMatch::new(&self.name).matches(name)
    }

    /// Whether it matches a host as an exchange names it, with no port if that is a default one.
    pub(crate) fn matches_host(&self, host: &str) -> bool {
        let Ok(authority) = Authority::try_from(host) else {
            return false;
        };
        let ports = authority.port_u16().map_or([443, 80], |port| [port; 2]);
        ports
            .into_iter()
            .any(|port| self.matches(authority.host(), Some(port)))
    }

    /// Of two patterns that match, the greater wins.
    fn specificity(&self) -> (bool, usize, bool) {
        (
            !self.name.contains('*'),
            self.name.len(),
            self.port.is_some(),
        )
    }
}

impl<T> HostTable<T> {
    /// `rule_for` turns each rule as it is written into the one that the table keeps.
    pub(crate) fn new(
        hosts: &BTreeMap<String, String>,
        mut rule_for: impl FnMut(HostRule) -> Result<HostRule<T>, String>,
    ) -> Result<Self, Invalid> {
        let mut rules: Vec<(HostPattern, _)> = Vec::new();
        for (host, text) in hosts {
            let pattern = HostPattern::parse(host).within(host.as_str())?;
            if rules.iter().any(|(other, _)| *other == pattern) {
                return Err(Invalid::new("is listed twice: keep one").at(host.as_str()));
            }
            let rule = HostRule::parse(text).and_then(&mut rule_for);
            rules.push((pattern, rule.within(host.as_str())?));
        }
        rules.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.specificity()));
        Ok(Self(rules))
    }

    /// `None` if no pattern matches.
    pub(crate) fn find(
        &self,
        matches: impl Fn(&HostPattern) -> bool,
    ) -> Option<&(HostPattern, HostRule<T>)> {
        self.0.iter().find(|(pattern, _)| matches(pattern))
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &(HostPattern, HostRule<T>)> {
        self.0.iter()
    }
}

impl std::fmt::Display for HostPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_pattern_wins_and_a_lookalike_matches_none() {
        let hosts = ["*.a.test", "*.eu.a.test", "X.a.test", "x.a.test:8443"];
        let hosts = hosts.map(|host| (host.to_owned(), "real".to_owned()));
        let table = HostTable::new(&hosts.into(), Ok).unwrap();
        for (host, expected) in [
            ("y.a.test", Some("*.a.test")),
            ("y.eu.a.test:9", Some("*.eu.a.test")),
            ("x.a.test", Some("x.a.test")),
            ("x.a.test:8443", Some("x.a.test:8443")),
            ("a.test", None),
            ("xa.test", None),
            ("x.a.test.evil", None),
        ] {
            let found = table.find(|pattern| pattern.matches_host(host));
            let found = found.map(|(pattern, _)| pattern.to_string());
            assert_eq!(found.as_deref(), expected, "{host}");
        }
    }
}
