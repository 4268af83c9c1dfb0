//! Which words and variables decide what code a container runs. A pin may leave none of them open.

use std::collections::HashSet;

use crate::exemption::spec::glob;

/// Variables that make a loader, a shell or an interpreter run other code.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "LD_*", "PATH", "PATHEXT", "HOME", "GCONV_PATH", "GLIBC_TUNABLES", "OPENSSL_CONF", "OPENSSL_ENGINES",
    "OPENSSL_MODULES", "BASH_ENV", "BASH_FUNC_*", "ENV", "IFS", "PS4", "SHELL", "SHELLOPTS", "ZDOTDIR", "COMSPEC",
    "PSMODULEPATH", "NODE_OPTIONS", "NODE_PATH", "PYTHON*", "PERL*", "RUBYOPT", "RUBYLIB", "GEM_*", "BUNDLE_GEMFILE",
    "LUA_*", "PHPRC", "PHP_INI_SCAN_DIR", "CLASSPATH", "JAVA_HOME", "*JAVA_OPT*", "JAVA_TOOL_OPTIONS", "*JVM_OPT*",
    "DOTNET_STARTUP_HOOKS", "CORECLR_*", "ERL_*FLAGS", "GIT_SSH*", "GIT_EXEC_PATH", "*SCRIPT", "*COMMAND", "*CMD",
];

const SHELLS: [&str; 9] = ["sh", "bash", "ash", "dash", "zsh", "ksh", "fish", "su", "python"];
/// These take their code after `-e` or `-r`.
const INTERPRETERS: [&str; 5] = ["perl", "ruby", "node", "php", "lua"];
/// These read all their arguments as one script.
const WINDOWS_SHELLS: [&str; 3] = ["cmd", "powershell", "pwsh"];

/// For each word of a command line, whether it is code: a script, or what a script is given.
pub fn code_among(words: &[&str]) -> Vec<bool> {
    let first = (1..words.len()).find(|&at| starts_script(&words[..at], words[at]));
    let is_code =
        |(at, word): (usize, &&str)| first.is_some_and(|it| at >= it) || word.contains('\n');
    words.iter().enumerate().map(is_code).collect()
}

fn starts_script(before: &[&str], word: &str) -> bool {
    let Some((last, earlier)) = before.split_last() else { return false };
    // A file among the options is the script, and what follows is the file's business.
    let runs = |programs: &[&str]| {
        let mut nearby = earlier.iter().rev().take(8);
        let program = nearby.find(|it| it.contains(['/', '.']) || is_one_of(programs, it));
        program.is_some_and(|it| is_one_of(programs, it))
    };
    let is_option = |letters: &[char]| {
        last.strip_prefix('-').is_some_and(|it| !it.starts_with('-') && it.contains(letters))
    };
    is_one_of(&WINDOWS_SHELLS, last)
        || ((is_option(&['c']) || *last == "--command") && runs(&SHELLS))
        || ((is_option(&['e', 'E', 'r', 'p']) || *last == "--eval") && runs(&INTERPRETERS))
        // The image's own entry point may be the shell.
        || (is_option(&['c']) && last.len() <= 5 && word.contains([' ', '$']))
}

/// `/usr/bin/python3.12` is `python`.
fn is_one_of(programs: &[&str], word: &str) -> bool {
    let file = word.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    let name = file.trim_end_matches(".exe");
    programs.contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
}

/// The variables that steer one container.
#[derive(Default)]
pub struct Steering<'a>(HashSet<&'a str>);

impl<'a> Steering<'a> {
    /// Takes in the container's command line, or a probe's.
    pub fn read_command(&mut self, words: &[&'a str]) {
        if let Some(program) = words.first().filter(|word| !word.starts_with('-')) {
            self.read_value(program);
        }
        for (script, _) in words.iter().zip(code_among(words)).filter(|(_, is_code)| *is_code) {
            self.read_value(script);
            self.0.extend(run_by(script));
        }
    }

    /// Takes in text that steers, and into which Kubernetes pastes each `$(NAME)`.
    pub fn read_value(&mut self, text: &'a str) {
        self.0.extend(text.split("$(").skip(1).filter_map(|rest| rest.split(')').next()));
    }

    pub fn has(&self, variable: &str) -> bool {
        let capitals = variable.to_ascii_uppercase();
        self.0.contains(variable) || STEERING.iter().any(|it| glob::matches(it, &capitals))
    }
}

/// The variables that a script runs, as in `eval "$A"`. To a shell, the others are only data.
fn run_by(script: &str) -> impl Iterator<Item = &str> {
    const BEFORE_A_COMMAND: [&str; 12] =
        [";", "\n", "&", "|", "(", "eval", "exec", "source", "-c", "then", "do", "else"];
    script.match_indices(['$', '%']).filter_map(|(at, _)| {
        let before = script[..at].trim_end_matches([' ', '\t', '"', '\'']);
        let is_run = before.is_empty() || BEFORE_A_COMMAND.iter().any(|it| before.ends_with(it));
        let rest = script[at + 1..].trim_start_matches('{').trim_start_matches("env:");
        rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().filter(|_| is_run)
    })
}
