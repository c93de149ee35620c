//! From a document's nodes to its value: aliases are expanded, and mappings merged.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::events::{Fault, too_deep};
use crate::outline::{Entry, Node, Shape};

/// About how many bytes of memory aliases may still expand to. One budget serves a whole input, so
/// that many documents cannot do what one may not.
#[derive(Debug)]
pub struct AliasBudget(usize);

impl Default for AliasBudget {
    fn default() -> Self {
        Self(32 << 20)
    }
}

impl AliasBudget {
    /// A large input may use many aliases.
    pub(crate) fn allow_for(&mut self, input_bytes: usize) {
        self.0 = self.0.saturating_add(input_bytes.saturating_mul(100));
    }
}

/// The value, and each key that repeats an earlier one.
pub(crate) fn of<'n>(
    root: &'n Node,
    budget: &mut AliasBudget,
) -> Result<(Value, Vec<&'n Entry>), Fault> {
    let mut expander = Expander { budget, anchors: HashMap::new(), repeated: Vec::new() };
    Ok((expander.value(root, 0, None)?, expander.repeated))
}

struct Expander<'n, 'b> {
    budget: &'b mut AliasBudget,
    anchors: HashMap<usize, &'n Node>,
    repeated: Vec<&'n Entry>,
}

impl<'n> Expander<'n, '_> {
    /// `alias` is the offset of the one that is being expanded.
    fn value(
        &mut self,
        node: &'n Node,
        depth: usize,
        alias: Option<usize>,
    ) -> Result<Value, Fault> {
        if let Some(at) = alias {
            let text = match &node.shape {
                Shape::Scalar(_) => node.range.len(),
                Shape::Mapping { entries, .. } => {
                    entries.iter().map(|entry| size_of::<Value>() + entry.key.len()).sum()
                }
                _ => 0,
            };
            let too_much = || {
                (at, "the aliases of this input expand to far more than its size: spell some of them out".into())
            };
            self.budget.0 =
                self.budget.0.checked_sub(size_of::<Value>() + text).ok_or_else(too_much)?;
            if depth > crate::NESTING {
                return Err(too_deep(at));
            }
        } else if node.anchor != 0 {
            self.anchors.insert(node.anchor, node);
        }
        match &node.shape {
            Shape::Scalar(value) => Ok(value.clone()),
            Shape::Alias(anchor) => {
                let anchored = self
                    .anchors
                    .get(anchor)
                    .ok_or((node.range.start, "an alias of a key is not supported".into()))?;
                self.value(anchored, depth, alias.or(Some(node.range.start)))
            }
            Shape::Sequence { items } => {
                items.iter().map(|item| self.value(item, depth + 1, alias)).collect()
            }
            Shape::Mapping { entries, .. } => {
                self.mapping(entries, depth + 1, alias).map(Value::Object)
            }
        }
    }

    /// Whatever comes later wins, a merge too. Within a list of merges, the earlier does.
    fn mapping(
        &mut self,
        entries: &'n [Entry],
        depth: usize,
        alias: Option<usize>,
    ) -> Result<Map<String, Value>, Fault> {
        let (mut map, mut written) = (Map::with_capacity(entries.len()), HashSet::new());
        for entry in entries {
            let value = self.value(&entry.value, depth, alias)?;
            if !entry.is_merge {
                self.repeated
                    .extend((alias.is_none() && !written.insert(&entry.key)).then_some(entry));
                map.insert(entry.key.clone(), value);
                continue;
            }
            for merged in
                (if let Value::Array(list) = value { list } else { vec![value] }).into_iter().rev()
            {
                let Value::Object(merged) = merged else {
                    return Err((
                        entry.key_range.start,
                        "<< takes a mapping, or a list of them".into(),
                    ));
                };
                map.extend(merged);
            }
        }
        Ok(map)
    }
}
