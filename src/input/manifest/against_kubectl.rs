//! The loader and the real kubectl read the same files, and must make the same objects of them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::Source;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const HEAD: &str = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n";
const JSON: &str = r#"{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}"#;

static KUBECTL: LazyLock<PathBuf> = LazyLock::new(|| {
    let found =
        Command::new(format!("{ROOT}/tests/scripts/tools")).arg("kubectl").output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    Path::new(String::from_utf8(found.stdout).unwrap().trim()).join("kubectl")
});

/// Labelling is only the excuse to have kubectl print, so the labels it may touch are left out.
fn unlabelled(mut object: Value) -> Value {
    object["metadata"]["labels"].take();
    object
}

fn theirs(path: &Path) -> Option<Vec<Value>> {
    let mut kubectl = Command::new(&*KUBECTL);
    kubectl
        .args(["label", "--local", "-o", "json", "a=b", "-f"])
        .arg(path)
        .env("KUBECONFIG", "/dev/null");
    let output = kubectl.output().unwrap();
    let objects = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    output.status.success().then(|| objects.map(|object| unlabelled(object.unwrap())).collect())
}

fn ours(path: &Path) -> Option<Vec<Value>> {
    let mut objects = Vec::new();
    let mut source = Source::file(&path.to_string_lossy(), path);
    source.read(|read| objects.push(read.ok().map(|object| unlabelled(object.value))));
    objects.into_iter().collect()
}

#[track_caller]
fn assert_agree(bytes: impl AsRef<[u8]>, readable: bool) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    let (theirs, shown) = (theirs(file.path()), String::from_utf8_lossy(bytes.as_ref()));
    assert_eq!(theirs.is_some(), readable, "kubectl on {shown:?}");
    assert_eq!(ours(file.path()), theirs, "{shown:?}");
}

#[test]
fn values_agree() {
    for body in [
        "v: [0440, 089, 0o17, 0x1F, 0X1f, -0x10, 0b11, -0b11, 1_000, 0_8, +1, -0, _1, 1:20, 0x, 0o8, --1, +]",
        "v: [1e3, 1.0, 1., .5, .5_5, 1.5e+3, -1.5E-3, 1e21, 1e999, ., 1.2.3, +inf, nan, 9223372036854775807]",
        "v: [y, Y, yes, Yes, YES, yEs, n, No, on, Off, true, tRue, 'yes', \"no\", ~, null, Null, nULL, =, <<]",
        "v: [2001-01-01, 2001-01-01T10:00:00Z, 2001-01-01 10:00:00]",
        "v: [!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null '', !!binary aGk=, !own 1, ! 1, !!map {}]",
        "on: 1\n0x10: 2\n1.50: 3\n'no': 4\n? long\n: 5",
        "p: 1\np: {a: 1}\np: {b: 2}\nempty:\nlist:\n-\n- ~",
        "a: &a {p: 7, q: {r: 1}}\nb: &b {p: 8}\nv:\n- {p: 1, <<: *a}\n- {<<: *a, q: {}}\n- {<<: *a, <<: *b}\n- <<: [*a, *b]",
        "v: [{'<<': {p: 1}}, {! <<: {p: 1}}, {!!merge <<: {p: 1}}, {<<: {<<: {p: 1}}}]",
        "a: &x 1\nb: &x 2\nc: *x\n&k key: 1\nd: *k",
        "v: \"\\x41\\u00e9\\t\\\n  b\n\n  c\"\nw: 'it''s\n  folded'\nx: plain\n  folded #c\nz: a#b",
        "a: |\n  x\n\n  # y\nb: >-\n  x\n  y\nc: |+\n  x\n\nd: |2\n    x\ne: |\n  last",
        "a: |+\n  x",
        r#"v: ["it\'s", "\\'", "\\\'", 'a\', a\'b]"#,
        "a: |\nb: >\n",
        "a:\tb\t# c\nd: [1,\t2]\ne: {a:1, b: c:d, 'e':f, g, }",
        "a:\n  b: [\n  1,\n  2\n  ]\n  c: \"x\n  y\"\n  d: {\ne: 1\n}",
        "a: [-, -a, a-, 'x -]', x -, -]\nb: -a\nc: ?a\nd: :a\ne: [http://a:80/b]",
        "a: 1 # hidden\u{2028}b: 2 # hidden\u{85}c: 3 # hidden\rd: 4",
    ] {
        assert_agree(format!("{HEAD}{body}"), true);
    }
}

#[test]
fn streams_agree() {
    let windows = format!("\u{feff}# é\n{HEAD}v: |\n  é\n  b\n---\n{HEAD}").replace('\n', "\r\n");
    assert_agree(&windows, true);
    assert_agree(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), true);
    assert_agree(windows.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), true);
    assert_agree([HEAD.as_bytes(), b"v: \xe9 # \xe9\n"].concat(), true);
    for text in [
        format!(
            "---\n# only a comment\n---\n\n--- # c\n{HEAD}...\n---\nnull\n---\n\u{feff}{HEAD}---"
        ),
        format!(
            "{JSON}, \"v\": [1.0, 1e2, -0.5, \"\\ud83d\\ude00\\/\", null], \"v2\": 1, \"v2\": 2}}\n{JSON}}}"
        ),
        format!("{JSON},}}"),
        format!("{JSON}}}\n---\n{HEAD}"),
        format!("apiVersion: v1\nitems:\n- {JSON}}}\n- {JSON}}}\nkind: List\n"),
        "apiVersion: v1\nitems: [{metadata: {name: a}}]\nkind: PodList\n".to_owned(),
    ] {
        assert_agree(text, true);
    }
}

#[test]
fn refusals_agree() {
    for body in [
        "v: .inf",
        "~: 1",
        "[a]: 1",
        "v: *a",
        "v: &a [*a]",
        "<<: 1",
        "v: !!int x",
        "v: {{ x }}",
        "v:\n\t- a",
        "v: 'a",
        "--- a",
        "----",
        "---\nwords",
    ] {
        assert_agree(format!("{HEAD}{body}\n"), false);
    }
    assert_agree(JSON, false);
}

#[test]
fn the_known_differences_are_refusals() {
    for body in ["v: \"x\"#no space before the comment", "...\nignored: by kubectl"] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, "{HEAD}{body}").unwrap();
        assert!(theirs(file.path()).is_some() && ours(file.path()).is_none(), "{body}");
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_manifests_agree() {
    let corpus = fs::read_dir(format!("{ROOT}/../shared/corpus")).expect("../shared/corpus");
    let paths = corpus.map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "yaml")).collect();
    assert!(paths.len() > 50);
    for path in paths {
        assert_agree(fs::read(path).unwrap(), true);
    }
}
