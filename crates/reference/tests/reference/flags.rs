//! The services' flags, from their parsers.

use clap::{Arg, Args, Command, CommandFactory};

use crate::page::{Page, code};

const HEAD: [&str; 3] = ["Flag", "Default", "Meaning"];

#[test]
fn flags_are_current() {
    let introduction = "The [chart's values](values.md) set most of these, and `extraArgs` passes any other. \
                        A duration is written like `90s`, `15m` or `1h30m`.";
    let mut page = Page::new("The services' flags", introduction);
    let shared = paddock_service::Options::augment_args(Command::new("shared"));
    page.add("## Every service");
    page.table(HEAD, shared.get_arguments().map(row));

    for service in [
        paddock_reconciler::Options::command(),
        paddock_listener::Flags::command(),
        paddock_hookd::Flags::command(),
        paddock_webhook::Flags::command(),
        paddock_history::Flags::command(),
    ] {
        page.add(format!("## {}", code(service.get_name())));
        page.add(format!("{}.", service.get_about().unwrap()));
        let is_own = |flag: &&Arg| shared.get_arguments().all(|it| it.get_id() != flag.get_id());
        page.table(HEAD, service.get_arguments().filter(is_own).map(row));
    }
    page.assert_current("flags.md");
}

fn row(flag: &Arg) -> [String; 3] {
    let name = format!("--{}", flag.get_long().unwrap());
    let help = flag.get_help().unwrap_or_else(|| panic!("{name} is not explained")).to_string();
    if !flag.get_action().takes_values() {
        return [code(name), String::new(), help];
    }

    let choices: Vec<_> = flag.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
    let value =
        if choices.is_empty() { flag.get_value_names().unwrap()[0].to_string() } else { choices.join("|") };
    let (help, in_words) =
        help.split_once(" [default: ").map_or((&*help, None), |(help, rest)| (help, Some(rest)));
    let defaults = (flag.get_env().map(|variable| code(format!("${}", variable.display()))).into_iter())
        .chain(flag.get_default_values().iter().filter(|it| !it.is_empty()).map(|it| code(it.display())))
        .chain(in_words.map(|it| it.trim_end_matches(']').to_owned()));
    [code(format!("{name} {value}")), defaults.collect::<Vec<_>>().join(", else "), help.into()]
}
