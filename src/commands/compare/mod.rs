//! `compare`: sets saved records side by side, in a trend or in a table.

mod change;
mod chart;
mod csv_rows;
mod grouping;
mod page;
mod plot;
mod run;
mod side_by_side;
mod table;
mod trend;

use std::io::Write;
use std::path::PathBuf;

use clap::ValueEnum;
use files::output;
use measure::observer::Observer;
use measure::record::{Empty, Record};
use measure::{Error, Result};

use self::grouping::{Sides, series};
use self::page::Page;
use self::run::{Measure, Run, Source};
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};
use crate::stored::Stored;
use crate::values::percent;

/// With fewer records of a problem there is no trend to see.
const LEAST_FOR_A_TREND: usize = 3;

const EXAMPLES: &str = "\
Examples:
  npu-matmul compare before.json after.json --markdown summary.md
  npu-matmul compare history/*.json --plot trend.svg
  npu-matmul compare spmv-*.json --csv table.csv --plot rates.svg";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Records that --json wrote; of two, the older build comes first
    #[arg(value_name = "RECORD", required = true)]
    records: Vec<PathBuf>,
    /// How to show them [default: what suits the records]
    #[arg(long, value_name = "VIEW")]
    view: Option<View>,
    /// Keep a trend in the order of the arguments, instead of sorting it by date
    #[arg(long)]
    keep_order: bool,
    /// The least change in time, beyond noise, that is called faster or slower
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, value_parser = percent)]
    threshold: f64,
    /// Write the comparison as Markdown, for a pull request or a step summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write a row for each kernel of each record or point
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the comparison
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum View {
    /// Two records, or the records of two labels
    SideBySide,
    /// Each problem from record to record
    Trend,
    /// Our rate beside the vendor's and the ceiling
    Table,
}

impl Args {
    fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.markdown.iter().chain(&self.csv).chain(&self.plot)
    }
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.reads(&self.records);
        paths.reports(self.outputs());
    }
}

pub(crate) fn run(args: &Args, console: &Console, _: &mut Record<Empty>) -> Result<()> {
    for path in args.outputs() {
        output::check_writable(path)?;
        // `compare --csv *.json` is an easy slip.
        if path.is_file() && output::is_replaceable(path) && Stored::open(path).is_ok() {
            let error = Error::in_file(path, "holds a record, which a report would replace");
            return Err(error.with_remedy("name a file to write"));
        }
    }
    let open = |path: &PathBuf| console.checkpoint().and_then(|()| Source::open(path));
    let sources: Vec<_> = args.records.iter().map(open).collect::<Result<_>>()?;
    let mut runs = Run::all(&sources);
    let view = args.view.unwrap_or_else(|| suitable_view(&runs));
    match view {
        View::Trend if !args.keep_order => runs.sort_by_key(|run| run.source.record.unix_time),
        View::Table => table::sort(&mut runs),
        _ => {}
    }

    let (mut page, threshold) = (Page::default(), args.threshold / 100.0);
    let charts = match view {
        View::SideBySide => {
            let sides = Sides::of(&runs).ok_or_else(|| {
                Error::input("only two records, or the records of two labels, stand side by side")
            })?;
            side_by_side::write(&sides, threshold, &mut page);
            plot::sides(&sides)
        }
        View::Trend => {
            let series = series(&runs);
            trend::write(&series, threshold, &mut page);
            Vec::from_iter(plot::trend(&runs, &series))
        }
        View::Table => {
            table::write(&runs, &mut page);
            plot::table(&runs)
        }
    };
    for caveat in Measure::caveats(&runs) {
        page.paragraph(caveat);
    }

    say!(console, "{}", page.text().trim_end());
    let save = |path: &Option<PathBuf>, fill: &dyn Fn(&mut dyn Write) -> std::io::Result<()>| {
        path.as_ref().map_or(Ok(()), |it| output::write(it, fill))
    };
    save(&args.markdown, &|out| {
        out.write_all(page.markdown().as_bytes())
    })?;
    save(&args.csv, &|out| csv_rows::write(&runs, out))?;
    save(&args.plot, &|out| chart::write(&charts, out))
}

fn suitable_view(runs: &[Run]) -> View {
    let has_pairs = |sides: Sides| sides.pairs.iter().any(|it| it.iter().all(Option::is_some));
    if Sides::of(runs).is_some_and(has_pairs) {
        View::SideBySide
    } else if series(runs).iter().any(|it| it.len() >= LEAST_FOR_A_TREND) {
        View::Trend
    } else {
        View::Table
    }
}
