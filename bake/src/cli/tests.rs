use clap::{Command, CommandFactory};

use super::Cli;

/// The words of each example in a command's help, without a comment or a redirection.
fn examples(command: &Command) -> Vec<Vec<String>> {
    let help = command.get_after_help().map(ToString::to_string);
    let words = |line: &str| {
        line.split_whitespace()
            .take_while(|word| !["#", ">"].contains(word))
            .map(|word| word.trim_matches('\'').to_owned())
            .collect()
    };
    let lines = help.iter().flat_map(|help| help.lines());
    lines
        .filter(|line| line.starts_with("  openacre "))
        .map(words)
        .collect()
}

/// A subcommand's example may stand in its parent's help.
fn check(command: &Command, inherited: &[Vec<String>]) {
    let own = examples(command);
    for words in &own {
        if let Err(error) = Cli::command().try_get_matches_from(words) {
            panic!("{}: {error}", words.join(" "));
        }
    }
    let (name, mut all) = (command.get_name(), own.iter().chain(inherited));
    assert!(
        command.has_subcommands() || all.any(|words| words.iter().any(|word| word == name)),
        "`{name}` has no example"
    );
    command.get_subcommands().for_each(|it| check(it, &own));
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    check(&Cli::command(), &[]);
}
