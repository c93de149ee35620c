//! A day of the calendar, in UTC. A date library would add more to the module than all of this.

use std::fmt::{self, Display};
use std::time::{SystemTime, UNIX_EPOCH};

const SECONDS_IN_A_DAY: u64 = 24 * 60 * 60;

/// A day, counted from the first of January 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(u32);

impl Date {
    /// Returns the day in which `time` falls.
    pub fn of(time: SystemTime) -> Self {
        let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self(u32::try_from(seconds / SECONDS_IN_A_DAY).unwrap_or(u32::MAX))
    }

    /// Reads a date such as `2027-03-31`. Returns `None` unless that day exists, from 1970 on.
    pub fn read(text: &str) -> Option<Self> {
        // Tools that take a YAML date for a time write it back with its midnight.
        let text = text.strip_suffix("T00:00:00Z").unwrap_or(text);
        let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
        let number = |digits: &str| {
            digits.chars().try_fold(0, |number, digit| Some(10 * number + digit.to_digit(10)?))
        };
        let year = number(text.get(..4)?)?;
        let month = number(text.get(5..7)?)?;
        let day = number(text.get(8..)?)?;
        if year < 1970 || !(1..=12).contains(&month) || !(1..=days_in(year, month)).contains(&day) {
            return None;
        }
        let earlier_years: u32 = (1970..year).map(days_in_year).sum();
        let earlier_months: u32 = (1..month).map(|month| days_in(year, month)).sum();
        Some(Self(earlier_years + earlier_months + day - 1))
    }

    /// Returns how many days lie between this day and `later`, which is negative for an earlier one.
    pub fn days_until(self, later: Self) -> i64 {
        i64::from(later.0) - i64::from(self.0)
    }
}

impl Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut days = self.0;
        let mut year = 1970;
        while days >= days_in_year(year) {
            days -= days_in_year(year);
            year += 1;
        }
        let mut month = 1;
        while days >= days_in(year, month) {
            days -= days_in(year, month);
            month += 1;
        }
        write!(out, "{year}-{month:02}-{:02}", days + 1)
    }
}

fn days_in_year(year: u32) -> u32 {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    if is_leap { 366 } else { 365 }
}

fn days_in(year: u32, month: u32) -> u32 {
    match month {
        2 if days_in_year(year) == 366 => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_day_lasts_from_one_midnight_in_utc_to_the_next() {
        for (text, midnight) in
            [("1970-01-02", 86_400), ("2028-02-29", 1_835_395_200), ("2100-03-01", 4_107_542_400)]
        {
            let date = Date::read(text).unwrap();
            let at = |seconds| Date::of(UNIX_EPOCH + Duration::from_secs(seconds));
            assert_eq!(date.to_string(), text);
            assert_eq!([at(midnight), at(midnight + 86_399)], [date; 2]);
            assert_eq!(at(midnight - 1).days_until(date), 1);
        }
    }

    #[test]
    fn only_a_day_that_exists_is_read() {
        assert_eq!(Date::read("2027-03-31T00:00:00Z"), Date::read("2027-03-31"));
        for text in
            ["2027-02-29", "2027-13-01", "2027-04-00", "31.03.2027", "+027-01-01", "2é7-01-01"]
        {
            assert_eq!(Date::read(text), None, "{text}");
        }
    }
}
