//! Line charts, as SVG that takes its colours from the page.

use std::fmt::Write;

use super::text::escaped;

const SIZE: (f64, f64) = (520.0, 280.0);
/// Left, right, top and bottom.
const MARGINS: [f64; 4] = [56.0, 18.0, 18.0, 42.0];

#[derive(Default)]
pub(super) struct Chart {
    pub(super) title: &'static str,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
    /// Named places on the horizontal axis, such as where phases begin.
    pub(super) marks: Vec<(f64, String)>,
}

#[derive(Default)]
pub(super) struct Axis {
    pub(super) label: &'static str,
    pub(super) unit: &'static str,
    /// It reaches from 0 at least to here.
    pub(super) reaches: f64,
}

pub(super) struct Series {
    pub(super) name: String,
    pub(super) colour: usize,
    pub(super) points: Vec<Point>,
}

#[derive(Default)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) interval: Option<[f64; 2]>,
    pub(super) label: String,
}

impl Axis {
    /// Round values that take in all of `values`.
    fn ticks(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let (low, high) = values
            .filter(|value| value.abs() < 1e15)
            .fold((0.0, self.reaches), |(low, high): (f64, f64), value| {
                (low.min(value), high.max(value))
            });
        let rough = (high - low).max(1e-3) / 5.0;
        let power = 10_f64.powf(rough.log10().floor());
        let step = power
            * [1.0, 2.0, 5.0]
                .into_iter()
                .find(|factor| factor * power >= rough * 0.999)
                .unwrap_or(10.0);
        let first = (low / step).floor() as i64;
        let last = (high / step - 1e-9).ceil() as i64;
        (first..=last.max(first + 1))
            .map(|index| (index as f64 * step * 1e6).round() / 1e6)
            .collect()
    }
}

impl Chart {
    pub(super) fn to_svg(&self) -> String {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let across = self.x.ticks(points().map(|point| point.x));
        let up = self.y.ticks(
            points().flat_map(|point| point.interval.into_iter().flatten().chain([point.y])),
        );
        let [left, right, top, bottom] = [
            MARGINS[0],
            SIZE.0 - MARGINS[1],
            MARGINS[2],
            SIZE.1 - MARGINS[3],
        ];
        let share =
            |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
        let x = |value| left + share(&across, value) * (right - left);
        let y = |value| bottom - share(&up, value) * (bottom - top);
        let mut svg = format!(
            r#"<svg viewBox="0 0 {} {}" role="img" aria-label="{}">"#,
            SIZE.0, SIZE.1, self.title
        );
        for &tick in &up {
            let _ = write!(
                svg,
                r#"<path class="grid" d="M{left} {0:.1}H{right}"/><text x="{1}" y="{0:.1}" dy="4" text-anchor="end">{tick}{2}</text>"#,
                y(tick),
                left - 6.0,
                self.y.unit
            );
        }
        for &tick in &across {
            let _ = write!(
                svg,
                r#"<text x="{:.1}" y="{}" text-anchor="middle">{tick}{}</text>"#,
                x(tick),
                bottom + 16.0,
                self.x.unit
            );
        }
        let _ = write!(
            svg,
            r#"<text x="{}" y="{}" text-anchor="middle">{}</text>"#,
            (left + right) / 2.0,
            SIZE.1 - 6.0,
            self.x.label
        );
        for (at, name) in &self.marks {
            let _ = write!(
                svg,
                r#"<path class="mark" d="M{0:.1} {top}V{bottom}"/><text x="{0:.1}" y="12" dx="2">{1}</text>"#,
                x(*at),
                escaped(name)
            );
        }
        for series in &self.series {
            let line: Vec<_> = series
                .points
                .iter()
                .map(|point| format!("{:.1},{:.1}", x(point.x), y(point.y)))
                .collect();
            let _ = write!(
                svg,
                r#"<g class="series s{}"><polyline points="{}"/>"#,
                series.colour % 6,
                line.join(" ")
            );
            // A long series is a line alone.
            for point in series.points.iter().filter(|_| series.points.len() <= 20) {
                let at = x(point.x);
                let height = y(point.y);
                if let Some([low, high]) = point.interval.map(|ends| ends.map(y)) {
                    let _ = write!(
                        svg,
                        r#"<path class="interval" d="M{0:.1} {low:.1}h8m-4 0V{high:.1}m-4 0h8"/>"#,
                        at - 4.0
                    );
                }
                let _ = write!(
                    svg,
                    r#"<circle cx="{at:.1}" cy="{height:.1}" r="3.5"><title>{}: {:.1}{}</title></circle>"#,
                    escaped(&series.name),
                    point.y,
                    self.y.unit
                );
                let _ = write!(
                    svg,
                    r#"<text x="{at:.1}" y="{height:.1}" dx="-8" dy="-6" text-anchor="end">{}</text>"#,
                    escaped(&point.label)
                );
            }
            svg += "</g>";
        }
        svg + "</svg>"
    }
}
