//! Reads JSON in place. A text is checked once; after that, values are slices of it.
//!
//! Where a key stands twice the last one counts, as it does for Kubewarden's host.

mod equal;
mod escape;
mod scan;
mod string;

use std::borrow::Cow;
use std::ops::Range;

pub use equal::{equal, same_text};
pub use scan::SyntaxError;
pub use string::{write_key, write_separator, write_string};

/// A text that is known to be one valid JSON value.
#[derive(Debug)]
pub struct Document<'t> {
    text: &'t str,
    spans: Vec<scan::Span>,
}

impl<'t> Document<'t> {
    /// Checks `bytes` in one pass.
    ///
    /// # Errors
    ///
    /// Fails if they are not one JSON value in UTF-8, are nested too deeply, or exceed 4 GiB.
    pub fn parse(bytes: &'t [u8]) -> Result<Self, SyntaxError> {
        u32::try_from(bytes.len()).map_err(|_| SyntaxError::TooLarge)?;
        let text = simdutf8::compat::from_utf8(bytes)
            .map_err(|error| SyntaxError::At(error.valid_up_to()))?;
        Ok(Self { text, spans: scan::scan(bytes)? })
    }

    pub fn root(&self) -> Json<'_> {
        let start = self.text.len() - self.text.trim_ascii_start().len();
        Json { document: self, start, end: self.text.trim_ascii_end().len(), first_span_inside: 1 }
    }
}

/// Returns the value that `text` starts with. The text must be a part of valid JSON.
pub fn first_value(text: &str) -> Option<&str> {
    text.get(..scan::value_end(text.as_bytes(), 0).ok()?)
}

/// One value in a [`Document`].
#[derive(Debug, Clone, Copy)]
pub struct Json<'a> {
    document: &'a Document<'a>,
    start: usize,
    end: usize,
    /// The index of the first span within the value. It means something only in a value that is
    /// large enough to hold a span.
    first_span_inside: usize,
}

impl<'a> Json<'a> {
    /// Returns the value exactly as it was written.
    pub fn text(self) -> &'a str {
        self.document.text.get(self.range()).unwrap_or_default()
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }

    fn starts_with(self, byte: u8) -> bool {
        self.document.text.as_bytes().get(self.start) == Some(&byte)
    }

    pub fn is_object(self) -> bool {
        self.starts_with(b'{')
    }

    pub fn is_array(self) -> bool {
        self.starts_with(b'[')
    }

    pub fn non_null(self) -> Option<Self> {
        (!self.starts_with(b'n')).then_some(self)
    }

    pub fn as_bool(self) -> Option<bool> {
        self.text().parse().ok()
    }

    pub fn as_i64(self) -> Option<i64> {
        self.text().parse().ok()
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        if !self.starts_with(b'"') {
            return None;
        }
        Some(string::decode(self.document.text, self.start)?.0)
    }

    /// Returns an object's members as written, repeats included. Any other value has none.
    pub fn members(self) -> Members<'a> {
        Members(self.inside(b'{'))
    }

    /// Returns an object's members ordered by key, without repeats and without nulls.
    pub fn sorted_members(self) -> Vec<(Cow<'a, str>, Json<'a>)> {
        let mut members: Vec<_> = self.members().collect();
        if !members.is_sorted_by(|left, right| left.0 < right.0) {
            // The sort is stable, so the last of each key comes first and is kept.
            members.reverse();
            members.sort_by(|left, right| left.0.cmp(&right.0));
            members.dedup_by(|later, earlier| later.0 == earlier.0);
        }
        members.retain(|(_, value)| value.non_null().is_some());
        members
    }

    /// Returns an array's items. Any other value has none.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let mut cursor = self.inside(b'[');
        std::iter::from_fn(move || {
            cursor.advance()?;
            cursor.value()
        })
    }

    /// Returns the member `key`, even if it is null.
    pub fn member(self, key: &str) -> Option<Json<'a>> {
        let mut found = [None];
        self.find(&[key], &mut found);
        found[0]
    }

    /// Returns the member `key`. Null counts as absent, as it does for Kubernetes.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.member(key)?.non_null()
    }

    /// Does what [`Self::member`] does for several keys, in one walk.
    pub fn pick_members<const N: usize>(self, keys: [&str; N]) -> [Option<Json<'a>>; N] {
        let mut found = [None; N];
        self.find(&keys, &mut found);
        found
    }

    /// Does what [`Self::get`] does for several keys, in one walk.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Option<Json<'a>>; N] {
        self.pick_members(keys).map(|found| found?.non_null())
    }

    #[inline(never)]
    fn find(self, keys: &[&str], found: &mut [Option<Json<'a>>]) {
        let mut cursor = self.inside(b'{');
        while let Some((name, value)) = cursor.member() {
            if let Some(index) = keys.iter().position(|key| same_text(key, &name)) {
                found[index] = Some(value);
            }
        }
    }

    /// Returns a cursor into this container. It finds nothing if the value does not start with
    /// `opener`.
    fn inside(self, opener: u8) -> Cursor<'a> {
        let at = if self.starts_with(opener) { self.start } else { self.document.text.len() };
        Cursor { document: self.document, at, next_span: self.first_span_inside }
    }
}

/// A position before the bracket, comma or colon that leads to a container's next token.
struct Cursor<'a> {
    document: &'a Document<'a>,
    at: usize,
    next_span: usize,
}

impl<'a> Cursor<'a> {
    /// Moves to the start of the next key or value, if the container has one.
    #[inline(always)]
    fn advance(&mut self) -> Option<()> {
        let bytes = self.document.text.as_bytes();
        if !matches!(scan::token(bytes, &mut self.at), b'{' | b'[' | b',' | b':') {
            return None;
        }
        self.at += 1;
        (!matches!(scan::token(bytes, &mut self.at), b'}' | b']')).then_some(())
    }

    #[inline(always)]
    fn member(&mut self) -> Option<(Cow<'a, str>, Json<'a>)> {
        self.advance()?;
        let (key, end) = string::decode(self.document.text, self.at)?;
        self.at = end;
        self.advance()?;
        Some((key, self.value()?))
    }

    #[inline(always)]
    fn value(&mut self) -> Option<Json<'a>> {
        let document = self.document;
        let start = self.at;
        let first_span_inside = self.next_span + 1;
        match document.spans.get(self.next_span) {
            // The scan has noted where a large value ends, so that one is not walked again.
            Some(span) if span.start as usize == start => {
                self.at = span.end as usize;
                self.next_span = span.next as usize;
            }
            _ => self.at = scan::value_end(document.text.as_bytes(), start).ok()?,
        }
        Some(Json { document, start, end: self.at, first_span_inside })
    }
}

/// The iterator that [`Json::members`] returns.
pub struct Members<'a>(Cursor<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Json<'a>);

    #[inline(never)]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.member()
    }
}
