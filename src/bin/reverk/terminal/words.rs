//! Numbers in sentences and tables.

use indicatif::HumanCount;

/// `1,234`.
pub fn grouped(number: u64) -> String {
    HumanCount(number).to_string()
}

/// `1 job` or `1,234 jobs`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}
