//! What a container runs. Only pins ask, so the pod keeps these fields as JSON text until one does.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::pod::{Container, List, Named, Present, Text, bounded, view};

/// The fields of [`Container::handlers`].
const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

view! {
    pub struct Variable<'a> {
        "name" => name: Text<'a>,
        "value" => value: Text<'a>,
        "valueFrom" => source: Present,
    }

    pub struct VariableSource<'a> {
        "configMapRef" => config_map: Option<Named<'a>>,
        "secretRef" => secret: Option<Named<'a>>,
    }

    pub struct Exec<'a> {
        "command" => command: List<Text<'a>>,
    }
}

#[derive(Debug)]
pub struct Program<'a> {
    pub command: List<Text<'a>>,
    pub args: List<Text<'a>>,
    pub env: List<Variable<'a>>,
    pub env_from: List<VariableSource<'a>>,
    /// The command of each probe and hook that has one, after its field.
    pub exec: Vec<(&'static str, List<Text<'a>>)>,
    /// The bytes of JSON that all this was read from.
    pub size: usize,
}

impl Variable<'_> {
    /// Its value, if the pod's spec holds it.
    pub fn literal(&self) -> Option<&str> {
        self.source.is_none().then_some(&self.value)
    }
}

impl VariableSource<'_> {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.config_map, &self.secret].into_iter().flatten().map(|it| &*it.name)
    }
}

impl<'a> Program<'a> {
    /// The error names a field that has a shape which the API server would refuse.
    pub fn of(container: &'a Container) -> Result<Self, &'static str> {
        let mut size = 0;
        let mut exec = Vec::new();
        for (field, handler) in HANDLERS.into_iter().zip(container.handlers()) {
            if let Some(handler) = handler.filter(|it| it.exec.is_some()) {
                exec.push((field, parse::<Exec>(field, &handler.exec, &mut size)?.command));
            }
        }
        Ok(Self {
            command: parse("command", &container.command, &mut size)?,
            args: parse("args", &container.args, &mut size)?,
            env: parse("env", &container.env, &mut size)?,
            env_from: parse("envFrom", &container.env_from, &mut size)?,
            exec,
            size,
        })
    }
}

fn parse<'a, T: Deserialize<'a> + Default>(
    field: &'static str,
    json: &'a Option<Box<RawValue>>,
    size: &mut usize,
) -> Result<T, &'static str> {
    let Some(json) = json else {
        return Ok(T::default());
    };
    *size += json.get().len();
    bounded(|| serde_json::from_str(json.get())).map_err(|_| field)
}
