//! What a container does. Nothing from a pod's spec is ever executed: there is no sandbox to do it in.

use k8s_openapi::api::core::v1::Container;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Behaviour {
    /// The image cannot be pulled.
    Unpullable,
    /// Prints these lines and exits at once.
    Exit { lines: Vec<String>, code: u8 },
    /// Is the stand-in runner.
    Runner,
    /// Runs until it is stopped.
    Idle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Init,
    /// An init container that keeps running until the main ones have ended.
    Sidecar,
    Main,
}

impl Behaviour {
    pub fn of(container: &Container, role: Role) -> Self {
        let image = container.image.as_deref().and_then(|image| image.rsplit('/').next());
        if image.is_some_and(|image| image.starts_with("missing")) {
            return Self::Unpullable;
        }
        scripted_exit(container).unwrap_or_else(|| match role {
            Role::Init => Self::Exit { lines: Vec::new(), code: 0 },
            Role::Main
                if container.name == "runner" && !image.is_some_and(|it| it.starts_with("offline")) =>
            {
                Self::Runner
            }
            Role::Main | Role::Sidecar => Self::Idle,
        })
    }
}

/// Recognises `sh -c "echo WORDS >&2; exit N"`, with any number of `echo`s, so that one template serves real and
/// simulated nodes.
fn scripted_exit(container: &Container) -> Option<Behaviour> {
    let words: Vec<&String> = container.command.iter().chain(&container.args).flatten().collect();
    let [_shell, flag, script] = words.as_slice() else { return None };
    let mut statements = script.split([';', '\n']).map(str::trim).filter(|statement| !statement.is_empty());
    let code =
        statements.next_back().filter(|_| *flag == "-c")?.strip_prefix("exit ")?.trim().parse().ok()?;
    let printed = |statement: &str| {
        Some(
            statement
                .strip_prefix("echo ")?
                .trim_end_matches(">&2")
                .trim()
                .trim_matches(['"', '\''])
                .to_owned(),
        )
    };
    Some(Behaviour::Exit { lines: statements.map(printed).collect::<Option<_>>()?, code })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runner(image: &str, command: &[&str]) -> Behaviour {
        let command = Some(command.iter().map(ToString::to_string).collect());
        let container =
            Container { name: "runner".into(), image: Some(image.into()), command, ..Container::default() };
        Behaviour::of(&container, Role::Main)
    }

    #[test]
    fn a_template_chooses_what_its_container_does() {
        assert_eq!(runner("localhost/runner:1", &["/home/runner/run.sh"]), Behaviour::Runner);
        assert_eq!(runner("localhost/missing:1", &[]), Behaviour::Unpullable);
        assert_eq!(
            runner("busybox", &["sh", "-c", "echo one; echo 'two words' >&2; exit 3"]),
            Behaviour::Exit { lines: vec!["one".into(), "two words".into()], code: 3 }
        );
        assert_eq!(runner("busybox", &["sh", "-c", "./run.sh; exit 3"]), Behaviour::Runner);
    }
}
