//! Results for the terminal, and as JSON, CSV, Markdown, JUnit and HTML.

mod annotations;
mod cases;
mod chart;
mod check;
mod content;
mod evidence;
mod explore;
mod html;
mod junit;
mod learn;
mod markdown;
mod page;
mod replay_command;
mod replays;
mod run;
mod sweep;
mod sweep_failures;
mod text;

use std::path::Path;

use serde_json::json;

use crate::experiment::{Results, Work, write_atomically, write_json, write_text};
use page::Medium;

pub(crate) use annotations::{annotations, without_commands};
pub(crate) use page::table;

/// What the terminal shows.
pub(crate) fn summary(results: &Results) -> String {
    content::page(results, Medium::Text).to_text()
}

pub(crate) fn write(results: &Results, folder: &Path) -> Result<(), String> {
    let markdown = markdown::render(&content::page(results, Medium::Text));
    write_text(&folder.join("report.md"), &markdown)?;
    // Each of its texts has been blanked. To blank the whole would take its tags for part of them.
    let html = html::render(&content::page(results, Medium::Browser), folder);
    write_atomically(&folder.join("report.html"), html.as_bytes())?;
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
