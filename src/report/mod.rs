//! Results for the terminal, and as JSON, CSV, Markdown, JUnit and HTML.

mod chart;
mod content;
mod html;
mod junit;
mod page;
mod sweep;
mod text;

use std::path::Path;

use serde_json::json;

use crate::experiment::{Results, Work, write_atomically};

pub(crate) use page::table;

/// What the terminal shows. `replay_with` follows a replay file in the command that plays it.
pub(crate) fn summary(results: &Results, replay_with: &str) -> String {
    content::page(results, replay_with).to_text()
}

pub(crate) fn write(results: &Results, folder: &Path, replay_with: &str) -> Result<(), String> {
    let page = content::page(results, replay_with);
    let mut files = vec![
        ("report.md", page.to_markdown()),
        ("report.html", html::render(&page)),
        ("junit.xml", junit::render(results)?),
    ];
    if let Work::Sweep(own) = &results.work {
        let metrics = json!({"version": 1, "seed": results.seed, "rates": own.design.rates, "trials": own.design.trials, "cells": own.cells});
        files.extend([
            ("raw_results.csv", sweep::csv(&own.rows)?),
            ("aggregated_metrics.json", format!("{metrics:#}\n")),
        ]);
    }
    // Last, so that a folder that has it has the rest.
    files.push((Results::FILE, format!("{:#}\n", json!(results))));
    files
        .iter()
        .try_for_each(|(name, text)| write_atomically(&folder.join(name), text.as_bytes()))
}
