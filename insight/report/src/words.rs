//! Numbers and names, for people.

/// With commas between thousands.
pub fn count(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count with its noun, which gets an "s" unless it lists both forms as "one/many".
pub fn many(number: u64, noun: &str) -> String {
    match (number, noun.split_once('/')) {
        (1, forms) => format!("1 {}", forms.map_or(noun, |(one, _)| one)),
        (_, Some((_, plural))) => format!("{} {plural}", count(number)),
        _ => format!("{} {noun}s", count(number)),
    }
}

/// Zero where there is no whole.
pub fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1048576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1048576.0),
    }
}

/// A user's text, with nothing left in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.chars()
        .map(|it| if it.is_control() { it.escape_debug().to_string() } else { it.to_string() })
        .collect()
}

/// Such as `draw 3 'sky'`.
pub fn titled(noun: &str, number: usize, name: Option<&str>) -> String {
    format!("{noun} {number}{}", name.map(|name| format!(" '{}'", plain(name))).unwrap_or_default())
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_and_names_stay_text() {
        assert_eq!([0u64, 999, 1000, 1234567].map(count), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(
            [many(1, "pass/passes"), many(2, "pass/passes"), many(0, "draw")],
            ["1 pass", "2 passes", "0 draws"]
        );
        assert_eq!(escaped(&titled("draw", 2, Some("<b>\x1b\"é"))), "draw 2 '&lt;b&gt;\\u{1b}&quot;é'");
    }
}
