//! The types of the configuration's tables and values.

use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Limits {
    pub(crate) calls_per_minute: NonZeroU32,
    pub(crate) calls_in_flight: NonZeroU16,
    pub(super) redis: Option<String>,
}

impl Limits {
    pub(crate) const NONE: Self =
        Self { calls_per_minute: NonZeroU32::MAX, calls_in_flight: NonZeroU16::MAX, redis: None };
}

impl Default for Limits {
    fn default() -> Self {
        const {
            Self {
                calls_per_minute: NonZeroU32::new(600).unwrap(),
                calls_in_flight: NonZeroU16::new(1024).unwrap(),
                redis: None,
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Audit {
    pub(super) key: Option<String>,
    /// The `audit.sync` setting, or `None` if it is not set. Only an explicit `always` conflicts
    /// with `audit.to = "stdout"`.
    pub(super) sync: Option<Syncing>,
    pub(crate) to: Destination,
}

impl Audit {
    /// Returns when the trail's files are synced to disk.
    pub(crate) fn syncing(&self) -> Syncing {
        self.sync.unwrap_or(Syncing::Always)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Syncing {
    Interval,
    Always,
}

#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Destination {
    #[default]
    Files,
    Stdout,
}

#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sandboxing {
    #[default]
    Auto,
    Require,
    Off,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Telemetry {
    pub(crate) log: LogFormat,
    pub(super) metrics: Option<String>,
    pub(super) traces: Option<String>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

/// The `drain_delay` setting, which is written in seconds.
#[derive(Default, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct DrainDelay(pub(crate) Duration);

impl TryFrom<f64> for DrainDelay {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (0.0..=300.0)
            .contains(&seconds)
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("must be 0 to 300 seconds")
    }
}
