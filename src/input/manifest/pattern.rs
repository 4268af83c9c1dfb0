//! The regular expressions with which Kustomize selects objects and list items.
//!
//! Only `.`, `.*`, `|` and anchors are followed. One with more may match anything.

use wildmatch::WildMatch;

/// Whether the pattern may match all of the text.
pub fn may_match(pattern: &str, text: &str) -> bool {
    may_fit(pattern, text, "")
}

/// Whether the pattern may match a part of the text.
pub fn may_occur(pattern: &str, text: &str) -> bool {
    may_fit(pattern, text, "*")
}

fn may_fit(pattern: &str, text: &str, margin: &str) -> bool {
    let fits = |choice: &str| {
        let (before, choice) = choice.strip_prefix('^').map_or((margin, choice), |rest| ("", rest));
        let (after, choice) = choice.strip_suffix('$').map_or((margin, choice), |rest| ("", rest));
        let glob = choice.replace(".*", "*").replace('.', "?");
        WildMatch::new(&[before, &glob, after].concat()).matches(text)
    };
    pattern.replace(".*", "").contains(['(', '[', '{', '\\', '+', '?', '*'])
        || pattern.split('|').any(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_item_is_selected_by_a_part_of_its_name() {
        for (pattern, whole, part) in [
            ("web", true, true),
            ("we", false, true),
            ("^we", false, true),
            ("^eb", false, false),
            ("we$", false, false),
            ("^w.b$", true, true),
            ("db|w.*", true, true),
            ("db|cache", false, false),
            ("(db|cache)", true, true),
        ] {
            let seen = (may_match(pattern, "web"), may_occur(pattern, "web"));
            assert_eq!(seen, (whole, part), "{pattern}");
        }
    }
}
