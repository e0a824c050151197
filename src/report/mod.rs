//! Results for the terminal, and as JSON, CSV, Markdown, JUnit and HTML.

mod chart;
mod check;
mod content;
mod evidence;
mod explore;
mod html;
mod junit;
mod learn;
mod page;
mod run;
mod sweep;
mod text;

use std::path::Path;

use serde_json::json;

use crate::experiment::{Results, Work, write_json, write_text};

pub(crate) use page::table;

/// What the terminal shows. `replay_with` follows a replay file in the command that plays it.
pub(crate) fn summary(results: &Results, replay_with: &str) -> String {
    content::page(results, replay_with).to_text()
}

pub(crate) fn write(results: &Results, folder: &Path, replay_with: &str) -> Result<(), String> {
    let page = content::page(results, replay_with);
    write_text(&folder.join("report.md"), &page.to_markdown())?;
    write_text(&folder.join("report.html"), &html::render(&page))?;
    write_text(&folder.join("junit.xml"), &junit::render(results)?)?;
    if let Work::Sweep(own) = &results.work {
        write_text(&folder.join("raw_results.csv"), &sweep::csv(&own.rows)?)?;
        let metrics = json!({
            "version": 1,
            "seed": results.seed,
            "rates": own.design.rates,
            "trials": own.design.trials,
            "cells": own.cells,
        });
        write_json(&folder.join("aggregated_metrics.json"), metrics)?;
    }
    // It comes last, so that a folder that has it has the rest.
    write_json(&folder.join(Results::FILE), json!(results))
}
