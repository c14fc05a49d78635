//! Parses the durations and sizes in `#[tool(..)]`, such as `2s` and `1MiB`.

const MILLISECONDS: &[(&str, u64)] = &[("ms", 1), ("s", 1000)];
const BYTES: &[(&str, u64)] = &[("B", 1), ("KiB", 1 << 10), ("MiB", 1 << 20)];

pub(crate) fn milliseconds(text: &str) -> Option<u64> {
    scaled(text, MILLISECONDS)
}

pub(crate) fn bytes(text: &str) -> Option<u64> {
    scaled(text, BYTES)
}

fn scaled(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (_, scale) = units.iter().find(|(name, _)| *name == unit.trim_start())?;
    Some(digits.parse::<u64>().ok()?.saturating_mul(*scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_scale_the_number() {
        assert_eq!(milliseconds("300ms"), Some(300));
        assert_eq!(milliseconds("2s"), Some(2000));
        assert_eq!(bytes("64 KiB"), Some(65_536));
        assert_eq!(bytes("1MiB"), Some(1_048_576));
    }

    #[test]
    fn a_whole_number_and_a_known_unit_are_both_needed() {
        for text in ["", "2", "s", "1.5s", "-1s", "2 seconds", "2S"] {
            assert_eq!(milliseconds(text), None, "{text}");
        }
    }
}
