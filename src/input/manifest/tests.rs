use std::cell::Cell;
use std::io::{self, BufReader, Read};

use serde_json::{Value, json};

use super::split::Documents;
use super::{Error, Object, single_in, stream, text};

const HEAD: &str = "apiVersion: v1\nkind: Thing\n";

fn read(bytes: impl AsRef<[u8]>) -> Vec<Result<Object, Error>> {
    let mut all = Vec::new();
    let mut text = text::decoded(bytes.as_ref());
    stream::objects(&"f".into(), Documents::new(&mut text, 1), |_| true, &mut |one| all.push(one));
    all
}

fn object(body: &str) -> Object {
    read(format!("{HEAD}{body}")).remove(0).unwrap()
}

/// Each object as `KIND/NAME`, and each error as it is shown.
fn outline(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let show = |one: Result<Object, Error>| match one {
        Ok(object) => format!("{}/{}", object.kind(), object.name()),
        Err(error) => error.to_string(),
    };
    read(bytes).into_iter().map(show).collect()
}

#[test]
fn scalars_have_the_types_that_kubectl_gives_them() {
    for (text, expected) in [
        ("0440", json!(288)),
        ("089", json!(89)),
        ("-0x10", json!(-16)),
        ("1_000", json!(1000)),
        ("1.0", json!(1)),
        (".5", json!(0.5)),
        ("1e999", json!("1e999")),
        ("+inf", json!("+inf")),
        ("1:20", json!("1:20")),
        ("yes", json!(true)),
        ("Off", json!(false)),
        ("tRue", json!("tRue")),
        ("'yes'", json!("yes")),
        ("", Value::Null),
        ("!!str 1", json!("1")),
        ("!!str", json!("")),
        ("!!bool 'yes'", json!(true)),
        ("!!binary aGk=", json!("hi")),
        ("{on: 1, 0x10: 2}", json!({"true": 1, "16": 2})),
    ] {
        assert_eq!(object(&format!("v: {text}\n")).value["v"], expected, "{text}");
    }
}

#[test]
fn entries_apply_in_the_order_written() {
    for (text, expected) in [
        ("{p: 1, p: 2}", 2),
        ("{p: 1, <<: *a}", 7),
        ("{<<: *a, p: 1}", 1),
        ("{<<: *a, <<: *b}", 8),
        ("{<<: [*a, *b]}", 7),
        ("{p: 1, ! <<: *a}", 7),
        ("{p: 1, '<<': *a}", 1),
        ("\n  p: 1 # hidden\u{2028}  p: 2", 2),
    ] {
        let body = format!("a: &a {{p: 7}}\nb: &b {{p: 8}}\nv: {text}\n");
        assert_eq!(object(&body).value["v"]["p"], expected, "{text}");
    }
}

#[test]
fn a_missing_field_is_located_at_its_nearest_ancestor() {
    let object = object("é: &a {x: 1}\nspec:\n  list:\n  - name: app\n    on: *a\n");
    for (path, expected) in [
        ("spec.list.0.name", (6, 5, 14)),
        ("spec.list.0.absent.deeper", (6, 5, 14)),
        ("spec.list.1", (5, 3, 7)),
        ("spec.list.0.true.x", (3, 8, 12)),
        ("absent", (1, 1, 15)),
    ] {
        let span = object.locate(path.split('.'));
        assert_eq!((span.start.line, span.start.column, span.end.column), expected, "{path}");
    }
}

#[test]
fn lists_are_flattened_whatever_their_order_and_syntax() {
    let pod = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "\u0061"}}"#;
    for text in [
        format!("apiVersion: v1\nitems:\n- {pod}\n- {pod}\nkind: List\n"),
        format!(r#"{{"items": [{pod}, {pod}], "kind": "List", "apiVersion": "v1"}}"#),
        format!("apiVersion: v1\nkind: List\nx: &x [{pod}, {pod}]\nitems: *x\n"),
        format!("{pod}{pod}"),
        format!("---\n---\n{pod}\r\n--- # two\r\n\u{feff}{pod} # YAML\n...\n---\nreplicas: 1\n"),
        "items: [&a {metadata: {name: a}}, *a]\nkind: PodList\napiVersion: v1\n".to_owned(),
    ] {
        assert_eq!(outline(&text), ["Pod/a", "Pod/a"], "{text}");
    }
}

#[test]
fn utf16_and_byte_order_marks_are_read() {
    let text = format!("\u{feff}{HEAD}metadata: {{name: é}}\r\n");
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        assert_eq!(outline(bytes), ["Thing/é"]);
    }
    assert!(outline(&little[2..])[0].contains("UTF-16 without a byte-order mark"));
}

#[test]
fn a_line_end_counts_once_wherever_a_long_line_is_cut() {
    for end in ["\n", "\r\n", "\r"] {
        for length in (16 << 10) - 4..(16 << 10) + 4 {
            let long = "a".repeat(length);
            assert_eq!(outline(format!("#{long}{end}#\n---\nwords"))[0][..6], *"f:4:1:");
        }
        assert!(outline(format!("{{\"a\":{end}1}}{{{end}x"))[0].starts_with("f:3:1: invalid JSON"));
    }
}

#[test]
fn a_broken_document_names_its_line_and_spares_the_next() {
    let bomb: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for (text, place, cause) in [
        ("a: b: c".to_owned(), "f:4:", "invalid YAML"),
        (format!("name: {{{{ .Values.name }}}}\n{HEAD}"), "f:4:7", "unrendered template"),
        (format!("a: 1\n{{{{- if .x }}}}\n{HEAD}"), "f:5:1", "unrendered template"),
        ("a: &a [*a]".to_owned(), "f:4:8", "part of the value"),
        (format!("a0: &a0 x\n{bomb}"), "f:", "aliases expand"),
        (format!("a: {}{}", "[".repeat(200), "]".repeat(200)), "f:4:", "nested"),
        (r#"{"a": 1}{"a": tru}"#.to_owned(), "f:4:15", "invalid JSON"),
        (r#"{"a": ["#.to_owned(), "f:5:1", "found the end"),
        ("apiVersion: v1\nspec: {}".to_owned(), "f:4:1", "no `kind`"),
        ("a: 1\n...\nb: 1".to_owned(), "f:6:1", "would ignore"),
        ("a: 1\r---\rb: 1".to_owned(), "f:4:5", "a carriage return alone"),
        ("{\n  // why\n  \"a\": 1, b: c: d}".to_owned(), "f:5:3", "starts no comment"),
        ("just words".to_owned(), "f:4:1", "plain text"),
    ] {
        let seen = outline(format!("{HEAD}---\n{text}\n---\n{HEAD}"));
        assert!(seen[1].starts_with(place) && seen[1].contains(cause), "{text}: {seen:?}");
        assert_eq!(seen[2..], ["Thing/"], "{text}");
    }
}

#[test]
fn the_cause_of_a_syntax_error_is_found_with_each_line_end() {
    for (text, place, cause) in [
        ("a: 1\nname: {{ .Values.name }}", "f:2:7:", "unrendered template"),
        ("a: 1\n{{- if .x }}\nb: 1", "f:2:1:", "unrendered template"),
        ("a:\n  b: c\n\td: 1", "f:3:1:", "a tab in the indentation"),
        ("a: 1\nb: 1\r---\nc: 1", "f:2:5:", "a carriage return alone"),
    ] {
        for end in ["\n", "\r\n", "\r"] {
            let seen = outline(format!("{text}\n{HEAD}").replace('\n', end));
            assert!(seen[0].starts_with(place) && seen[0].contains(cause), "{end:?}: {seen:?}");
        }
    }
}

struct Counted<'a>(&'a [u8], &'a Cell<usize>);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.set(self.1.get() + count))
    }
}

#[test]
fn items_are_handed_over_while_the_list_is_still_being_read() {
    let item = format!(r#"{{"apiVersion": "v1", "kind": "Pod", "x": "{}"}}"#, "é".repeat(500));
    let items = vec![item; 1000];
    for text in [
        format!("items:\n- {}\nkind: List\n", items.join("\n- ")),
        format!("items: [{}]\nkind: List\n", items.join(",\n  ")),
        format!(r#"{{"items": [{}], "kind": "List"}}"#, items.join(",")),
    ] {
        let (consumed, mut seen) = (Cell::new(0), 0);
        let mut reader = BufReader::new(Counted(text.as_bytes(), &consumed));
        stream::objects(&"f".into(), Documents::new(&mut reader, 1), |_| true, &mut |item| {
            assert_eq!(item.unwrap().value["x"], "é".repeat(500));
            seen += 1;
            assert!(consumed.get() < seen * 1100 + 300_000, "read ahead in {:.12}", text);
        });
        assert_eq!(seen, items.len());
    }
}

#[test]
fn a_single_document_is_read_strictly() {
    let single = |text: &str| match single_in("f", text.as_bytes()) {
        Ok(object) => Ok(object.map(|object| object.value)),
        Err(error) => Err((error.position.unwrap().line, error.cause)),
    };
    assert_eq!(single("# nothing\n"), Ok(None));
    assert_eq!(single("---\nitems: [1]\n---\n"), Ok(Some(json!({"items": [1]}))));
    assert_eq!(single("a:\n  b: 1\n  b: 2\n"), Err((3, "duplicate key \"b\"".into())));
    assert_eq!(single("a: 1\n---\nb: 1\n").unwrap_err().0, 3);
}
