//! Judging a result, and the line of JSON that a right one earns.

use serde::Serialize;

/// The checksum to print, or why the result is wrong.
pub type Verdict = Result<String, String>;

/// Judges a result that must equal the reference.
pub fn exact(checksum: u64, expected: u64) -> Verdict {
    if checksum == expected {
        Ok(format!("{checksum:016x}"))
    } else {
        Err(format!("the checksum is {checksum:016x}, but the serial reference gives {expected:016x}"))
    }
}

/// Judges a rounded result by its relative error.
pub fn approximate(checksum: f64, error: f64) -> Verdict {
    const TOLERANCE: f64 = 1e-4;
    if !checksum.is_finite() {
        Err(format!("the checksum is {checksum}"))
    } else if error < TOLERANCE {
        // C's `%.6e`, whose exponent has a sign and two digits where Rust's has neither.
        let text = format!("{checksum:.6e}");
        let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
        let (sign, size) = exponent.strip_prefix('-').map_or(('+', exponent), |size| ('-', size));
        Ok(format!("{digits}e{sign}{size:0>2}"))
    } else {
        Err(format!("the relative error against the serial reference is {error:e}, but the limit is {TOLERANCE:e}"))
    }
}

/// What came of one implementation of a workload.
pub struct Outcome {
    pub implementation: &'static str,
    pub median_us: f64,
    /// The memory traffic of one run, where the workload counts any.
    pub bytes: Option<usize>,
    pub verdict: Verdict,
}

/// A line of output.
#[derive(Serialize)]
pub struct Line<'a> {
    workload: &'a str,
    #[serde(rename = "impl")]
    implementation: &'a str,
    backend: &'a str,
    size: &'a str,
    median_us: f64,
    gb_per_s: Option<f64>,
    checksum: &'a str,
}

impl Outcome {
    /// The outcome of a workload's only implementation.
    pub fn only(median_us: f64, bytes: Option<usize>, verdict: Verdict) -> Vec<Self> {
        vec![Self { implementation: "granum", median_us, bytes, verdict }]
    }

    /// The line to print, or why there is none.
    pub fn line<'a>(&'a self, workload: &'a str, backend: &'a str, size: &'a str) -> Result<Line<'a>, &'a str> {
        Ok(Line {
            workload,
            implementation: self.implementation,
            backend,
            size,
            median_us: round(self.median_us, 3),
            gb_per_s: self.bytes.map(|bytes| round(bytes as f64 / self.median_us / 1e3, 2)),
            checksum: self.verdict.as_deref().map_err(String::as_str)?,
        })
    }
}

fn round(value: f64, decimals: u32) -> f64 {
    let scale = f64::from(10u32.pow(decimals));
    (value * scale).round() / scale
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(verdict: Verdict) -> Result<String, String> {
        let outcomes = Outcome::only(1234.56789, Some(24_000_000), verdict);
        Ok(serde_json::to_string(&outcomes[0].line("triad", "cpu", "small")?).unwrap())
    }

    #[test]
    fn a_right_result_gives_a_line() {
        let expected = concat!(
            r#"{"workload":"triad","impl":"granum","backend":"cpu","size":"small","#,
            r#""median_us":1234.568,"gb_per_s":19.44,"checksum":"00000000000000ff"}"#
        );
        assert_eq!(json(exact(255, 255)).unwrap(), expected);
    }

    #[test]
    fn a_wrong_result_gives_none() {
        let expected = "the checksum is 0000000000000001, but the serial reference gives 0000000000000002";
        assert_eq!(json(exact(1, 2)).unwrap_err(), expected);
        for (checksum, error) in [(1.0, 1e-4), (1.0, f64::NAN), (f64::NAN, 0.0)] {
            assert!(json(approximate(checksum, error)).is_err());
        }
    }

    #[test]
    fn a_rounded_checksum_prints_as_in_c() {
        for (checksum, text) in [(661_555_123.0, "6.615551e+08"), (4.250952e10, "4.250952e+10"), (0.5, "5.000000e-01")]
        {
            assert_eq!(approximate(checksum, 1e-6).unwrap(), text);
        }
    }
}
