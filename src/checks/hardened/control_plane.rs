use crate::checks::prelude::*;
use crate::pod::Taint;

pub static CONTROL: Control = Control {
    name: "controlPlaneNodes",
    level: Some(Level::Hardened),
    numbers: "",
    why: "A pod that breaks out on a control-plane node has the whole cluster. A toleration lets it be \
          scheduled there, and `nodeName` skips the scheduler. `nodeName` counts only before the pod \
          is stored, and an update that adds such a toleration is judged for it.",
    fields: &["spec.tolerations", "spec.nodeName"],
    history: &[],
    fix: "Tolerate only the taints that the pod needs, each by its key, and use a selector in place of `nodeName`.",
    values: Values::None,
    risks: &[host(Any, "can run on the control plane")],
};

pub static CHECK: Check = Check {
    level: Level::Hardened,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "control-plane nodes",
    detail,
};

const TAINT: &str = "node-role.kubernetes.io/control-plane";

/// The positions of the tolerations that let a pod onto the control plane.
fn tolerations<'a>(pod: &'a Pod) -> impl Iterator<Item = usize> + 'a {
    let taint = Taint { key: TAINT.into(), value: String::new(), effect: "NoSchedule".into() };
    let all = pod.spec.tolerations.iter().enumerate();
    all.filter(move |(_, toleration)| toleration.tolerates(&taint)).map(|(index, _)| index)
}

/// Whether an update gives the pod another such toleration. None can be taken away.
pub fn gains_toleration(new: &Pod, old: &Pod) -> bool {
    tolerations(new).count() > tolerations(old).count()
}

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    for index in tolerations(pod) {
        found.add(&CONTROL, Scope::Spec.field("tolerations.#").index(index)).sparing_debuggers();
    }
    if rules.is_prebound {
        found.add(&CONTROL, Scope::Spec.field("nodeName")).sparing_debuggers();
    }
}

fn detail(offenders: &Offenders) -> String {
    let has = |leaf| !offenders.only(|finding| finding.path.leaf() == leaf).is_empty();
    let tolerating = has("#").then(|| format!("tolerate the taint \"{TAINT}:NoSchedule\""));
    let naming = has("nodeName").then(|| "set nodeName".to_owned());
    let deeds: Vec<_> = tolerating.into_iter().chain(naming).collect();
    format!("pod must not {}", deeds.join(" or "))
}

/// How many of [`tolerations`] a pod's `spec` has.
pub fn count_in_cel(spec: &str) -> String {
    format!(
        "size({spec}.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', '{TAINT}'] && \
         t.?effect.orValue('') in ['', 'NoSchedule'] && \
         (t.?operator.orValue('') == 'Exists' || t.?value.orValue('') == '')))"
    )
}

fn cel() -> Vec<Cel> {
    let is_prebound = "request.operation == 'CREATE' && it.?nodeName.orValue('') != ''";
    vec![Cel::own_spec(&CONTROL).when(format!("({is_prebound}) || {} > 0", count_in_cel("it")))]
}
