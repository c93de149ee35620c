//! Tells which items of an edited list are which of the old one, so that each keeps its comments.

use serde_json::Value;

/// Returns for each new item the index of the old item that it was. The indexes only rise, so an
/// item that has moved forward past others makes those count as new.
pub(crate) fn partners(olds: &[Value], news: &[Value]) -> Vec<Option<usize>> {
    let mut partners = Vec::with_capacity(news.len());
    let mut unpaired = 0;
    for new in news {
        let found = olds[unpaired..].iter().position(|old| is_same_item(old, new));
        let partner = found.map(|distance| unpaired + distance);
        if let Some(index) = partner {
            unpaired = index + 1;
        }
        partners.push(partner);
    }
    pair_edited(olds, news, &mut partners);
    partners
}

/// Where as many items have gone as have come, each new one may be an edit of the one in its place.
fn pair_edited(olds: &[Value], news: &[Value], partners: &mut [Option<usize>]) {
    let mut first_old = 0;
    let mut first_new = 0;
    for end_new in 0..=news.len() {
        let end_old = match partners.get(end_new) {
            Some(Some(index)) => *index,
            Some(None) => continue,
            None => olds.len(),
        };
        if end_old - first_old == end_new - first_new {
            // One rule can get another name and other keys at once.
            let is_the_only_change =
                end_old - first_old == 1 && olds.len() == news.len() && olds[first_old].is_object();
            for (old, new) in (first_old..end_old).zip(first_new..end_new) {
                partners[new] =
                    (is_the_only_change || may_be_edited(&olds[old], &news[new])).then_some(old);
            }
        }
        first_old = end_old + 1;
        first_new = end_new + 1;
    }
}

/// A rule and a container go by their `name`, and a rule's entry by its `key` or is nothing else.
fn identity(item: &Value) -> Option<&str> {
    item.as_str().or(item["name"].as_str()).or(item["key"].as_str())
}

fn is_same_item(old: &Value, new: &Value) -> bool {
    old == new || (identity(old).is_some() && identity(old) == identity(new))
}

fn may_be_edited(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(members), Value::Object(_)) => {
            identity(old).is_none() || members.iter().any(|(name, value)| new[name] == *value)
        }
        (Value::Array(_), Value::Array(_)) => true,
        _ => false,
    }
}
