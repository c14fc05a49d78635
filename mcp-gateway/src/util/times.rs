//! Parses and formats times as people type them.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Span, Timestamp, ZonedDateTime};

const FORMS: &str = "write it like 2026-12-22, \"2026-12-22 14:00\", 2026-12-22T14:00:00Z, 24h, yesterday or \"last tuesday\"";
const NAMED_DATES: [&str; 4] = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];

/// A period of time that includes `since` and excludes `until`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Period {
    pub(crate) since: Option<Timestamp>,
    pub(crate) until: Option<Timestamp>,
}

impl Period {
    pub(crate) fn contains(self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }
}

/// The range that a typed time covers: a whole day, or one instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Moment {
    pub(crate) start: Timestamp,
    pub(crate) end: Timestamp,
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self { start: time, end: time }
    }
}

/// The direction from today in which to look for a day without a full date, such as `friday` or `dec 31`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Past,
    Future,
}

/// The current time, in the operator's time zone.
pub(crate) struct Clock(ZonedDateTime);

impl Clock {
    pub(crate) fn local() -> Result<Self> {
        let zone = match (TimeZone::try_system(), std::env::var_os("TZ")) {
            (Ok(zone), _) => zone,
            // Many containers have no time zone configured.
            (Err(_), None) => TimeZone::UTC,
            (Err(_), Some(name)) => bail!(
                "TZ={} names no time zone; use one like America/Chicago or UTC",
                name.display()
            ),
        };
        Ok(Self(
            Timestamp::from_microsecond(Timestamp::now().as_microsecond())?.to_zoned_datetime(zone),
        ))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.0.timestamp()
    }

    pub(crate) fn zone(&self) -> &TimeZone {
        self.0.time_zone()
    }

    pub(crate) fn zone_name(&self) -> String {
        self.zone().iana_name().map_or_else(|| self.0.strftime("%Z").to_string(), String::from)
    }

    /// Formats a time in the operator's zone, such as `Tue 2026-12-22 14:00:00 -06:00`.
    pub(crate) fn shown(&self, time: Timestamp) -> impl fmt::Display {
        time.to_zoned_datetime(self.zone().clone()).strftime("%a %F %T %:z").to_string()
    }

    pub(crate) fn described(&self, period: Period) -> String {
        let span = match (period.since, period.until) {
            (Some(since), Some(until)) => {
                format!("from {} up to {}", self.shown(since), self.shown(until))
            }
            (Some(since), None) => format!("from {} on", self.shown(since)),
            (None, Some(until)) => format!("before {}", self.shown(until)),
            (None, None) => "at any time".into(),
        };
        format!("{span}, in the time zone {}", self.zone_name())
    }

    /// Parses a time, taking a partial date to be in the past: `friday` is the latest Friday, which
    /// may be today.
    pub(crate) fn read(&self, typed: &str) -> Result<Moment> {
        self.read_toward(Direction::Past, typed)
    }

    fn read_toward(&self, direction: Direction, typed: &str) -> Result<Moment> {
        let typed = typed.trim();
        // The output of `shown` must parse too: it starts with a weekday, and has a space before the offset.
        let dated = typed
            .split_once(' ')
            .filter(|(first, _)| weekday(&first.to_lowercase()).is_some())
            .map_or(typed, |(_, rest)| rest);
        if let Ok(time) = dated.replace(" +", "+").replace(" -", "-").parse::<Timestamp>() {
            return Ok(time.into());
        }
        ensure!(
            !has_bare_unit(typed, 'M'),
            "`{typed}` is ambiguous: write `min` for minutes, or `mo` for months"
        );
        let mut text = typed.to_lowercase().replace(',', " ");
        if text.starts_with(|first: char| first.is_ascii_digit())
            && text.get(10..11) == Some("t")
            && text[..10].parse::<Date>().is_ok()
        {
            text.replace_range(10..11, " ");
        }
        let words: Vec<_> = text.split_whitespace().filter(|word| *word != "at").collect();
        let found = match &words[..] {
            ["now"] => Ok(Some(self.now().into())),
            [words @ .., "utc" | "gmt"] => {
                Self(self.0.with_time_zone(TimeZone::UTC)).of_words(direction, words)
            }
            words => self.of_words(direction, words),
        };
        found
            .with_context(|| format!("`{typed}`"))?
            .with_context(|| format!("`{typed}` is not a time; {FORMS}"))
    }

    /// Parses a span from now or a future time. A day without a time means the end of that day.
    pub(crate) fn read_ahead(&self, typed: &str) -> Result<Timestamp> {
        let is_span = !typed.contains(':') && !has_bare_unit(typed, 'M');
        let time = match typed.trim().to_lowercase().parse::<Span>() {
            Ok(span) if is_span => self.0.checked_add(span)?.timestamp(),
            _ => {
                self.read_toward(Direction::Future, typed)
                    .map_err(|error| {
                        if error.to_string().ends_with(FORMS) {
                            anyhow!(
                                "`{typed}` is neither a span like 90d nor a day like 2027-06-30, tomorrow or friday"
                            )
                        } else {
                            error
                        }
                    })?
                    .end
            }
        };
        ensure!(time >= self.now(), "`{typed}` is in the past");
        Ok(time)
    }

    fn of_words(&self, direction: Direction, words: &[&str]) -> Result<Option<Moment>> {
        let (day, time) = split_off_time(words);
        let day = if day.is_empty() && time.is_some() {
            Some(self.0.date())
        } else {
            self.day(direction, day)?
        };
        Ok(match (day, time) {
            (Some(day), Some(time)) => Some(self.instant(day.to_datetime(time))?.into()),
            (Some(day), None) => {
                let midnight = |day: Date| self.zone().to_timestamp(day.into());
                Some(Moment { start: midnight(day)?, end: midnight(day.tomorrow()?)? })
            }
            (None, _) => {
                let words = words.strip_prefix(&["last"]).unwrap_or(words);
                let span = Some(words.join(" "))
                    .filter(|text| !text.contains(':'))
                    .and_then(|text| text.parse::<Span>().ok());
                span.map(|span| self.0.checked_sub(span.abs()))
                    .transpose()?
                    .map(|then| then.timestamp().into())
            }
        })
    }

    fn day(&self, direction: Direction, words: &[&str]) -> Result<Option<Date>> {
        let today = self.0.date();
        Ok(match words {
            ["today"] => Some(today),
            ["yesterday"] => Some(today.yesterday()?),
            ["tomorrow"] => Some(today.tomorrow()?),
            ["next", name] => {
                weekday(name).map(|weekday| today.nth_weekday(1, weekday)).transpose()?
            }
            ["last", name] => {
                weekday(name).map(|weekday| today.nth_weekday(-1, weekday)).transpose()?
            }
            [word] => match weekday(word) {
                Some(weekday) if direction == Direction::Future => {
                    Some(today.nth_weekday(1, weekday)?)
                }
                Some(weekday) => Some(today.tomorrow()?.nth_weekday(-1, weekday)?),
                None => numeric_date(word)?,
            },
            [_, _] => {
                let in_year = |years: i16| {
                    named_date(&format!("{} {}", words.join(" "), today.year() + years))
                };
                // February 29 may be four years away.
                match direction {
                    Direction::Past => (-4..=0).rev().filter_map(in_year).find(|day| *day <= today),
                    Direction::Future => (0..=4).filter_map(in_year).find(|day| *day >= today),
                }
            }
            _ => named_date(&words.join(" ")),
        })
    }

    fn instant(&self, local: DateTime) -> Result<Timestamp> {
        let time = self.zone().to_ambiguous_timestamp(local);
        let zone = self.zone_name();
        match time.offset() {
            AmbiguousOffset::Unambiguous { .. } => Ok(time.unambiguous()?),
            AmbiguousOffset::Gap { .. } => bail!("the clocks in {zone} skipped that time"),
            AmbiguousOffset::Fold { before, after } => bail!(
                "ambiguous, since the clocks in {zone} showed it twice; write {} or {}",
                before.to_timestamp(local)?.display_with_offset(before),
                after.to_timestamp(local)?.display_with_offset(after)
            ),
        }
    }
}

/// Returns whether `typed` has a number followed by the single letter `unit`, such as the `m` in `1y6m`.
pub(crate) fn has_bare_unit(typed: &str, unit: char) -> bool {
    typed.match_indices(unit).any(|(at, _)| {
        typed[..at].trim_end().ends_with(|c: char| c.is_ascii_digit())
            && !typed[at + 1..].starts_with(char::is_alphabetic)
    })
}

/// Splits a trailing time of day from `words`, and returns the remaining words and that time.
fn split_off_time<'a>(words: &'a [&'a str]) -> (&'a [&'a str], Option<Time>) {
    let (day, time) = match words {
        [day @ .., hour, half @ ("am" | "pm")] => (day, format!("{hour}{half}")),
        [day @ .., time] => (day, (*time).to_owned()),
        [] => return (words, None),
    };
    let time = ["%H:%M", "%H:%M:%S%.f", "%I%P", "%I:%M%P"]
        .iter()
        .find_map(|form| Time::strptime(form, &time).ok());
    (if time.is_some() { day } else { words }, time)
}

fn weekday(word: &str) -> Option<Weekday> {
    let is_named = |weekday: &Weekday| {
        word.len() >= 3 && format!("{weekday:?}").to_lowercase().starts_with(word)
    };
    Weekday::Monday.cycle_forward().take(7).find(is_named)
}

fn named_date(text: &str) -> Option<Date> {
    NAMED_DATES
        .iter()
        .find_map(|form| Date::strptime(form, text).ok())
        .filter(|day| day.year() > 999)
}

fn numeric_date(word: &str) -> Result<Option<Date>> {
    let parts: Vec<_> = word.split(['-', '/', '.']).collect();
    if parts.iter().any(|part| part.parse::<u16>().is_err()) {
        return Ok(None);
    }
    let date = |year: &str, month: &str, day: &str| {
        Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
    };
    let found = match parts[..] {
        [year, month, day] if year.len() == 4 => date(year, month, day),
        [one, other, year] if year.len() == 4 => {
            match (date(year, one, other), date(year, other, one)) {
                (Some(month_first), Some(day_first)) if month_first != day_first => {
                    bail!(
                        "ambiguous, since it may be {month_first} or {day_first}; write one of those"
                    )
                }
                (month_first, day_first) => month_first.or(day_first),
            }
        }
        [_, _, _] | [_, _] => bail!(
            "ambiguous as a date; write the year in full, the month and the day, like 2026-12-22"
        ),
        _ => return Ok(None),
    };
    found.map(Some).ok_or_else(|| anyhow!("there is no such day"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a clock at 10:30 on a Saturday, in a zone that is five hours behind UTC, or four in summer.
    fn clock() -> Clock {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        Clock("2026-12-26T15:30:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone))
    }

    #[test]
    fn a_day_runs_from_local_midnight_to_the_next() {
        for (typed, start, hours) in [
            ("2026-12-22", "2026-12-22T05", 24),
            (" 2026/12/22 ", "2026-12-22T05", 24),
            ("12/22/2026", "2026-12-22T05", 24),
            ("22.12.2026", "2026-12-22T05", 24),
            ("Dec 22, 2026", "2026-12-22T05", 24),
            ("22 december", "2026-12-22T05", 24),
            ("dec 31", "2025-12-31T05", 24),
            ("Last  Tuesday", "2026-12-22T05", 24),
            ("tues", "2026-12-22T05", 24),
            ("saturday", "2026-12-26T05", 24),
            ("last saturday", "2026-12-19T05", 24),
            ("today", "2026-12-26T05", 24),
            ("yesterday", "2026-12-25T05", 24),
            ("yesterday UTC", "2026-12-25T00", 24),
            ("2026-11-01", "2026-11-01T04", 25),
        ] {
            let day = clock().read(typed).unwrap();
            assert_eq!(day.start.to_string(), format!("{start}:00:00Z"), "{typed}");
            assert_eq!(day.start.duration_until(day.end).as_hours(), hours, "{typed}");
        }
    }

    #[test]
    fn an_expiry_is_the_end_of_the_next_such_day() {
        for (typed, end) in [
            ("tomorrow", "2026-12-28T05"),
            ("friday", "2027-01-02T05"),
            ("Saturday", "2027-01-03T05"),
            ("next monday", "2026-12-29T05"),
            ("jan 5", "2027-01-06T05"),
        ] {
            assert_eq!(
                clock().read_ahead(typed).unwrap().to_string(),
                format!("{end}:00:00Z"),
                "{typed}"
            );
        }
    }

    #[test]
    fn an_instant_is_local_unless_it_names_its_zone() {
        for (typed, time) in [
            ("2026-12-22 14:00", "2026-12-22T19:00:00Z"),
            ("2026-12-22T14:00:05.5", "2026-12-22T19:00:05.5Z"),
            ("2026-12-22 14:00 utc", "2026-12-22T14:00:00Z"),
            ("2026-12-22T14:00:00+01:00", "2026-12-22T13:00:00Z"),
            ("2026-12-22t14:00:00z", "2026-12-22T14:00:00Z"),
            ("last tuesday at 2pm", "2026-12-22T19:00:00Z"),
            ("yesterday 9:15 AM", "2026-12-25T14:15:00Z"),
            ("09:00:00", "2026-12-26T14:00:00Z"),
            ("Tue 2026-12-22 14:00:00 -06:00", "2026-12-22T20:00:00Z"),
            ("now", "2026-12-26T15:30:00Z"),
            ("24h", "2026-12-25T15:30:00Z"),
            ("30m", "2026-12-26T15:00:00Z"),
            ("2 days ago", "2026-12-24T15:30:00Z"),
            ("last 7 days", "2026-12-19T15:30:00Z"),
            ("1mo", "2026-11-26T15:30:00Z"),
        ] {
            assert_eq!(
                clock().read(typed).unwrap(),
                time.parse::<Timestamp>().unwrap().into(),
                "{typed}"
            );
        }
    }

    #[test]
    fn what_could_mean_two_things_or_nothing_is_refused_by_name() {
        for (typed, cause) in [
            ("03/04/2026", "may be 2026-03-04 or 2026-04-03"),
            ("22-12-26", "ambiguous"),
            ("12/22", "ambiguous"),
            ("6M", "`mo` for months"),
            ("2026-11-01 01:30", "2026-11-01T01:30:00-04:00 or 2026-11-01T01:30:00-05:00"),
            ("2026-03-08 02:30", "skipped"),
            ("2026-02-30", "no such day"),
            ("2026-12-22 25:00", "not a time"),
            ("22 dec 26", "not a time"),
            ("1y 6M ago", "`mo` for months"),
            ("25:00:00", "not a time"),
            ("24", "not a time"),
            ("soon", "not a time"),
            ("", "not a time"),
            ("1ééééététété", "not a time"),
        ] {
            let message = format!("{:#}", clock().read(typed).unwrap_err());
            assert!(
                message.contains(cause) && message.contains(&format!("`{typed}`")),
                "{message}"
            );
        }
    }
}
