//! The names by which a user chooses faults.

use super::catalog::FAULTS;
use super::fault::Fault;
use crate::settings::unknown_name;

const QUIRKS: &str = "quirks";

/// What one name in `--only` or `--skip` stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Choice {
    One(&'static Fault),
    Quirks,
}

impl Choice {
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        if is_quirks(name) {
            return Ok(Self::Quirks);
        }
        let fault = find(name).ok_or_else(|| unknown_fault(name, Some(QUIRKS)))?;
        Ok(Self::One(fault))
    }

    fn includes(self, fault: &Fault) -> bool {
        match self {
            Self::One(chosen) => chosen.name == fault.name,
            Self::Quirks => fault.is_quirk,
        }
    }
}

impl Fault {
    pub(crate) fn named(name: &str) -> Result<&'static Self, String> {
        if is_quirks(name) {
            return Err(format!(
                "`{QUIRKS}` is a group that only --only and --skip take: name each fault"
            ));
        }
        find(name).ok_or_else(|| unknown_fault(name, None))
    }

    /// Those of `only`, or all if it is empty, less those of `skip`.
    pub(crate) fn select(only: &[Choice], skip: &[Choice]) -> Vec<&'static Self> {
        let is_in = |list: &[Choice], fault| list.iter().any(|choice| choice.includes(fault));
        FAULTS
            .iter()
            .filter(|fault| (only.is_empty() || is_in(only, fault)) && !is_in(skip, fault))
            .collect()
    }
}

fn is_quirks(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case(QUIRKS)
}

fn find(name: &str) -> Option<&'static Fault> {
    let wanted = name.trim().replace('-', "_");
    FAULTS
        .iter()
        .find(|fault| fault.name.eq_ignore_ascii_case(&wanted))
}

/// `group` is a further name that would have been accepted.
fn unknown_fault(name: &str, group: Option<&'static str>) -> String {
    let faults = FAULTS.iter().map(|fault| fault.name);
    unknown_name("fault", name, &Vec::from_iter(faults.chain(group)))
}
