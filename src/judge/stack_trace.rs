//! Whether an agent's output has a stack trace.

use std::sync::LazyLock;

use regex::Regex;

/// In every usual runtime a frame is an indented line that names a source file and a line of it.
pub(crate) fn has_stack_trace(output: &str) -> bool {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        let frame = r#"(?m)^[ \t].*[/\\("][\w.-]+\.[a-z]{1,4}(", line |:line |:)[0-9]+"#;
        // The code of `python -c` has no file.
        let inline_frame = r#"^  File "<[a-z]+>", line [0-9]+"#;
        Regex::new(&format!("{frame}|{inline_frame}")).expect("the pattern is valid")
    });
    // An address with a port has that form too.
    let frames = FRAME.find_iter(output).filter(|frame| {
        let frame = frame.as_str();
        !frame.contains("http://") && !frame.contains("https://")
    });
    // One frame may be a log line, unless the runtime has announced it.
    let needed = if output.contains("Traceback (most recent call last):") {
        1
    } else {
        2
    };
    frames.take(needed).count() == needed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_frame_counts_only_under_a_heading() {
        let frame = "  File \"/app/agent.py\", line 12, in <module>\n";
        let trace = format!("Traceback (most recent call last):\n{frame}KeyError: 'a'\n");
        assert!(has_stack_trace(&trace));
        assert!(!has_stack_trace(frame));
    }

    #[test]
    fn frames_are_told_from_log_lines_and_addresses() {
        for frame in [
            "  File \"/app/agent.py\", line 12, in main",
            "  File \"<string>\", line 12, in <module>",
            "    at ask (file:///app/agent.mjs:12:9)",
            "\tat com.shop.Agent.ask(Agent.java:12)",
            "\t/app/main.go:12 +0x1d",
            "   at Shop.Agent.Ask() in C:\\app\\Agent.cs:line 12",
        ] {
            assert!(
                has_stack_trace(&format!("Error\n{frame}\n{frame}\n")),
                "{frame}"
            );
        }
        for line in [
            "ERROR /app/agent.py:12 the model is down",
            "  retrying https://api.example.com:443",
            "  attempt 2 at 10:15",
        ] {
            assert!(!has_stack_trace(&format!("{line}\n{line}\n")), "{line}");
        }
    }
}
