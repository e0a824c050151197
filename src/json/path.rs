//! JSONPath (RFC 9535) on a document that is read in place.
//!
//! serde_json_path checks the syntax and evaluates filters. It needs a tree, which takes about 30
//! times the size of the text, so the other selectors are matched here, and a tree is built only of
//! the value that a filter tests.

use serde_json::{Value, json};

use super::node::{JsonError, Kind, Node};

/// The largest value of which a tree is built for a filter.
const MAX_FILTERED_SIZE: usize = 2 << 20;

/// A parsed path.
pub(crate) struct JsonPath {
    segments: Vec<Segment>,
    /// Whether some filter refers to the whole document, as `$`.
    needs_root: bool,
}

struct Segment {
    /// Whether it applies at any depth, as `..` does, and not only to the children.
    descends: bool,
    selectors: Vec<Selector>,
}

enum Selector {
    Any,
    Name(String),
    Index(i64),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        step: i64,
    },
    /// A query on `{"root": …, "candidate": [value]}`, which finds something if the value passes.
    Filter(serde_json_path::JsonPath),
}

/// Where a value stands in its parent.
#[derive(Clone, Copy)]
enum Position<'a> {
    Member { key: Node<'a> },
    Item { index: i64, count: i64 },
}

impl JsonPath {
    pub(crate) fn parse(text: &str) -> Result<Self, serde_json_path::ParseError> {
        // From here on the text is known to be valid.
        serde_json_path::JsonPath::parse(text)?;
        let mut segments = Vec::new();
        let mut rest = text[1..].trim();
        while !rest.is_empty() {
            let descends = rest.starts_with("..");
            let selectors;
            (selectors, rest) = split_segment(rest.trim_start_matches('.'))?;
            segments.push(Segment {
                descends,
                selectors,
            });
            rest = rest.trim_start();
        }
        let needs_root = unquoted(text).skip(1).any(|(_, c)| c == '$');
        Ok(Self {
            segments,
            needs_root,
        })
    }

    /// Whether it searches at any depth.
    pub(crate) fn descends(&self) -> bool {
        self.segments.iter().any(|segment| segment.descends)
    }

    /// Calls `visit` for each selected value in document order, but for those inside another
    /// selected value.
    pub(crate) fn for_each<'a>(
        &self,
        root: Node<'a>,
        visit: &mut dyn FnMut(Node<'a>),
    ) -> Result<(), JsonError> {
        let tree = if self.needs_root {
            tree_of(root)?
        } else {
            Value::Null
        };
        let mut filter_input = json!({"candidate": [null]});
        filter_input["root"] = tree;
        let mut walk = Walk {
            segments: &self.segments,
            filter_input,
            visit,
        };
        walk.value(root, &[0])
    }
}

/// One evaluation of a path.
struct Walk<'p, 'a> {
    segments: &'p [Segment],
    filter_input: Value,
    visit: &'p mut dyn FnMut(Node<'a>),
}

impl<'a> Walk<'_, 'a> {
    /// `pending` has each segment that may apply to the children of `node`. One past the last
    /// selects `node` itself.
    fn value(&mut self, node: Node<'a>, pending: &[usize]) -> Result<(), JsonError> {
        if pending.contains(&self.segments.len()) {
            (self.visit)(node);
            return Ok(());
        }
        if pending.is_empty() || !matches!(node.kind(), Kind::Object | Kind::Array) {
            return Ok(());
        }
        let count = node.iter_items().count() as i64;
        let members = node
            .iter_members()
            .map(|member| (Position::Member { key: member.key }, member.value));
        let items = (0..)
            .zip(node.iter_items())
            .map(|(index, item)| (Position::Item { index, count }, item));
        let mut next = Vec::new();
        for (position, child) in members.chain(items) {
            next.clear();
            for &index in pending {
                if self.segments[index].descends {
                    next.push(index);
                }
                if self.selects(index, position, child)? {
                    next.push(index + 1);
                }
            }
            next.dedup();
            self.value(child, &next)?;
        }
        Ok(())
    }

    fn selects(
        &mut self,
        segment: usize,
        position: Position<'_>,
        child: Node<'_>,
    ) -> Result<bool, JsonError> {
        for selector in &self.segments[segment].selectors {
            let is_selected = match (selector, position) {
                (Selector::Any, _) => true,
                (Selector::Name(name), Position::Member { key }) => key.as_text() == *name,
                (Selector::Index(wanted), Position::Item { index, count }) => {
                    from_start(*wanted, count) == index
                }
                (&Selector::Slice { start, end, step }, Position::Item { index, count }) => {
                    is_in_slice(start, end, step, index, count)
                }
                (Selector::Filter(query), _) => {
                    self.filter_input["candidate"][0] = tree_of(child)?;
                    !query.query(&self.filter_input).is_empty()
                }
                _ => false,
            };
            if is_selected {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn tree_of(node: Node<'_>) -> Result<Value, JsonError> {
    if node.raw().len() > MAX_FILTERED_SIZE {
        return Err(JsonError::TooLarge);
    }
    Ok(node.to_value())
}

/// A negative index counts from the end.
fn from_start(index: i64, count: i64) -> i64 {
    if index < 0 { count + index } else { index }
}

/// RFC 9535 2.3.4.2.2.
fn is_in_slice(start: Option<i64>, end: Option<i64>, step: i64, index: i64, count: i64) -> bool {
    let start = start.map(|start| from_start(start, count));
    let end = end.map(|end| from_start(end, count));
    match step {
        0 => false,
        1.. => {
            let first = start.unwrap_or(0).max(0);
            first <= index && index < end.unwrap_or(count) && (index - first) % step == 0
        }
        _ => {
            let first = start.unwrap_or(count).min(count - 1);
            end.unwrap_or(-1) < index && index <= first && (first - index) % step == 0
        }
    }
}

/// Gives the selectors of the segment that `text` starts with, its dots aside, and the text after
/// that segment.
fn split_segment(text: &str) -> Result<(Vec<Selector>, &str), serde_json_path::ParseError> {
    if !text.starts_with('[') {
        let is_end = |c: char| c == '.' || c == '[' || c.is_ascii_whitespace();
        let (name, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
        let selector = if name == "*" {
            Selector::Any
        } else {
            Selector::Name(name.to_owned())
        };
        return Ok((vec![selector], rest));
    }
    let mut selectors = Vec::new();
    let mut depth = 0;
    let mut start = 1;
    for (at, c) in unquoted(text) {
        match c {
            '[' | '(' => depth += 1,
            ']' | ')' => depth -= 1,
            _ => {}
        }
        if depth == 0 || (depth == 1 && c == ',') {
            selectors.push(Selector::parse(text[start..at].trim())?);
            start = at + 1;
        }
        if depth == 0 {
            break;
        }
    }
    Ok((selectors, &text[start..]))
}

impl Selector {
    fn parse(text: &str) -> Result<Self, serde_json_path::ParseError> {
        if text == "*" {
            return Ok(Self::Any);
        }
        if text.starts_with(['\'', '"']) {
            return Ok(Self::Name(unquote(text)));
        }
        if text.starts_with('?') {
            let mut filter = text.to_owned();
            let roots: Vec<_> = unquoted(text).filter(|(_, c)| *c == '$').collect();
            for (at, _) in roots.into_iter().rev() {
                filter.insert_str(at + 1, ".root");
            }
            return serde_json_path::JsonPath::parse(&format!("$.candidate[{filter}]"))
                .map(Self::Filter);
        }
        let mut numbers = text.split(':').map(|number| number.trim().parse().ok());
        let start = numbers.next().flatten();
        Ok(match numbers.next() {
            None => Self::Index(start.unwrap_or_default()),
            Some(end) => Self::Slice {
                start,
                end,
                step: numbers.next().flatten().unwrap_or(1),
            },
        })
    }
}

/// A quoted name has JSON's escapes, but between single quotes it escapes those and not double
/// ones.
fn unquote(literal: &str) -> String {
    let mut json = String::from('"');
    let mut inner = literal[1..literal.len() - 1].chars();
    while let Some(c) = inner.next() {
        match c {
            '"' => json.push_str("\\\""),
            '\\' => match inner.next() {
                Some('\'') => json.push('\''),
                escaped => json.extend(std::iter::once('\\').chain(escaped)),
            },
            _ => json.push(c),
        }
    }
    json.push('"');
    serde_json::from_str(&json).unwrap_or_default()
}

/// The characters that are outside quotes, with their offsets.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quote = None;
    let mut is_escaped = false;
    text.char_indices().filter(move |&(_, c)| {
        let Some(opening) = quote else {
            quote = matches!(c, '\'' | '"').then_some(c);
            return quote.is_none();
        };
        if c == opening && !is_escaped {
            quote = None;
        }
        is_escaped = c == '\\' && !is_escaped;
        false
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn selected(path: &str, document: &str) -> Result<Vec<String>, JsonError> {
        let mut found = Vec::new();
        let root = Node::parse(document.as_bytes()).unwrap();
        JsonPath::parse(path)
            .unwrap()
            .for_each(root, &mut |node| found.push(node.raw().to_owned()))?;
        Ok(found)
    }

    #[test]
    fn a_path_selects_nodes_of_the_source() {
        let document = r#"{"x": "\ud83d", "a b": [{"n": 1.0}, {"n": {"n": 2}}]}"#;
        assert_eq!(selected("$..n", document).unwrap(), ["1.0", r#"{"n": 2}"#]);
        assert_eq!(selected("$['a b'][1].n.n", document).unwrap(), ["2"]);
        assert!(selected("$.nope", document).unwrap().is_empty());
    }

    #[test]
    fn only_the_value_that_a_filter_tests_is_capped() {
        let document =
            json!({"data": [{"n": 1}, {"n": 2}], "other": "x".repeat(MAX_FILTERED_SIZE)})
                .to_string();
        assert_eq!(selected("$.data[?@.n == 2].n", &document).unwrap(), ["2"]);
        assert_eq!(selected("$[?@.n]", &document), Err(JsonError::TooLarge));
    }

    fn document() -> impl Strategy<Value = Value> {
        let key = || prop::sample::select(vec!["a", "b", "it's", "x\"],$"]);
        (0..4_u8)
            .prop_map(Value::from)
            .prop_recursive(4, 48, 5, move |inner| {
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                    prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter),
                ]
            })
    }

    const SEGMENTS: &[&str] = &[
        ".a",
        ".*",
        "..b",
        "..*",
        "[*]",
        " [0]",
        "[-1]",
        "..[1]",
        "[0, 'a']",
        r"['it\'s']",
        r#"['x"],$']"#,
        r#"["x\"],$"]"#,
        "[1:]",
        "[:-1]",
        "[-9:9:2]",
        "[::-2]",
        "[3:0:-1]",
        "[::0]",
        "[?@ > 1]",
        "[?@.a == $.b]",
        "..[?count(@[0, 1]) == 2]",
    ];

    proptest! {
        #![proptest_config(crate::seeded_cases(1000))]

        #[test]
        fn it_agrees_with_an_implementation_that_uses_a_tree(
            document in document(),
            segments in prop::collection::vec(prop::sample::select(SEGMENTS), 0..3),
        ) {
            let path = format!("${}", segments.concat());
            let located = serde_json_path::JsonPath::parse(&path)
                .unwrap()
                .query_located(&document);
            let pointers: Vec<_> = located
                .locations()
                .map(|place| place.to_json_pointer())
                .collect();
            let mut expected = Vec::new();
            outermost(&document, String::new(), &pointers, &mut expected);
            prop_assert_eq!(selected(&path, &document.to_string()).unwrap(), expected);
        }
    }

    fn outermost(value: &Value, pointer: String, selected: &[String], found: &mut Vec<String>) {
        if selected.contains(&pointer) {
            return found.push(value.to_string());
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            outermost(member, format!("{pointer}/{key}"), selected, found);
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            outermost(item, format!("{pointer}/{index}"), selected, found);
        }
    }
}
