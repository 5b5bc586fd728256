//! Reading a setting from the environment.

use std::{fmt::Display, str::FromStr};

use crate::error::{Error, Result};

/// The value of an environment variable, or `None` if it is unset or empty.
pub(super) fn parsed<T: FromStr<Err: Display>>(name: &'static str) -> Result<Option<T>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let refuse = |reason: String| Error::Setting { name, value: value.to_string_lossy().into_owned(), reason };
    let text = value.to_str().ok_or_else(|| refuse("it is not UTF-8".to_owned()))?;
    text.trim().parse().map(Some).map_err(|reason: T::Err| refuse(reason.to_string()))
}

/// A switch, written as `1`, `true` or `on`, or their opposites.
pub(super) fn switch(name: &'static str) -> Result<Option<bool>> {
    let Some(value) = parsed::<String>(name)? else { return Ok(None) };
    match value.to_ascii_lowercase().as_str() {
        "1" | "true" | "on" => Ok(Some(true)),
        "0" | "false" | "off" => Ok(Some(false)),
        _ => Err(Error::Setting { name, value, reason: "expected on or off".to_owned() }),
    }
}
