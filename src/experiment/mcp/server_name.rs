//! The name of an MCP server that has been given none.

use std::path::Path;

use crate::traffic::redact_argument;

/// A launcher's subcommands, which say nothing about the server.
const SUBCOMMANDS: [&str; 5] = ["dlx", "exec", "run", "tool", "x"];
/// A launcher's flags after which the thing that it launches may come.
const SWITCHES: [&str; 5] = ["--rm", "--yes", "-i", "-m", "-y"];
const MAX_PART_LEN: usize = 64;

/// The program's name, and what it launches: `npx-server-filesystem`. The name has to be the same in
/// every trial, and to differ between the servers of one launcher.
pub(crate) fn default_name(command: &[String]) -> String {
    let program = last_part(command.first().map_or("", String::as_str));
    let mut pairs = command.iter().zip(command.iter().skip(1));
    let launched = pairs.find_map(|(before, word)| {
        // What follows a flag may be that flag's value, such as a password.
        let is_value = before.starts_with('-')
            && !SWITCHES.contains(&before.as_str())
            && !Path::new(word).is_file();
        let is_secret = is_value || redact_argument(word) != *word;
        let is_setting = word.starts_with('-') || word.contains("://") || word.contains('=');
        let name = last_part(word).split(['@', ':']).next()?;
        let is_steady = name.matches(char::is_numeric).count() < 3 && !Path::new(word).is_dir();
        let is_plain = (1..=MAX_PART_LEN).contains(&name.len())
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "._-".contains(c));
        (is_plain && is_steady && !is_secret && !is_setting && !SUBCOMMANDS.contains(&name))
            .then_some(name)
    });
    match launched {
        Some(launched) => format!("{program}-{launched}"),
        None => program.to_owned(),
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_what_is_launched_and_holds_no_setting() {
        for (command, name) in [
            ("npx -y @acme/server-files@1.2.3 /", "npx-server-files"),
            ("/usr/bin/python3 /srv/shop.py", "python3-shop.py"),
            ("uv run server.py", "uv-server.py"),
            ("docker run -i -e A=b acme/github:latest", "docker-github"),
            ("shop --token hunter postgres://me:pw@db/x", "shop"),
            ("./shop -p hunterTwo", "shop"),
            ("shop / /tmp/run48213", "shop"),
        ] {
            let command: Vec<_> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(default_name(&command), name);
        }
    }
}
