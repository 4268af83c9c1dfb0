//! From documents to objects: Lists are flattened, and what is not for Kubernetes is passed over.

use std::io::BufRead;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::error::Fault;
use super::layout::Shape;
use super::split::Documents;
use super::tree::{Duplicates, Subtree, Tokenizer, TreeBuilder};
use super::{Error, Object};

pub type Visit<'a> = &'a mut dyn FnMut(Result<Object, Error>);

/// Visits each object of a stream, and each fault, in order.
pub fn objects(file: &Arc<str>, first_line: usize, reader: &mut dyn BufRead, visit: Visit) {
    objects_of(file, Documents::new(reader, first_line), visit);
}

pub fn objects_of(file: &Arc<str>, mut documents: Documents, visit: Visit) {
    let mut stream = Stream { file, visit };
    while let Some(read) = documents.next(|tokens| stream.document(tokens)) {
        if let Err(fault) = read {
            (stream.visit)(Err(fault.in_file(file)));
        }
    }
}

/// Visits the objects of a text whose faults have been reported already.
pub fn objects_in(file: &Arc<str>, text: &str, mut visit: impl FnMut(Object)) {
    objects(file, 1, &mut text.as_bytes(), &mut |read| read.into_iter().for_each(&mut visit));
}

/// As [`objects`], of a text that starts at this line of its file.
pub fn read_text(
    file: &Arc<str>,
    first_line: usize,
    text: &str,
    mut visit: impl FnMut(Result<Object, Error>),
) {
    objects(file, first_line, &mut text.as_bytes(), &mut visit);
}

/// Each document of a text that is not empty, whatever it holds, or its fault.
pub fn documents_in(file: &Arc<str>, text: &str) -> Vec<Result<Object, Error>> {
    let (mut bytes, mut all) = (text.as_bytes(), Vec::new());
    let mut documents = Documents::new(&mut bytes, 1);
    while let Some(read) = documents.next(|tokens| {
        let mut builder = TreeBuilder::new(tokens, Duplicates::LastWins);
        while let Some(Subtree { value, layout }) = builder.root(None)? {
            all.extend((!value.is_null()).then(|| Ok(Object::new(file.clone(), value, layout))));
        }
        Ok(())
    }) {
        all.extend(read.err().map(|fault| Err(fault.in_file(file))));
    }
    all
}

/// The only document of a stream, whatever it holds, with no key given twice.
pub fn single(file: &Arc<str>, reader: &mut dyn BufRead) -> Result<Option<Object>, Fault> {
    let mut documents = Documents::new(reader, 1);
    let mut only = None;
    let mut keep = |tokens: &mut dyn Tokenizer| {
        let mut builder = TreeBuilder::new(tokens, Duplicates::Refuse);
        while let Some(Subtree { value, layout }) = builder.root(None)? {
            let at = layout.span.start;
            if !value.is_null() && only.replace(Object::new(file.clone(), value, layout)).is_some()
            {
                return Err(Fault::new(at, "a second document, where one is expected"));
            }
        }
        Ok(())
    };
    while documents.next(&mut keep).transpose()?.is_some() {}
    Ok(only)
}

struct Stream<'a> {
    file: &'a Arc<str>,
    visit: Visit<'a>,
}

impl Stream<'_> {
    fn document(&mut self, tokens: &mut dyn Tokenizer) -> Result<(), Fault> {
        let mut builder = TreeBuilder::new(tokens, Duplicates::LastWins);
        loop {
            // The items of a PodList need not name their kind, and its own may come after them.
            let mut waiting = Vec::new();
            let root = builder.root(Some(&mut |item, list| {
                let typed = list.contains_key("kind") && list.contains_key("apiVersion");
                if waiting.is_empty() && (typed || item.value["kind"].is_string()) {
                    self.item(item, list);
                } else {
                    waiting.push(item);
                }
            }))?;
            let Some(root) = root else {
                return Ok(());
            };
            if let Value::Object(list) = &root.value {
                waiting.into_iter().for_each(|item| self.item(item, list));
            }
            self.node(root);
        }
    }

    fn item(&mut self, mut item: Subtree, list: &Map<String, Value>) {
        let list_kind = list.get("kind").and_then(Value::as_str);
        let kind = list_kind.map(|kind| kind.strip_suffix("List").unwrap_or(kind));
        if let (Value::Object(fields), Some(kind), Some(api_version)) =
            (&mut item.value, kind, list.get("apiVersion"))
            && !kind.is_empty()
            && !fields.contains_key("kind")
        {
            fields.entry("apiVersion").or_insert_with(|| api_version.clone());
            fields.insert("kind".into(), kind.into());
        }
        if item.value.get("kind").is_some() {
            self.node(item);
        } else if list_kind.is_some() && !item.value.is_null() {
            self.refuse(&item, "this item of the List is not an object with a `kind`");
        }
    }

    fn node(&mut self, mut node: Subtree) {
        // For kubectl, whatever has `items` is a List.
        if let Value::Object(list) = &mut node.value
            && let Some(Value::Array(values)) = list.get_mut("items")
            && let Some(Shape::Sequence(layouts)) =
                node.layout.entry("items").map(|e| &e.value.shape)
        {
            for (value, layout) in std::mem::take(values).into_iter().zip(layouts.clone()) {
                self.item(Subtree { value, layout }, list);
            }
        } else if let Some(cause) = flaw(&node.value) {
            self.refuse(&node, cause);
        } else if node.value["kind"].is_string() && node.value["apiVersion"].is_string() {
            let Subtree { value, layout } = node;
            (self.visit)(Ok(Object::new(self.file.clone(), value, layout)));
        }
    }

    fn refuse(&mut self, node: &Subtree, cause: &str) {
        (self.visit)(Err(Fault::new(node.layout.written().start, cause).in_file(self.file)));
    }
}

/// What kubectl would object to in a document that seems meant for it. Other YAML, such as a
/// chart's values or a CI workflow, shares directories with manifests and is no error.
fn flaw(document: &Value) -> Option<&'static str> {
    let has = |key| document.get(key).is_some();
    let names = |key: &str| document[key].as_str().is_some_and(|text| !text.is_empty());
    let marks =
        ["apiVersion", "kind", "metadata", "spec"].into_iter().filter(|key| has(*key)).count();
    match document {
        Value::Null => None,
        Value::Object(_) if marks < 2 => None,
        Value::Object(_) if !names("kind") => Some("the object has no `kind`"),
        Value::Object(_) if !names("apiVersion") => Some("the object has no `apiVersion`"),
        Value::Object(_) if document["kind"] == "List" && !document["items"].is_null() => {
            Some("the List's `items` must be a list")
        }
        Value::Object(_) => None,
        Value::Array(items) => items
            .iter()
            .any(|item| item.get("kind").is_some() && item.get("apiVersion").is_some())
            .then_some(
                "kubectl takes no bare list of objects; make them the `items` of a `kind: List`",
            ),
        _ => Some("expected a Kubernetes object, found plain text"),
    }
}
