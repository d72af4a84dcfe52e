//! The command that repeats one point of a sweep.

use clap::CommandFactory;

use super::Args;
use super::point::Point;
use crate::cli::Cli;
use crate::invocation;

/// Flags that are about the sweep as a whole, or that are spelt out for the point.
const LEFT_OUT: [&str; 21] = [
    "markdown",
    "label",
    "tile",
    "array-columns",
    "best",
    "json",
    "junit",
    "baseline",
    "threshold",
    "csv",
    "out",
    "restart",
    "size",
    "rows",
    "inner",
    "columns",
    "xclbin",
    "instr",
    "iters",
    "warmup",
    "seed",
];

/// A run of the point's files, or for a generated design a sweep of its one shape.
pub(super) fn command(point: &Point, args: &Args) -> String {
    let (files, mut cli) = (point.files(args), Cli::command());
    cli.build();
    let mut words = Vec::new();
    let command = match cli.find_subcommand("sweep").filter(|_| files.is_empty()) {
        Some(sweep) => {
            words.extend(["sweep", "--out", "sweep-again"].map(String::from));
            sweep
        }
        None => &cli,
    };
    for (flag, path) in ["-x", "-i"].into_iter().zip(&files) {
        words.extend([flag.into(), path.display().to_string()]);
    }
    if let Some(place) = point.place().filter(|_| files.is_empty()) {
        let tile = place.tile.map(|tile| ["--tile".into(), tile.to_string()]);
        let columns = (place.columns).map(|count| ["--array-columns".into(), count.to_string()]);
        words.extend(tile.into_iter().chain(columns).flatten());
    }
    let sizes = point
        .place()
        .map(|place| place.shape)
        .map(|it| [("-M", it.m), ("-K", it.k), ("-N", it.n)]);
    let sizes = sizes
        .into_iter()
        .flatten()
        .map(|(flag, size)| (flag, size as u64));
    let counts = [
        ("--iters", args.iters),
        ("--warmup", args.warmup),
        ("--seed", args.launch.seed),
    ];
    words.extend(
        sizes
            .chain(counts)
            .flat_map(|(flag, value)| [flag.into(), value.to_string()]),
    );

    let mut given = invocation::arguments().into_iter().peekable();
    while let Some(word) = given.next() {
        let name = word
            .strip_prefix("--")
            .and_then(|rest| rest.split('=').next());
        let is_named = |flag: &&clap::Arg| {
            let mut names = flag
                .get_long()
                .into_iter()
                .chain(flag.get_all_aliases().unwrap_or_default());
            names.any(|known| Some(known) == name)
        };
        let flag = command.get_arguments().find(is_named);
        if let Some(flag) =
            flag.filter(|flag| !LEFT_OUT.contains(&flag.get_long().unwrap_or_default()))
        {
            let lacks_value = flag.get_action().takes_values() && !word.contains('=');
            words.push(word);
            words.extend(given.next_if(|next| lacks_value && !next.starts_with('-')));
        }
    }
    invocation::command_line(&words)
}
