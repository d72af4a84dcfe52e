//! Parsers for the kinds of value that several flags take.

use std::time::Duration;

/// A whole number, in decimal or, as the C++ host allows, with `0x`.
pub(crate) fn number<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let parsed = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let value = parsed.map_err(|error| format!("expected a whole number from 0 up ({error})"))?;
    T::try_from(value).map_err(|_| "the number is too large".into())
}

/// M, K or N.
pub(crate) fn dimension(text: &str) -> Result<usize, String> {
    use host::run::MAX_DIMENSION;
    match number(text)? {
        size @ 1..=MAX_DIMENSION => Ok(size),
        _ => Err(format!(
            "a size must be from 1 to the limit of {MAX_DIMENSION}"
        )),
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .filter(|time| !time.is_zero())
        .ok_or("expected a positive number of seconds")
}

pub(crate) fn tolerance(text: &str) -> Result<f64, &'static str> {
    let value = text
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("expected a finite number that is not negative")
}

pub(crate) fn percent(text: &str) -> Result<f64, &'static str> {
    let value = text.trim_end_matches('%').parse::<f64>().ok();
    value
        .filter(|value| value.is_finite() && *value >= 0.0)
        .ok_or("expected a percentage, such as 5")
}
