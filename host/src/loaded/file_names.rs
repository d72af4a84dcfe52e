//! Notices an xclbin and an instruction file from different builds, by their names.
//!
//! A core's loop counts are compiled into its program, where neither inference nor a modelled core
//! sees them. Before a launch, the sizes that the makefiles put in file names are the only witness.

use std::path::Path;

/// A warning, if both names hold sizes and they differ.
pub(super) fn disagreement(xclbin: &str, instructions: &str) -> Option<String> {
    let (left, right) = (sizes(xclbin), sizes(instructions));
    let (left, right) = left
        .into_iter()
        .zip(right)
        .find(|(left, right)| left != right)?;
    Some(format!(
        "the file names disagree: the xclbin's says {left} and the instruction file's says {right}; \
         a pair from different builds can pass on modelled cores and fail on an NPU"
    ))
}

/// The parts of a file name such as `512x512x512`, `64x64x32` and `4c`.
fn sizes(path: &str) -> Vec<&str> {
    let name = Path::new(path)
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let is_size = |part: &&str| match part.strip_suffix('c') {
        Some(columns) => is_number(columns),
        None => part.contains('x') && part.split('x').all(is_number),
    };
    name.split(['_', '-', '.']).filter(is_size).collect()
}

#[cfg(test)]
mod tests {
    use super::disagreement;

    #[test]
    fn only_sizes_in_the_file_names_count() {
        let xclbin = "256x256x256/final_640x640x32_32x32x8_4c.xclbin";
        assert_eq!(
            disagreement(xclbin, "insts_640x640x32_32x32x8_4c.txt"),
            None
        );
        assert_eq!(disagreement(xclbin, "insts.txt"), None);
        for (name, size) in [
            ("insts_1280x1280x32_32x32x8_4c.txt", "1280x1280x32"),
            ("insts_640x640x32_16x8x8_4c.bin", "16x8x8"),
            ("insts_640x640x32_32x32x8_2c.txt", "2c"),
        ] {
            assert!(disagreement(xclbin, name).unwrap().contains(size));
        }
    }
}
