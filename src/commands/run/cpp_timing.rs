//! The C++ host's timing lines, to the character, since scripts scrape them.

/// The state of C++'s `cout` when the lines are printed.
#[derive(Clone, Copy)]
pub(super) enum Digits {
    /// The default. From 10^6 up, C++ turns to exponent form, which no known script reads, so we
    /// keep to digits.
    SixSignificant,
    /// What printing a matrix leaves behind.
    TwoDecimals,
}

impl Digits {
    fn format(self, value: f32) -> String {
        match self {
            Self::TwoDecimals => format!("{value:.2}"),
            Self::SixSignificant => format!("{value:.5e}")
                .parse::<f64>()
                .unwrap_or_default()
                .to_string(),
        }
    }
}

/// The three pairs of lines, each after a blank one. As in C++, a time is cut to whole
/// microseconds and the figures are f32.
pub(super) fn lines(samples_us: &[f64], flops: f64, digits: Digits) -> String {
    let times = || samples_us.iter().map(|sample| sample.trunc());
    let mean = times().sum::<f64>() / samples_us.len() as f64;
    let (min, max) = (
        times().fold(f64::INFINITY, f64::min),
        times().fold(0.0, f64::max),
    );
    let pair = |(time_label, rate_label, time): (&str, &str, f64)| {
        let rate = digits.format(flops as f32 / (1000.0 * time as f32));
        let time = digits.format(time as f32);
        format!("\n{time_label} NPU matmul time: {time}us.\n{rate_label} NPU gflops: {rate}")
    };
    [
        ("Avg", "Avg", mean),
        ("Min", "Max", min),
        ("Max", "Min", max),
    ]
    .map(pair)
    .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_are_the_cpp_hosts() {
        assert_eq!(
            lines(
                &[500.9, 601.2, 702.0, 500.0],
                268_435_456.0,
                Digits::SixSignificant
            ),
            "\nAvg NPU matmul time: 575.75us.\nAvg NPU gflops: 466.236\n\
             \nMin NPU matmul time: 500us.\nMax NPU gflops: 536.871\n\
             \nMax NPU matmul time: 702us.\nMin NPU gflops: 382.387"
        );
    }

    #[test]
    fn numbers_stay_readable_by_scripts() {
        assert_eq!(Digits::SixSignificant.format(1_234_567.0), "1234570");
        assert_eq!(Digits::SixSignificant.format(f32::INFINITY), "inf");
        assert_eq!(Digits::TwoDecimals.format(500.0), "500.00");
    }
}
