//! Host paths in a normal form, in which CEL can compare them as text.
//!
//! The form is a style, the number of leading separators, and each step between slashes:
//! `posix1/var/log/`. The style is `windows` for any path of a Windows pod, `drive` for a path such
//! as `C:\logs` of another pod, and else `posix`. A path lies below another if it starts with it.

use crate::exemption::spec::value::is_windows_path;

/// No exemption names a path half as long, and splitting a longer one costs time.
const LONGEST: usize = 512;

/// The forms of `/proc`, a grant of which does not extend to [`IN_PROCESS`].
pub const PROC: [&str; 2] = ["posix1/proc/", "windows1/proc/"];
pub const IN_PROCESS: &str = "(?i)^[^/]*/proc/([0-9]+|self|thread-self)/";

/// The forms of an allowed path: one for Windows pods, and one for the others.
pub fn normal_forms(allowed: &str) -> [String; 2] {
    let form = |style: &str, path: &str, most_leading: usize| {
        let leading = most_leading.min(path.len() - path.trim_start_matches('/').len());
        let steps = path.split('/').filter(|step| !matches!(*step, "" | "."));
        format!("{style}{leading}/{}", steps.flat_map(|step| [step, "/"]).collect::<String>())
    };
    let folded = allowed.replace('\\', "/").to_ascii_lowercase();
    let other = match is_windows_path(allowed) {
        true => form("drive", &folded, 2),
        false => form("posix", allowed, 1),
    };
    [other, form("windows", &folded, 2)]
}

/// The form of a pod's path `v`. One that climbs with `..` has the empty form, which nothing allows.
pub fn normal_form_in_cel() -> String {
    let steps = "p.split('/').map(step, step != '' && step != '.', string(step) + '/').join()";
    format!(
        r"size(v) > {LONGEST} || v.matches(r'(^|[/\\])[. ]*[.][.][. ]*([/\\]|$)') ? '' :
  variables.isWindows || v.matches(r'^(\\|[a-zA-Z]:)') ? [v.replace('\\', '/').lowerAscii()].map(p,
    (variables.isWindows ? 'windows' : 'drive') + (p.startsWith('//') ? '2/' : p.startsWith('/') ? '1/' : '0/') + {steps})[0] :
  [v].map(p, (p.startsWith('/') ? 'posix1/' : 'posix0/') + {steps})[0]"
    )
}
