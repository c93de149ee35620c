//! A month of the calendar, in UTC.

use std::fmt::{self, Display};
use std::str::FromStr;

use k8s_openapi::jiff::civil::Date;
use k8s_openapi::jiff::tz::TimeZone;

#[derive(Debug, Clone, Copy)]
pub struct Month {
    first_day: Date,
    /// Its first second, and the first of the next month, counted from 1970.
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Month {
    fn from_first_day(first_day: Date) -> Option<Self> {
        let second_of = |day: Date| Some(day.to_zoned(TimeZone::UTC).ok()?.timestamp().as_second());
        let next = first_day.last_of_month().tomorrow().ok()?;
        Some(Self { first_day, start: second_of(first_day)?, end: second_of(next)? })
    }

    /// Spells it as the chart's rules do: `202701`.
    pub(super) fn label(self) -> String {
        self.first_day.strftime("%Y%m").to_string()
    }
}

impl FromStr for Month {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let first_day = Date::strptime("%Y-%m-%d", format!("{}-01", text.trim())).ok();
        let first_day = first_day.filter(|day| day.year() >= 1970);
        first_day.and_then(Self::from_first_day).ok_or("write a month like 2027-01")
    }
}

impl Display for Month {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.first_day.strftime("%Y-%m").fmt(out)
    }
}
