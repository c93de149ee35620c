//! Edits a list whose items each have lines of their own. An item's comments stay, move and go with it.

use std::ops::Range;

use serde_json::Value;

use super::Editor;
use crate::outline::{Entry, Node};
use crate::{emit, pairing};

impl<'a> Editor<'a> {
    pub(super) fn can_edit_lines(
        &self,
        list: &Node,
        entry: Option<&Entry>,
        items: &[Node],
        news: &[Value],
    ) -> bool {
        if items.is_empty() {
            return false;
        }
        if items.iter().all(|item| self.has_dash(item)) {
            // An emptied list needs its brackets, which go after its key.
            return !news.is_empty() || (entry.is_some() && list.anchor == 0);
        }
        let is_in_brackets = self.text[list.range.clone()].starts_with('[');
        is_in_brackets
            && self.starts_line(list.range.end - 1)
            && items.iter().all(|item| self.starts_line(item.range.start))
    }

    pub(super) fn edit_lines(
        &mut self,
        entry: Option<&Entry>,
        items: &[Node],
        olds: &'a [Value],
        news: &'a [Value],
    ) {
        let has_dashes = self.has_dash(&items[0]);
        if let Some(entry) = entry.filter(|_| has_dashes && news.is_empty()) {
            let at = self.after_colon(entry);
            self.edits.push((at..at, " []".into()));
        }

        let partners = pairing::partners(olds, news);
        let mut unvisited = 0;
        let mut end_of_kept = self.lines_of(&items[0]).start;
        for (position, (new, partner)) in news.iter().zip(&partners).enumerate() {
            let Some(index) = *partner else {
                let is_moved =
                    |index: &usize| olds[*index] == *new && !partners.contains(&Some(*index));
                let moved = (0..olds.len()).find(is_moved).map(|index| &items[index]);
                let text = self.text_of_added(new, moved, &items[0]);
                self.edits.push((end_of_kept..end_of_kept, text));
                continue;
            };
            self.remove_items(&items[unvisited..index], &olds[unvisited..index]);
            let item = &items[index];
            self.visit(item, None, &olds[index], new);
            let is_last = position + 1 == news.len();
            if !has_dashes && !is_last && !self.has_comma_after(item.range.end) {
                self.edits.push((item.range.end..item.range.end, ",".into()));
            }
            end_of_kept = self.lines_of(item).end;
            unvisited = index + 1;
        }
        self.remove_items(&items[unvisited..], &olds[unvisited..]);
    }

    /// `moved` is the item itself, if it stood elsewhere in the list. `model` gives the style.
    fn text_of_added(&self, new: &Value, moved: Option<&Node>, model: &Node) -> String {
        let column = self.indent_at(model.range.start);
        let has_dashes = self.has_dash(model);
        match moved {
            Some(item) if has_dashes || self.has_comma_after(item.range.end) => {
                self.text[self.lines_of(item)].to_owned()
            }
            _ if has_dashes => emit::after_key(&Value::Array(vec![new.clone()]), column),
            _ => format!("\n{:column$}{},", "", emit::flow(new)),
        }
    }

    fn remove_items(&mut self, items: &[Node], olds: &'a [Value]) {
        for (item, old) in items.iter().zip(olds) {
            self.forget_anchors(item, old);
            let lines = self.without_disabled_items(self.lines_of(item), item);
            self.removed_items.push(lines.clone());
            self.edits.push((lines, String::new()));
        }
    }

    /// An item that somebody has commented out above this one is no comment on it, and stays.
    fn without_disabled_items(&self, lines: Range<usize>, item: &Node) -> Range<usize> {
        let mut start = lines.start;
        let mut offset = lines.start;
        let mut is_in_an_item = false;
        for line in self.text[lines.start..self.line_start(item.range.start)].split_inclusive('\n')
        {
            offset += line.len();
            let content = line.trim_start().trim_start_matches('#');
            is_in_an_item = content.trim_start().starts_with("- ")
                || (is_in_an_item && content.starts_with("  "));
            if is_in_an_item {
                start = offset - 1;
            }
        }
        start..lines.end
    }

    /// Whether the item starts on the line of its dash, and that line with the dash.
    fn has_dash(&self, item: &Node) -> bool {
        self.text[self.line_start(item.range.start)..item.range.start].trim() == "-"
    }

    /// Returns the item's lines, from the line break before them. The comments right above it are
    /// among them, and so are those below it that are indented further.
    fn lines_of(&self, item: &Node) -> Range<usize> {
        let column = self.indent_at(item.range.start);
        let mut start = self.line_start(item.range.start);
        while start > 0 && self.comment_indent_at(start - 1) == Some(column) {
            start = self.line_start(start - 1);
        }
        let mut end = self.line_end(item.range.end);
        while end < self.text.len() && self.comment_indent_at(end + 1) > Some(column) {
            end = self.line_end(end + 1);
        }
        start.saturating_sub(1)..end
    }

    fn indent_at(&self, offset: usize) -> usize {
        let line = &self.text[self.line_start(offset)..];
        line.len() - line.trim_start_matches(' ').len()
    }

    /// Returns `None` unless the line around `offset` holds nothing but a comment.
    fn comment_indent_at(&self, offset: usize) -> Option<usize> {
        let indent = self.indent_at(offset);
        self.text[self.line_start(offset) + indent..].starts_with('#').then_some(indent)
    }
}
