//! Telling a credential, which no pin may hold, by its name or by its form.

use std::ops::Range;

/// A name says that it holds a credential if one of its words ends so.
#[rustfmt::skip]
const SECRET_ENDINGS: [&str; 11] = [
    "password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey",
    "credential", "credentials", "requirepass",
];
/// These say so only as its last word.
const SECRET_LAST_WORDS: [&str; 9] =
    ["key", "keys", "pass", "pw", "pwd", "pat", "auth", "creds", "bearer"];
/// A name that ends so is of something about a credential.
#[rustfmt::skip]
const HARMLESS_LAST_WORDS: [&str; 27] = [
    "name", "names", "namespace", "file", "path", "dir", "directory", "url", "uri", "endpoint", "ttl", "timeout",
    "interval", "duration", "seconds", "expiration", "enabled", "type", "mode", "audience", "ref", "provider",
    "length", "port", "host", "user", "username",
];
/// So is one that has such a word: `--enable-auth`, `TOPOLOGY_KEY`.
#[rustfmt::skip]
const HARMLESS_WORDS: [&str; 13] = [
    "enable", "disable", "use", "no", "skip", "allow", "require", "label", "annotation", "topology", "taint",
    "selector", "public",
];

const SHORTEST_RANDOM_WORD: usize = 20;

/// Whether a variable or a flag of this name holds a credential with this value.
pub fn is_credential(name: &str, value: &str) -> bool {
    is_secret_name(name) && !is_reference(value) && !is_switch(value)
}

/// Where credentials stand in a text, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = named(text);
    found.extend(url_passwords(text));
    found.extend(random_words(text));
    found.sort_by_key(|range| range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    found
}

/// Each longest run of such characters, after its offset.
fn runs(text: &str, is_part: impl Fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let runs = text.split(move |letter| !is_part(letter)).filter(|run| !run.is_empty());
    runs.map(move |run| (run.as_ptr().addr() - text.as_ptr().addr(), run))
}

fn is_secret_name(name: &str) -> bool {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && spaced.ends_with(|it: char| it.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let spaced = spaced.to_ascii_lowercase();
    let words = Vec::from_iter(runs(&spaced, |it| it.is_ascii_alphabetic()).map(|(_, word)| word));
    let Some(last) = words.last() else { return false };
    let is_secret = |word: &&str| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let is_about_one = words.iter().any(|word| HARMLESS_WORDS.contains(word));
    is_secret(last)
        || (!is_about_one && SECRET_LAST_WORDS.contains(last))
        || (!is_about_one && words.iter().any(is_secret) && !HARMLESS_LAST_WORDS.contains(last))
}

fn is_switch(value: &str) -> bool {
    ["", "true", "false", "yes", "no", "on", "off", "none", "0", "1"]
        .iter()
        .any(|switch| switch.eq_ignore_ascii_case(value))
}

/// `$TOKEN`, `$(cat token)`, `%TOKEN%` or a file's path.
fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let in_percents = || value.strip_prefix('%')?.strip_suffix('%');
    ["$(", "${", "$env:", "`", "<"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').or_else(in_percents).is_some_and(is_name)
        || is_path(value)
}

/// Base64 can begin with a slash too, but not with a plain word between two.
fn is_path(text: &str) -> bool {
    let text = text.strip_prefix("file://").unwrap_or(text);
    let is_plain = |step: &str| {
        step.len() < SHORTEST_RANDOM_WORD
            && step.chars().all(|it| it.is_ascii_lowercase() || "-_.".contains(it))
    };
    let first_step = text.strip_prefix('/').and_then(|rest| rest.split('/').next());
    first_step.is_some_and(is_plain)
        || ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || matches!(text.as_bytes(), [_, b':', b'\\' | b'/', ..])
}

/// The values in `password=…`, `--token …`, `"secret": "…"` and `Bearer …`.
fn named(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (start, name) in runs(text, |it| it.is_ascii_alphanumeric() || "-_.".contains(it)) {
        if start < done || name == "key" || !is_secret_name(name) {
            continue;
        }
        let after = &text[start + name.len()..];
        let unquoted = after.trim_start_matches(['"', '\'']);
        // In `echo "no token: waiting"` a colon is only prose.
        let takes_colon = unquoted.len() < after.len()
            || name.contains(['-', '_'])
            || name.to_ascii_lowercase().contains("pass");
        let takes_space = name.starts_with('-') || name.eq_ignore_ascii_case("bearer");
        let rest = match unquoted.split_at_checked(1) {
            Some(("=", rest)) => rest,
            Some((":", rest)) if takes_colon => rest.trim_start_matches(' '),
            Some((" ", rest)) if takes_space && !rest.starts_with(['-', '\\', '|', '>']) => rest,
            _ => continue,
        };
        let (rest, ends): (_, &[char]) = match rest.strip_prefix(['"', '\'']) {
            Some(quoted) => (quoted, &['"', '\'']),
            None => (rest, &[' ', '\t', '\r', '\n', '"', '\'', ';', '&']),
        };
        let value = rest.split(ends).next().unwrap_or_default();
        let start = text.len() - rest.len();
        done = start + value.len();
        found.extend(is_credential(name, value).then_some(start..done));
    }
    found
}

/// In `scheme://user:password@host`, and in `user:password@tcp(host)`.
fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, |it| !it.is_whitespace() && !"\"',".contains(it)).filter_map(|(start, word)| {
        let from = word.find("://").map(|at| at + 3).or(word.contains("@tcp(").then_some(0))?;
        let (user, password) = word[from..].rsplit_once('@')?.0.split_once(':')?;
        let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        let start = start + from + user.len() + 1;
        let is_secret = !user.contains('/') && !is_port && !password.is_empty();
        (is_secret && !is_reference(password)).then_some(start..start + password.len())
    })
}

fn random_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = runs(text, |it| !it.is_whitespace() && !"\"'=,".contains(it));
    let words = words.filter(|(_, word)| !is_path(word) && !word.contains("sha256:"));
    words.flat_map(|(offset, word)| {
        let runs = runs(word, |it| it.is_ascii_alphanumeric() || "+/_-".contains(it));
        let random = runs.filter(|(_, run)| looks_random(run));
        random.map(move |(start, run)| offset + start..offset + start + run.len())
    })
}

/// Words that people make up, even `InPlacePodVerticalScaling`, seldom change between lower case,
/// capitals and digits, and can be spoken.
fn looks_random(run: &str) -> bool {
    let is_jumbled = |text: &str| {
        let changes = text.as_bytes().windows(2).filter(|pair| {
            pair.iter().all(u8::is_ascii_alphanumeric)
                && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                    || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()))
        });
        changes.count() * 4 >= text.len()
    };
    let is_unspeakable = |word: &str| {
        let syllables = runs(word, |it| it.is_ascii_lowercase()).filter(|(_, it)| it.len() > 2);
        let has_few = syllables.map(|(_, it)| it.len()).sum::<usize>() * 2 < word.len();
        let is_mixed = !word.bytes().all(|it| it.is_ascii_uppercase())
            && !word.bytes().all(|it| it.is_ascii_digit());
        let mut consonants = runs(word, |it| !"aeiouyAEIOUY".contains(it));
        (has_few && is_mixed) || consonants.any(|(_, run)| run.len() > 6)
    };
    let words = runs(run, |it| it.is_ascii_alphanumeric()).map(|(_, word)| word);
    let mut long_words = words.filter(|word| word.len() >= SHORTEST_RANDOM_WORD);
    (run.len() >= SHORTEST_RANDOM_WORD && is_jumbled(run) && find_uuid(run).is_none())
        || long_words.any(|word| is_jumbled(word) || is_unspeakable(word))
}

/// A UUID names a thing, and is a credential only where its variable or flag says so.
pub fn find_uuid(text: &str) -> Option<&str> {
    const SHAPE: &[u8] = b"00000000-0000-0000-0000-000000000000";
    let fits = |(given, shape): (&u8, &u8)| match shape {
        b'-' => given == shape,
        _ => given.is_ascii_hexdigit(),
    };
    let mut windows = text.as_bytes().windows(SHAPE.len());
    let start = windows.position(|window| window.iter().zip(SHAPE).all(fits))?;
    Some(&text[start..start + SHAPE.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_a_credential_from_a_setting_about_one() {
        for name in ["PGPASSWORD", "--api-key", "clientSecret", "SECRET_KEY_BASE", "DB_PASS_2"] {
            assert!(is_credential(name, "hunter2"), "{name}");
            for reference in ["$TOKEN", "$(TOKEN)", "/run/secrets/db", r"C:\keys\a", "", "true"] {
                assert!(!is_credential(name, reference), "{name}={reference}");
            }
        }
        for name in ["--secret-name", "TOKEN_TTL", "--topology-key", "KEYSPACE", "BYPASS", "PATH"] {
            assert!(!is_credential(name, "hunter2"), "{name}");
        }
        assert!(is_credential("PASSWORD", "$2a$10$abc") && is_credential("KEY", "/x7Qp/Zr"));
    }

    #[test]
    fn credentials_are_found_inside_text_and_nothing_else_is() {
        for (text, expected) in [
            ("postgres://app:hunter2@db:5432/shop", "hunter2"),
            ("root:hun@ter2@tcp(db:3306)/shop", "hun@ter2"),
            ("Server=db;Password=hunter2;Port=1", "hunter2"),
            ("-Xmx1g -Dtrust.storePassword=hunter2", "hunter2"),
            ("login --token hunter2 && run", "hunter2"),
            (r#"{"secret": "two words"}"#, "two words"),
            ("curl -H 'Authorization: Bearer hunter2'", "hunter2"),
            ("--id=9f86d081884c7d659a2feaa0c55ad015", "9f86d081884c7d659a2feaa0c55ad015"),
            ("ZKIAQ3EGRTWMPLXNVBCD", "ZKIAQ3EGRTWMPLXNVBCD"),
            ("x q8Zr/Tn4w+Lk2vXp9/Hd3mYb7s", "q8Zr/Tn4w+Lk2vXp9/Hd3mYb7s"),
            ("postgres://app:$(PASSWORD)@db/shop", ""),
            ("http://db:8080/users/@me", ""),
            ("token=$(cat /run/token); echo \"no token: waiting\"", ""),
            ("--feature-gates=InPlacePodVerticalScaling=true", ""),
            ("--ciphers=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", ""),
            ("productcatalogservice:3550", ""),
            ("/var/lib/9f86d081884c7d659a2feaa0c55ad015/data", ""),
            ("--job=1b4e28ba-2fa1-41d2-883f-0016d3cca427", ""),
            ("é token é=é", ""),
        ] {
            let found = Vec::from_iter(find(text).into_iter().map(|range| &text[range]));
            assert_eq!(found.join("|"), expected, "{text}");
        }
    }
}
