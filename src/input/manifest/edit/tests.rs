use serde_json::{Value, json};

use super::{SHARED, rewrite};

const HEAD: &str = "apiVersion: v1\nkind: Thing\n";

/// The text after a patch of every object, and the reasons for what was left alone.
fn patched(text: &str, patch: &Value) -> (String, Vec<&'static str>) {
    let patch: json_patch::Patch = serde_json::from_value(patch.clone()).unwrap();

    let want = |object: &crate::input::manifest::Object| {
        let mut wanted = object.value.clone();
        json_patch::patch(&mut wanted, &patch).unwrap();
        (wanted, ())
    };
    let (text, outcomes) = rewrite(&"f".into(), text, want);
    assert!(!outcomes.is_empty(), "unreadable: {text}");
    (text, outcomes.iter().filter_map(|it| it.left_alone).collect())
}

fn add(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

/// Checks each edit with each line end, with and without a last one, and before another document.
fn assert_edits(patch: Value, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        for (line_end, tail) in
            [("\n", "\n"), ("\r\n", "\n"), ("\r", "\n"), ("\n", ""), ("\n", "\n---\n# end\n")]
        {
            let file = |body| format!("# é\n---\n{HEAD}{body}{tail}").replace('\n', line_end);
            assert_eq!(patched(&file(before), &patch), (file(after), vec![]), "{before:?}");
        }
    }
}

#[test]
fn a_key_is_added_in_the_style_of_its_neighbours() {
    assert_edits(
        json!([add("/a/new", json!({"drop": ["ALL"]}))]),
        &[
            ("a:\n  b: 1 # c\n\nz: 1", "a:\n  b: 1 # c\n  new:\n    drop:\n    - ALL\n\nz: 1"),
            (
                "a:\n    b:\n      - 1\n      # - 2\n# z",
                "a:\n    b:\n      - 1\n      # - 2\n    new:\n        drop:\n          - ALL\n# z",
            ),
            ("a:\n  b: |\n    x\nz: 1", "a:\n  b: |\n    x\n  new:\n    drop:\n    - ALL\nz: 1"),
            ("a:\n  b: |\n    x", "a:\n  b: |\n    x\n  new:\n    drop:\n    - ALL"),
            ("a:\n  b:\nz: 1", "a:\n  b:\n  new:\n    drop:\n    - ALL\nz: 1"),
            ("a: {} # c", "a: # c\n  new:\n    drop:\n    - ALL"),
            ("a:\n  new: ~ # c", "a:\n  new: # c\n    drop:\n    - ALL"),
            ("a:\n  new:\nz: 1", "a:\n  new:\n    drop:\n    - ALL\nz: 1"),
            ("a: {é: 'é'} # c", "a: {é: 'é', new: {drop: [ALL]}} # c"),
            ("a: {new: , b: 1}", "a: {new: {drop: [ALL]} , b: 1}"),
            ("x: &x {b: 1}\na: {<<: *x}", "x: &x {b: 1}\na: {new: {drop: [ALL]}, <<: *x}"),
            (
                "x: &x {b: 1}\na:\n  <<: *x",
                "x: &x {b: 1}\na:\n  <<: *x\n  new:\n    drop:\n    - ALL",
            ),
        ],
    );
}

#[test]
fn an_item_is_appended_with_the_quotes_of_the_last() {
    assert_edits(
        json!([add("/a/-", json!("ALL"))]),
        &[
            ("a:\n- 'X' # c", "a:\n- 'X' # c\n- 'ALL'"),
            ("a:\n    - X\nz: 1", "a:\n    - X\n    - ALL\nz: 1"),
            (r#"a: ["X"]"#, r#"a: ["X", "ALL"]"#),
            ("a: [] # c", "a: [ALL] # c"),
        ],
    );
}

#[test]
fn a_removed_key_leaves_its_comments() {
    assert_edits(
        json!([remove("/a/0/b/x")]),
        &[
            ("a:\n- b:\n    x: 1\n    z: 2", "a:\n- b:\n    z: 2"),
            ("a:\n- b:\n    x: 1\n    z: 2\n    x: 3", "a:\n- b:\n    z: 2"),
            ("a:\n- b: # c\n    x: '#' # d", "a:\n- b: {} # c\n    # d"),
            (
                "a:\n- b:\n    x:\n      # c\n      - 1 # d\n    z: 2",
                "a:\n- b:\n    # c\n    # d\n    z: 2",
            ),
            ("a:\n- b: {x: 1, z: 2}", "a:\n- b: {z: 2}"),
            ("a:\n- b: {z: 2, x: [1]}", "a:\n- b: {z: 2}"),
            ("a:\n- b: {x: 1}", "a:\n- b: {}"),
        ],
    );
}

#[test]
fn json_stays_json() {
    let before = json!({"apiVersion": "v1", "kind": "Thing", "a": {"b": [1], "x": 1}, "c": {}});
    let patch = json!([
        remove("/a/x"),
        add("/a/y", json!({"on": "ALL"})),
        add("/a/b/-", json!(2)),
        add("/c/d", json!(true))
    ]);
    let after = json!({"apiVersion": "v1", "kind": "Thing", "a": {"b": [1, 2], "y": {"on": "ALL"}}, "c": {"d": true}});
    for indent in ["  ", "    ", "\t"] {
        let pretty = |value| format!("{value:#}\n").replace("  ", indent);
        assert_eq!(patched(&pretty(&before), &patch).0, pretty(&after));
    }
    let (minified, _) = patched(&before.to_string(), &patch);
    assert_eq!(serde_json::from_str::<Value>(&minified).unwrap(), after);
}

#[test]
fn shared_text_is_left_alone_and_other_documents_are_not() {
    let patch = json!([add("/a/s/new", json!(1))]);
    for body in
        ["x: &x {k: 1}\na: {s: *x}", "a: {s: &x {k: 1}}\nb: *x", "x: &x {s: {k: 1}}\na:\n  <<: *x"]
    {
        let file = |last| format!("{HEAD}{body}\n---\n{HEAD}a: {{s: {last}}}\n");
        assert_eq!(patched(&file("{k: 1}"), &patch), (file("{k: 1, new: 1}"), vec![SHARED]));
    }
}

#[test]
fn an_anchor_is_edited_when_all_its_aliases_need_the_same() {
    assert_edits(
        json!([add("/a/new", json!(1)), add("/b/new", json!(1))]),
        &[("a: &x\n  k: 1\nb: *x", "a: &x\n  k: 1\n  new: 1\nb: *x")],
    );
}

#[test]
fn an_item_leaves_a_list_without_its_comments_or_its_neighbours() {
    assert_edits(
        json!([remove("/a/0"), remove("/a/1")]),
        &[
            ("a: [x, 'w', z] # c", "a: ['w'] # c"),
            ("a:\n- x # one\n- w # two\n- z\nb: 1", "a:\n# one\n- w # two\nb: 1"),
            (
                "a:\n  # why\n  - k: 1\n    l: [2] # one\n  - k: 2\n  -\n    k: 3\n    m:\n    - 4",
                "a:\n  # why\n  # one\n  - k: 2",
            ),
        ],
    );
}

#[test]
fn a_mapping_joins_a_list_in_the_form_of_the_last() {
    assert_edits(
        json!([add("/a/-", json!({"k": "v", "l": ["w"]}))]),
        &[
            ("a:\n  - k: u", "a:\n  - k: u\n  - k: v\n    l: [w]"),
            ("a:\n- {k: u}", "a:\n- {k: u}\n- {k: v, l: [w]}"),
        ],
    );
}
