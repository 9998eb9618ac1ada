//! Commands to suggest, written so that they can be pasted: quoted, and aimed at the cluster that was asked.

use std::path::Path;
use std::sync::OnceLock;

use crate::cluster::Connection;

static CLUSTER_FLAGS: OnceLock<Vec<String>> = OnceLock::new();

/// Makes suggested commands carry the flags that chose the cluster.
pub fn aim_at(connection: &Connection) {
    let context = connection.context.iter().map(|name| format!("--context={name}"));
    let file = connection.kubeconfig.iter().map(|path| format!("--kubeconfig={}", path.display()));
    CLUSTER_FLAGS.get_or_init(|| context.chain(file).collect());
}

/// How the user called this program. kubectl runs a plugin under the name of its file.
pub fn program() -> &'static str {
    let file = std::env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&file).file_stem().is_some_and(|name| name == "kubectl-paddock");
    if is_plugin { "kubectl paddock" } else { "paddock" }
}

pub fn paddock(arguments: &[&str]) -> String {
    command(program(), arguments)
}

pub fn kubectl(arguments: &[&str]) -> String {
    command("kubectl", arguments)
}

fn command(program: &str, arguments: &[&str]) -> String {
    let flags = CLUSTER_FLAGS.get().into_iter().flatten().map(String::as_str);
    arguments.iter().copied().chain(flags).fold(program.to_owned(), |line, word| line + " " + &quoted(word))
}

fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_stays_one_word() {
        assert_eq!(
            kubectl(&["get", "pod/a-1", "$(id)", "it's", ""]),
            r"kubectl get pod/a-1 '$(id)' 'it'\''s' ''"
        );
    }
}
