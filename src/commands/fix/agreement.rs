//! Which edits of a resource are right in every root that uses it.
//!
//! Each root's own object is patched, as the webhook would patch it. An edit goes into the resource
//! only if each root wants it or has it already, and no patch stands in its way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::field_edit::{self, Edit};
use crate::commands::setting::Setting;
use crate::input::manifest::{Object, Origin, Position};
use crate::input::repository::{Dependents, Inputs, Root};
use crate::pod::descendant;

#[derive(Default)]
pub struct Agreement {
    /// By the file that a root was built from, and the place of an object in it.
    files: HashMap<PathBuf, HashMap<Position, Vec<Edit>>>,
    /// The files that a root uses to an unknown effect, and why.
    vetoes: HashMap<PathBuf, String>,
}

/// An object as one root builds it, and its edits, with their paths in the resource.
struct Variant<'a> {
    built: &'a Value,
    origin: &'a Origin,
    edits: Vec<Edit>,
}

impl Agreement {
    pub fn reach(
        inputs: &Inputs,
        dependents: &Dependents,
        setting: Setting,
        namespace: &str,
    ) -> Self {
        let (mut agreement, mut uses) = (Self::default(), HashMap::<_, Vec<Variant>>::new());
        for root in inputs.roots.iter().chain(&dependents.outside) {
            let user = &root.ingredients;
            let unreadable = dependents.unreadable.as_ref();
            let doubt = unreadable.map(|it| format!("{it} cannot be read, and may use it"));
            let is_as_written = user.is_passive && root.errors.is_empty();
            if let Some(veto) = veto(root).filter(|_| !is_as_written).or(doubt) {
                agreement.vetoes.extend(user.resources.iter().map(|it| (it.clone(), veto.clone())));
            }
            if root.skipped.is_empty() && root.errors.is_empty() {
                agreement
                    .files
                    .extend(user.resources.iter().map(|it| (it.clone(), HashMap::new())));
            }
            let setting = setting.within(root);
            for (object, file) in root.objects.iter().zip(&root.sources) {
                if let (Some(file), Some(origin)) = (file, &object.origin) {
                    let edits = field_edit::wanted(object, setting, namespace).into_iter();
                    let edits = edits.map(|it| in_resource(it, &object.value, origin)).collect();
                    let own = Variant { built: &object.value, origin, edits };
                    uses.entry((file, object.position())).or_default().push(own);
                }
            }
        }
        for ((file, position), uses) in uses {
            agreement.files.entry(file.clone()).or_default().insert(position, settle(uses));
        }
        agreement
    }

    /// The edits of the object at this place. `alone` gives those that it wants as it is written.
    pub fn edits(&self, file: &Path, at: Position, alone: impl FnOnce() -> Vec<Edit>) -> Vec<Edit> {
        let built = self.files.get(file).map(|it| it.get(&at).cloned().unwrap_or_default());
        let mut edits = built.unwrap_or_else(alone);
        if let Some(veto) = self.vetoes.get(file) {
            edits.iter_mut().for_each(|it| it.withheld = Some(veto.clone()));
        }
        edits
    }

    /// What a root will build from an edited file.
    pub fn rebuilt(&self, object: &Object, file: &Path) -> Value {
        let moved = |edit: Edit| {
            let path = object.origin.as_ref()?.path_in_built(&object.value, &edit.path)?;
            Some(Edit { path, ..edit })
        };
        let edits = self.edits(file, object.position(), Vec::new).into_iter().filter_map(moved);
        field_edit::applied(&object.value, &edits.collect::<Vec<_>>())
    }
}

fn veto(root: &Root) -> Option<String> {
    let mut objects = root.objects.iter().zip(&root.sources);
    let cause = if !root.skipped.is_empty() || !root.errors.is_empty() {
        "was not built"
    } else if objects.any(|(object, file)| file.is_none() && object.kind() != "Namespace") {
        "renames objects in a way that cannot be followed"
    } else {
        return None;
    };
    Some(format!("{} uses it and {cause}, so the effect there is unknown", root.file))
}

fn in_resource(edit: Edit, built: &Value, origin: &Origin) -> Edit {
    let Some(path) = origin.path_in_base(built, &edit.path) else {
        let reason =
            format!("{} adds that container by a patch, which is never edited", origin.root);
        // No path in the resource is like it.
        return Edit { path: Vec::new(), withheld: Some(reason), ..edit };
    };
    let is_changed = descendant(&origin.base.written.value, &path) != descendant(built, &edit.path);
    let changer = origin.overwriter(built, &edit.path).or(is_changed.then_some(&origin.root));
    let withheld = edit.withheld.or(changer.map(|file| format!("{file} writes there too")));
    Edit { path, withheld, ..edit }
}

/// Every edit that any root wants, once.
fn settle(mut uses: Vec<Variant>) -> Vec<Edit> {
    loop {
        let objections = objections(&uses);
        let mut is_settled = true;
        for own in &mut uses {
            for edit in own.edits.iter_mut().filter(|it| it.withheld.is_none()) {
                edit.withheld = objections.get(&edit.path).cloned();
                is_settled &= edit.withheld.is_none();
            }
            is_settled &= !field_edit::keep_together(&mut own.edits);
        }
        if is_settled {
            let mut seen = std::collections::HashSet::new();
            let all = uses.into_iter().flat_map(|it| it.edits);
            return all
                .filter(|it| it.withheld.is_some() || seen.insert(it.path.clone()))
                .collect();
        }
    }
}

/// For each field that some root would edit and another would not, the reason.
fn objections(uses: &[Variant]) -> HashMap<Vec<String>, String> {
    let open = uses.iter().flat_map(|it| &it.edits).filter(|it| it.withheld.is_none());
    let proposed: HashMap<_, _> = open.map(|it| (&it.path, &it.value)).collect();
    let mut objections = HashMap::new();
    for Variant { built, origin, edits } in uses {
        let own: HashMap<_, _> = edits.iter().map(|it| (&it.path, it)).collect();
        for (&path, &value) in &proposed {
            let has_it = || {
                origin.path_in_built(built, path).is_none_or(|it| descendant(built, it) == value)
            };
            let objection = match own.get(path) {
                Some(edit) if edit.value == *value => edit.withheld.clone(),
                None if has_it() => None,
                _ => Some(format!("{} uses it too, and would not be patched so", origin.root)),
            };
            objections.extend(objection.map(|it| (path.clone(), it)));
        }
    }
    objections
}
