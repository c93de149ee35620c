//! Kubernetes' quantities, such as `100m`, `1.5Gi` and `12e6`.
//!
//! The crates for this go through a float, and panic on the largest values that a Pod may ask for.

use serde::{Serialize, Serializer};

/// An amount in thousandths, which is as fine as the API server stores a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(u128);

/// Kubernetes counts no further than this. No cluster has enough objects for a sum of these to overflow.
const LARGEST: Quantity = Quantity(i64::MAX as u128 * 1000);

/// Each suffix stands for a power of ten and a power of two.
const SUFFIXES: [(&str, i32, u32); 16] = [
    ("", 0, 0),
    ("n", -9, 0),
    ("u", -6, 0),
    ("m", -3, 0),
    ("k", 3, 0),
    ("M", 6, 0),
    ("G", 9, 0),
    ("T", 12, 0),
    ("P", 15, 0),
    ("E", 18, 0),
    ("Ki", 0, 10),
    ("Mi", 0, 20),
    ("Gi", 0, 30),
    ("Ti", 0, 40),
    ("Pi", 0, 50),
    ("Ei", 0, 60),
];

impl Quantity {
    pub const ZERO: Self = Self(0);
    pub(super) const ONE: Self = Self(1000);

    /// Returns `None` for a text that the API server would not accept as a request.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let is_in_number = |character: char| character.is_ascii_digit() || character == '.';
        let suffix = text.trim_start_matches(is_in_number);
        let number = text.strip_suffix(suffix).filter(|number| !number.is_empty())?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') {
            return None;
        }
        let (tens, twos) = match SUFFIXES.iter().find(|(known, ..)| *known == suffix) {
            Some((_, tens, twos)) => (*tens, *twos),
            None => (suffix.strip_prefix(['e', 'E'])?.parse().ok()?, 0),
        };
        let tens = tens.saturating_add(3).saturating_sub(fraction.len().try_into().ok()?);
        let thousandths = scaled(whole.bytes().chain(fraction.bytes()), tens, twos);
        Some(thousandths.map_or(LARGEST, Self).min(LARGEST))
    }

    pub fn millis(self) -> u128 {
        self.0
    }

    /// Returns whole units, rounded up as Kubernetes rounds them.
    pub fn units(self) -> u128 {
        self.0.div_ceil(1000)
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub(super) fn rounded_up(self) -> Self {
        Self(self.units() * 1000)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Multiplies a number by both powers, and rounds up. Returns `None` if the result is too large.
fn scaled(mut digits: impl Iterator<Item = u8>, tens: i32, twos: u32) -> Option<u128> {
    let append =
        |number: u128, digit: u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    let number = digits.try_fold(0, append)?.checked_mul(1 << twos)?;
    if number == 0 {
        return Some(0);
    }
    let power = 10_u128.checked_pow(tens.unsigned_abs());
    if tens >= 0 {
        number.checked_mul(power?)
    } else {
        Some(power.map_or(1, |power| number.div_ceil(power)))
    }
}

/// It is written as whole units.
impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u128(self.units())
    }
}

#[test]
fn every_spelling_is_read_exactly() {
    for (text, millis) in [
        ("0", 0),
        ("0e999", 0),
        ("+2", 2_000),
        (".5", 500),
        ("5.", 5_000),
        ("100m", 100),
        ("1n", 1),
        ("1e-999", 1),
        ("1500u", 2),
        ("1.5Ki", 1_536_000),
        ("12e6", 12_000_000_000),
        ("12E-2", 120),
        ("1E", 10_u128.pow(21)),
        ("9007199254740993", 9_007_199_254_740_993_000),
        ("99999999999999999999999999999999999999999Ei", LARGEST.0),
        ("1e2147483647", LARGEST.0),
    ] {
        assert_eq!(Quantity::read(text), Some(Quantity(millis)), "{text}");
    }
    for text in ["", "Mi", "-1", "1.2.3", "1KB", "1e", "1 Gi", "１"] {
        assert_eq!(Quantity::read(text), None, "{text}");
    }
}
