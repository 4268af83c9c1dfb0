//! From documents to objects: Lists are flattened, and what is not for Kubernetes is passed over.

use std::io::BufRead;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::error::{Error, Fault};
use super::layout::{Layout, Position, Shape};
use super::object::Object;
use super::split::{Document, Documents};
use super::tree::{Subtree, Tokenizer, TreeBuilder};

/// Documents that are held, to be parsed side by side.
const BATCH: usize = 128;

/// Visits each object of a stream, and each fault, in order. It may leave out the documents whose
/// text is not wanted.
pub fn objects(
    file: &Arc<str>,
    mut documents: Documents,
    is_wanted: fn(&str) -> bool,
    visit: &mut dyn FnMut(Result<Object, Error>),
) {
    while let Some(document) = documents.next() {
        if !document.is_whole || is_wanted(&document.head) {
            Stream { file, visit }.document(document, Some(&mut documents));
        }
    }
}

/// What `work` makes of each object and each fault, in order. It runs on several threads.
pub fn map_objects<T: Send>(
    file: &Arc<str>,
    mut documents: Documents,
    work: impl Fn(Result<Object, Error>) -> Option<T> + Sync,
) -> Vec<T> {
    let results = |document: Document, stream: Option<&mut Documents>| {
        let mut results = Vec::new();
        Stream { file, visit: &mut |read| results.extend(work(read)) }.document(document, stream);
        results
    };
    let mut all = Vec::new();
    let mut batch = Vec::new();
    while let Some(document) = documents.next() {
        if batch.len() == BATCH || !document.is_whole {
            all.par_extend(batch.par_drain(..).flat_map_iter(|whole| results(whole, None)));
        }
        if document.is_whole {
            batch.push(document);
        } else {
            all.extend(results(document, Some(&mut documents)));
        }
    }
    all.par_extend(batch.into_par_iter().flat_map_iter(|whole| results(whole, None)));
    all
}

/// Visits the objects and the faults of a text that starts at this line of its file.
pub fn read_text(
    file: &Arc<str>,
    first_line: usize,
    text: &str,
    mut visit: impl FnMut(Result<Object, Error>),
) {
    objects(file, Documents::new(&mut text.as_bytes(), first_line), |_| true, &mut visit);
}

/// Visits the objects of a text whose faults have been reported already.
pub fn objects_in(file: &Arc<str>, text: &str, mut visit: impl FnMut(Object)) {
    read_text(file, 1, text, |read| read.into_iter().for_each(&mut visit));
}

/// Each document of a text that is not empty, whatever it holds, or its fault.
pub fn documents_in(file: &Arc<str>, text: &str) -> Vec<Result<Object, Error>> {
    whole_documents(file, &mut text.as_bytes())
}

pub fn whole_documents(file: &Arc<str>, text: &mut dyn BufRead) -> Vec<Result<Object, Error>> {
    let mut all = Vec::new();
    let mut documents = Documents::new(text, 1);
    while let Some(mut document) = documents.next() {
        let read = document.parse(Some(&mut documents), |tokens| {
            let mut builder = TreeBuilder::new(tokens);
            while let Some(root) = builder.root(None)? {
                all.extend((!root.value.is_null()).then(|| Ok(Object::new(file.clone(), root))));
            }
            Ok(())
        });
        all.extend(read.err().map(|fault| Err(fault.in_file(file))));
    }
    all
}

struct Stream<'a> {
    file: &'a Arc<str>,
    visit: &'a mut dyn FnMut(Result<Object, Error>),
}

impl Stream<'_> {
    fn document(&mut self, mut document: Document, stream: Option<&mut Documents>) {
        let has = |text| document.head.contains(text);
        let is_other_json = self.file.ends_with(".json") && !has("apiVersion") && !has("\"kind\"");
        // Such as tsconfig.json, whose comments are no JSON.
        if is_other_json && document.is_whole && (has("//") || has("/*")) {
            return;
        }
        let is_other_template = (has("{{") || has("{%")) && !(has("apiVersion") && has("kind"));
        match document.parse(stream, |tokens| self.roots(tokens)) {
            Ok(()) => {}
            Err(_) if is_other_template => {
                let value = json!({"kind": "Template", "metadata": {"name": &**self.file}});
                let layout = Layout::point(Position::start_of(document.first_line));
                (self.visit)(Ok(Object::new(self.file.clone(), Subtree { value, layout })));
            }
            Err(fault) => (self.visit)(Err(fault.in_file(self.file))),
        }
    }

    fn roots(&mut self, tokens: &mut dyn Tokenizer) -> Result<(), Fault> {
        let mut builder = TreeBuilder::new(tokens);
        while let Some(root) = builder.root(Some(&mut |item, list| self.take(item, list)))? {
            self.node(root);
        }
        Ok(())
    }

    /// The items of a PodList need not name their kind, and its own may come after them.
    fn take(&mut self, item: Subtree, list: &Map<String, Value>) -> Option<Subtree> {
        let is_typed = list.contains_key("kind") && list.contains_key("apiVersion");
        if !is_typed && !item.value["kind"].is_string() {
            return Some(item);
        }
        self.item(item, list);
        None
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
        // For kubectl, whatever has `items` is a List. OpenShift's Template is one too.
        let key = if node.value["kind"] == "Template" { "objects" } else { "items" };
        if let Value::Object(list) = &mut node.value
            && let Some(Value::Array(values)) = list.get_mut(key)
            && let Some(Shape::Sequence(layouts)) = node.layout.entry(key).map(|e| &e.value.shape)
        {
            for (value, layout) in std::mem::take(values).into_iter().zip(layouts.clone()) {
                self.item(Subtree { value, layout }, list);
            }
        } else if let Some(cause) = flaw(&node.value) {
            self.refuse(&node, cause);
        } else if node.value["kind"].is_string() && node.value["apiVersion"].is_string() {
            (self.visit)(Ok(Object::new(self.file.clone(), node)));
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
