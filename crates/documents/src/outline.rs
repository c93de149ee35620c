//! The nodes of a YAML document, and where each stands in its text.

use std::collections::HashMap;
use std::ops::Range;

use libyaml_safer::{Event, EventData, MappingStyle, ScalarStyle, SequenceStyle};
use serde_json::Value;

use crate::events::{self, Fault};
use crate::scalar;

/// The key that merges other mappings into its own.
pub(crate) const MERGE: &str = "<<";

#[derive(Debug)]
pub(crate) struct Node {
    pub range: Range<usize>,
    /// 0 without an anchor.
    pub anchor: usize,
    pub shape: Shape,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Scalar(Value),
    Alias(usize),
    Sequence { items: Vec<Node> },
    Mapping { is_flow: bool, entries: Vec<Entry> },
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_range: Range<usize>,
    pub is_merge: bool,
    pub value: Node,
}

/// `None` for an empty document.
pub(crate) fn parse(text: &str) -> Result<Option<Node>, Fault> {
    let events = events::first_document(text)?.into_iter();
    Builder { text, events, anchors: HashMap::new(), scalars: vec![None], end: 0 }.node()
}

struct Builder<'t> {
    text: &'t str,
    events: std::vec::IntoIter<Event>,
    anchors: HashMap<String, usize>,
    /// By anchor, since a key can be an alias.
    scalars: Vec<Option<Value>>,
    /// Of the last event.
    end: usize,
}

impl Builder<'_> {
    /// `None` at the end of the surrounding collection.
    fn node(&mut self) -> Result<Option<Node>, Fault> {
        let Some(Event { data, start_mark, end_mark, .. }) = self.events.next() else {
            return Ok(None);
        };
        let [start, end] =
            [start_mark, end_mark].map(|mark| self.text.len().min(mark.index as usize));
        self.end = end;
        let (anchor, shape, end) = match data {
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let value = scalar::resolve(value, tag.as_deref(), style == ScalarStyle::Plain)
                    .map_err(|cause| (start, cause))?;
                (self.anchor(anchor, Some(&value)), Shape::Scalar(value), end)
            }
            EventData::Alias { anchor } => {
                let unknown = || {
                    (
                        start,
                        format!(
                            "no anchor is named {anchor}: put a value that starts with * in quotes"
                        ),
                    )
                };
                (0, Shape::Alias(*self.anchors.get(&anchor).ok_or_else(unknown)?), end)
            }
            EventData::SequenceStart { anchor, style, .. } => {
                let (anchor, (items, end)) =
                    (self.anchor(anchor, None), self.children(style == SequenceStyle::Flow, end)?);
                (anchor, Shape::Sequence { items }, end)
            }
            EventData::MappingStart { anchor, style, .. } => {
                let is_flow = style == MappingStyle::Flow;
                let (anchor, (children, end)) =
                    (self.anchor(anchor, None), self.children(is_flow, end)?);
                (anchor, Shape::Mapping { is_flow, entries: self.pairs(children)? }, end)
            }
            EventData::SequenceEnd | EventData::MappingEnd => return Ok(None),
            _ => return self.node(),
        };
        let written =
            self.text.get(start..end).unwrap_or_default().trim_end_matches([' ', '\t', '\n']);
        Ok(Some(Node { range: start..start + written.len(), anchor, shape }))
    }

    fn anchor(&mut self, name: Option<String>, scalar: Option<&Value>) -> usize {
        let Some(name) = name else { return 0 };
        self.anchors.insert(name, self.scalars.len());
        self.scalars.push(scalar.cloned());
        self.scalars.len() - 1
    }

    /// And where they end. A block's own end lies beyond the comments that follow it.
    fn children(&mut self, is_flow: bool, opened_at: usize) -> Result<(Vec<Node>, usize), Fault> {
        let children: Vec<_> =
            std::iter::from_fn(|| self.node().transpose()).collect::<Result<_, _>>()?;
        let end = if is_flow {
            self.end
        } else {
            children.last().map_or(opened_at, |last| last.range.end)
        };
        Ok((children, end))
    }

    fn pairs(&self, children: Vec<Node>) -> Result<Vec<Entry>, Fault> {
        let mut children = children.into_iter();
        let mut entries = Vec::new();
        while let (Some(Node { range, shape, .. }), Some(value)) =
            (children.next(), children.next())
        {
            let key = match &shape {
                Shape::Scalar(key) => scalar::key(key),
                Shape::Alias(anchor) => self.scalars[*anchor].as_ref().and_then(scalar::key),
                _ => None,
            };
            let key = key.ok_or((
                range.start,
                "a key is not a string. If this is a template, render it first".into(),
            ))?;
            entries.push(Entry {
                key,
                is_merge: &self.text[range.clone()] == MERGE,
                key_range: range,
                value,
            });
        }
        Ok(entries)
    }
}

impl Node {
    /// Every comment in `text`, of which this is the root.
    pub fn comments(&self, text: &str) -> Vec<Range<usize>> {
        let mut scalars = Vec::new();
        let mut comments = Vec::new();
        let mut at = 0;
        self.scalars(text, &mut scalars);
        for scalar in scalars.into_iter().chain(std::iter::once(text.len()..text.len())) {
            while let Some(found) = text.get(at..scalar.start).and_then(|between| between.find('#'))
            {
                let start = at + found;
                at = text[start..].find('\n').map_or(text.len(), |length| start + length);
                comments.push(start..at);
            }
            at = at.max(scalar.end);
        }
        comments
    }

    /// The parts of the text in which `#` is no comment.
    fn scalars(&self, text: &str, found: &mut Vec<Range<usize>>) {
        match &self.shape {
            // The first line of a block scalar can hold one.
            Shape::Scalar(_) if text[self.range.clone()].starts_with(['|', '>']) => {
                found.extend(
                    text[self.range.clone()]
                        .find('\n')
                        .map(|length| self.range.start + length..self.range.end),
                );
            }
            Shape::Scalar(_) | Shape::Alias(_) => found.push(self.range.clone()),
            Shape::Sequence { items } => items.iter().for_each(|item| item.scalars(text, found)),
            Shape::Mapping { entries, .. } => {
                for entry in entries {
                    found.push(entry.key_range.clone());
                    entry.value.scalars(text, found);
                }
            }
        }
    }

    /// Where the deepest part of `path` that exists begins.
    pub fn offset_of(&self, path: &str) -> usize {
        let path = path.trim_start_matches('.');
        let deeper = match &self.shape {
            // Keys may hold dots, so they are matched against the path, not split from it.
            Shape::Mapping { entries, .. } => entries.iter().rev().find_map(|entry| {
                let rest = path
                    .strip_prefix(&entry.key)
                    .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?;
                Some(if rest.is_empty() {
                    entry.key_range.start
                } else {
                    entry.value.offset_of(rest)
                })
            }),
            Shape::Sequence { items } => path.strip_prefix('[').and_then(|rest| {
                let (index, rest) = rest.split_once(']')?;
                Some(items.get(index.parse::<usize>().ok()?)?.offset_of(rest))
            }),
            _ => None,
        };
        deeper.unwrap_or(self.range.start)
    }
}
