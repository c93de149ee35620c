//! Changes a YAML document by editing as little of its text as possible.
//!
//! The editor is our own because of anchors. Labels often share one with a selector, and the crates
//! that edit YAML in place change an anchored node for all of its aliases. Here it is the value
//! that is edited, as kubectl reads it, and an alias that must not follow is spelled out.

mod lists;

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Map, Value};

use crate::outline::{self, Entry, Node, Shape};
use crate::{AliasBudget, emit, read};

/// `text`, which reads as `old`, edited to read as `new`. The edit is read back; should it be
/// wrong, the document is written anew below its comments.
pub(crate) fn document(text: &str, old: &Value, new: &Value) -> String {
    let root = outline::parse(text).ok().flatten();
    let comments = root.as_ref().map(|root| root.comments(text)).unwrap_or_default();
    let edited = root.and_then(|root| {
        let mut editor =
            Editor { text, edits: Vec::new(), anchors: HashMap::new(), removed_items: Vec::new() };
        editor.visit(&root, None, old, new);
        editor.finish(&comments)
    });
    let mut budget = AliasBudget::default();
    budget.allow_for(text.len());
    edited
        .filter(|edited| read::yaml(edited, &mut budget).is_ok_and(|(value, _)| value == *new))
        .unwrap_or_else(|| {
            let [start, end] = ["---", "..."].map(|marker| {
                if text.lines().any(|line| read::is_marker(line, marker)) {
                    format!("{marker}\n")
                } else {
                    String::new()
                }
            });
            let comments = String::from_iter(
                comments.into_iter().map(|comment| format!("{}\n", &text[comment])),
            );
            format!("{start}{comments}{}{end}", emit::to_yaml(new))
        })
}

struct Editor<'a> {
    text: &'a str,
    edits: Vec<(Range<usize>, String)>,
    anchors: HashMap<usize, Anchored<'a>>,
    /// The edits that take an item out of a list, with its comments.
    removed_items: Vec<Range<usize>>,
}

struct Anchored<'a> {
    old: &'a Value,
    /// `None` if the anchor went away with the text around it.
    new: Option<&'a Value>,
}

impl<'a> Editor<'a> {
    /// `entry` is the block mapping's entry that `node` is the value of.
    fn visit(&mut self, node: &Node, entry: Option<&Entry>, old: &'a Value, new: &'a Value) {
        self.anchors.insert(node.anchor, Anchored { old, new: Some(new) });
        match (&node.shape, old, new) {
            // Labels often share an anchor with a selector, which must not follow them.
            (Shape::Alias(anchor), ..)
                if self.anchors.get(anchor).map_or(Some(old), |anchored| anchored.new)
                    == Some(new) => {}
            (Shape::Scalar(_), ..) if old == new => {}
            (Shape::Sequence { items }, Value::Array(olds), Value::Array(news))
                if old != new && self.can_edit_lines(node, entry, items, news) =>
            {
                self.edit_lines(entry, items, olds, news);
            }
            (Shape::Sequence { items }, Value::Array(olds), Value::Array(news))
                if olds.len() == news.len() =>
            {
                for (item, (old, new)) in items.iter().zip(olds.iter().zip(news)) {
                    self.visit(item, None, old, new);
                }
            }
            (Shape::Mapping { is_flow, entries }, Value::Object(olds), Value::Object(news))
                if old == new || self.can_edit(node, entries, olds, news) =>
            {
                self.visit_entries(entries, *is_flow, olds, news);
                self.add_entries(node, entries, *is_flow, olds, news);
            }
            _ => self.replace(node, entry, old, new),
        }
    }

    /// An entry goes with its whole lines, so it must have them to itself.
    fn can_edit(
        &self,
        node: &Node,
        entries: &[Entry],
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) -> bool {
        let is_flow = matches!(node.shape, Shape::Mapping { is_flow: true, .. });
        let has_own_lines = || {
            entries.iter().all(|entry| self.starts_line(entry.key_range.start))
                && self.starts_line(node.range.end - 1)
        };
        let can_go = |entry: &Entry| {
            !entry.is_merge
                && (new.contains_key(&entry.key) || self.starts_line(entry.key_range.start))
        };
        !new.is_empty()
            && !entries.is_empty()
            && (old.keys().all(|key| new.contains_key(key))
                || (entries.iter().all(can_go) && (!is_flow || has_own_lines())))
    }

    fn visit_entries(
        &mut self,
        entries: &[Entry],
        is_flow: bool,
        old: &'a Map<String, Value>,
        new: &'a Map<String, Value>,
    ) {
        let last_of: HashMap<&str, usize> =
            entries.iter().map(|entry| (entry.key.as_str(), entry.key_range.start)).collect();
        for entry in entries {
            match (old.get(&entry.key), new.get(&entry.key)) {
                // A key that stands twice has its value from the last.
                (Some(_), Some(_)) if last_of[entry.key.as_str()] != entry.key_range.start => {}
                (Some(old), Some(new)) => {
                    self.visit(&entry.value, (!is_flow).then_some(entry), old, new)
                }
                (Some(old), None) => {
                    self.forget_anchors(&entry.value, old);
                    let start = self.line_start(entry.key_range.start).saturating_sub(1);
                    self.edits.push((
                        start..self.line_end(entry.value.range.end.max(entry.key_range.end)),
                        String::new(),
                    ));
                }
                _ => self.pin_merged(&entry.value),
            }
        }
    }

    fn add_entries(
        &mut self,
        node: &Node,
        entries: &[Entry],
        is_flow: bool,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
    ) {
        let Some(last) = entries.last() else { return };
        let added = new.iter().filter(|(key, value)| {
            old.get(*key) != Some(value) && !entries.iter().any(|entry| entry.key == **key)
        });
        let last_end = last.value.range.end;
        let column = self.column(&entries[0]);
        let is_last_kept = last.is_merge || new.contains_key(&last.key);
        for (index, (key, value)) in added.enumerate() {
            let (at, text) = if !is_flow {
                let entry = emit::entry(key, value, column);
                (self.line_end(node.range.end), format!("\n{:column$}{entry}", ""))
            } else if self.starts_line(node.range.end - 1) {
                if index == 0 && is_last_kept && !self.has_comma_after(last_end) {
                    self.edits.push((last_end..last_end, ",".into()));
                }
                let entry = emit::flow_entry(key, value);
                (self.line_end(last_end), format!("\n{:column$}{entry},", ""))
            } else {
                (last_end, format!(", {}", emit::flow_entry(key, value)))
            };
            self.edits.push((at..at, text));
        }
    }

    /// Spells out what `<<` merged, where that has since changed.
    fn pin_merged(&mut self, merged: &Node) {
        match &merged.shape {
            Shape::Alias(anchor) => {
                if let Some(changed) =
                    self.anchors.get(anchor).filter(|anchored| anchored.new != Some(anchored.old))
                {
                    self.edits.push((merged.range.clone(), emit::flow(changed.old)));
                }
            }
            Shape::Sequence { items } => items.iter().for_each(|item| self.pin_merged(item)),
            _ => {}
        }
    }

    fn replace(&mut self, node: &Node, entry: Option<&Entry>, old: &'a Value, new: &Value) {
        self.forget_anchors(node, old);
        // Brackets stay, and so a comment after them stays on its line.
        let was_flow = match &node.shape {
            Shape::Mapping { is_flow, entries } => *is_flow && !entries.is_empty(),
            Shape::Sequence { items } => {
                !items.is_empty() && self.text[node.range.clone()].starts_with('[')
            }
            _ => false,
        };
        let edit = match entry.filter(|_| !was_flow) {
            Some(entry) => {
                let after_colon = self.after_colon(entry);
                let end = if node.range.is_empty() { after_colon } else { node.range.end };
                (after_colon..end, emit::after_key(new, self.column(entry) + 2))
            }
            None => (node.range.clone(), emit::flow(new)),
        };
        self.edits.push(edit);
    }

    fn forget_anchors(&mut self, node: &Node, old: &'a Value) {
        self.anchors.insert(node.anchor, Anchored { old, new: None });
        match &node.shape {
            Shape::Sequence { items } => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| self.forget_anchors(item, &old[index]));
            }
            Shape::Mapping { entries, .. } => {
                entries.iter().for_each(|entry| self.forget_anchors(&entry.value, &old[&entry.key]))
            }
            _ => {}
        }
    }

    fn starts_line(&self, offset: usize) -> bool {
        let mut before = self.text.as_bytes()[..offset].iter().rev();
        before.find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|byte| *byte == b'\n')
    }

    fn has_comma_after(&self, offset: usize) -> bool {
        self.text[offset..].trim_start().starts_with(',')
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |newline| offset + newline)
    }

    fn after_colon(&self, entry: &Entry) -> usize {
        let key_end = entry.key_range.end;
        key_end + self.text[key_end..].find(':').map_or(0, |colon| colon + 1)
    }

    fn column(&self, entry: &Entry) -> usize {
        entry.key_range.start - self.line_start(entry.key_range.start)
    }

    /// Edits were made in the order of the text, inner ones first. A comment in text that goes
    /// away gets a line of its own below the edit, unless it goes with an item of a list.
    fn finish(self, comments: &[Range<usize>]) -> Option<String> {
        let mut out = String::new();
        let mut copied = 0;
        let mut displaced = String::new();
        let end = (self.text.len()..self.text.len(), String::new());
        for (range, replacement) in self.edits.iter().chain([&end]) {
            let kept = self.text.get(copied..range.start)?;
            match kept.find('\n').or((range.start == self.text.len()).then_some(kept.len())) {
                Some(at) => out.extend([&kept[..at], &std::mem::take(&mut displaced), &kept[at..]]),
                None => out.push_str(kept),
            }
            out.push_str(replacement);
            copied = range.end;
            if self.removed_items.contains(range) {
                continue;
            }
            for comment in comments
                [comments.partition_point(|comment| comment.start < range.start)..]
                .iter()
                .take_while(|comment| comment.start < range.end)
            {
                let line = &self.text[self.line_start(comment.start)..comment.end];
                displaced += &format!(
                    "\n{}{}",
                    &line[..line.len() - line.trim_start().len()],
                    &self.text[comment.clone()]
                );
            }
        }
        Some(out + &displaced)
    }
}
