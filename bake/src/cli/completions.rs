//! `openacre completions`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome};

/// Print a script that lets a shell complete these commands
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre completions bash > ~/.local/share/bash-completion/completions/openacre
  openacre completions zsh > ~/.zfunc/_openacre
  openacre completions fish > ~/.config/fish/completions/openacre.fish")]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) fn run(Args { shell }: Args) -> Outcome {
    // The generator panics if a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "openacre", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
