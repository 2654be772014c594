//! Preprocessor definitions.

use std::{collections::BTreeMap, fmt::Display};

/// The macros that a permutation is compiled with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Defines(BTreeMap<String, String>);

impl Defines {
    /// Defines `name`, or replaces its value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Display) {
        let mut value = value.to_string();
        // GLSL's preprocessor knows no `true`, and would take it for an undefined name, which is 0.
        if let Ok(switch) = value.parse::<bool>() {
            value = u8::from(switch).to_string();
        }
        self.0.insert(name.into(), value);
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Whether `name` is defined and not `0`.
    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "0")
    }

    /// Names and values, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// Drops the macros that `texts` cannot reach, so that permutations which differ only in those share a compile.
    pub(crate) fn keep_mentioned(&mut self, texts: &[&str]) {
        let values: Vec<String> = self.0.values().cloned().collect();
        let mentioned =
            |word: &str| texts.iter().copied().chain(values.iter().map(String::as_str)).any(|t| t.contains(word));
        // Token pasting and line continuations can spell a name that appears nowhere.
        let joins_words = |text: &&str| {
            text.lines().any(|line| line.strip_suffix('\\').is_some_and(|head| !head.ends_with([' ', '\t'])))
        };
        if !mentioned("##") && !texts.iter().any(joins_words) {
            self.0.retain(|name, _| mentioned(name.split('(').next().unwrap_or(name)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(text: &str) -> Vec<String> {
        let mut defines = Defines::default();
        for (name, value) in [("INNER", "1"), ("OUTER(x)", "INNER"), ("UNUSED", "1")] {
            defines.set(name, value);
        }
        defines.keep_mentioned(&[text]);
        defines.0.into_keys().collect()
    }

    #[test]
    fn only_unreachable_macros_are_dropped() {
        assert_eq!(kept("OUTER(2)"), ["INNER", "OUTER(x)"]);
        assert_eq!(kept("#define JOIN(a, b) a ## b").len(), 3);
        assert_eq!(kept("UNU\\\r\nSED").len(), 3);
    }

    #[test]
    fn booleans_become_numbers() {
        let mut defines = Defines::default();
        defines.set("ON", true);
        defines.set("OFF", false);
        assert_eq!((defines.get("ON"), defines.flag("OFF")), (Some("1"), false));
    }
}
