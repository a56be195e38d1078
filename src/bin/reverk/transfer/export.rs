//! `export`.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use reverk::admin::{Admin, Exported, Filter, Place};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::filter::FilterArgs;
use crate::scope::{PLACE_HELP, Scope, size_of};
use crate::terminal::{self, Consent, Output, count, printable_json};

#[derive(clap::Args)]
pub struct ExportArgs {
    #[arg(required = true, value_name = "PLACE", help = PLACE_HELP)]
    places: Vec<Scope>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Write to this file, which appears only once it is complete
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
}

struct Source<'a> {
    admin: &'a Admin,
    places: Vec<Place>,
    filter: Filter,
}

enum Stop {
    Reading(Failure),
    Writing(io::Error),
}

pub fn export(admin: &Admin, out: &Output, args: ExportArgs) -> Result {
    let mut places = Vec::new();
    for scope in &args.places {
        let mut more = scope.places(admin)?;
        more.retain(|place| !places.contains(place));
        places.append(&mut more);
    }
    let source = Source { admin, places, filter: args.filter.to_filter() };
    let Some(path) = args.output.filter(|path| path != Path::new("-")) else {
        // A bar would be drawn through the jobs.
        return match source.write_to(io::stdout().lock(), !io::stdout().is_terminal()) {
            Ok(exported) => {
                terminal::note(format!("Exported {}.", count(exported, "job")));
                Ok(())
            }
            Err(Stop::Writing(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(stop) => Err(stop.explain("the output")),
        };
    };
    if path.is_file() {
        args.consent.ask(&format!("replace {}", path.display()))?;
    }
    let exported = source.save(&path).map_err(|stop| stop.explain(&path.to_string_lossy()))?;
    let sentence = format!("Exported {} to {}.", count(exported, "job"), path.display());
    out.outcome(&json!({ "exported": exported }), sentence)
}

impl Source<'_> {
    /// Writes beside the file and then renames, so that a failure spares an earlier export.
    fn save(&self, path: &Path) -> Result<u64, Stop> {
        let earlier = fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return self.write_to(File::create(path)?, true);
        }
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let mut partial = path.clone().into_os_string();
        partial.push(format!(".{}.partial", std::process::id()));
        let file = File::create_new(&partial)?;
        let complete = || {
            earlier.map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
            let exported = self.write_to(&file, true)?;
            file.sync_all()?;
            fs::rename(&partial, path)?;
            Ok(exported)
        };
        complete().inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    fn write_to(&self, sink: impl Write, shows_progress: bool) -> Result<u64, Stop> {
        let size = || size_of(self.admin, &self.places).map_err(Stop::Reading);
        let before = size()?;
        let bar = match shows_progress {
            true => terminal::progress("Exporting", before),
            false => ProgressBar::hidden(),
        };
        let mut sink = BufWriter::new(sink);
        let exported = self.admin.export(&self.places, &self.filter, |line| {
            bar.inc(1);
            Ok::<_, Stop>(writeln!(sink, "{}", printable_json(line))?)
        })?;
        sink.flush()?;
        bar.finish_and_clear();
        if size()? != before {
            terminal::warn(
                "jobs came or went during the export, so some may be missing or repeated; for an \
                 exact copy, stop the nodes or pause the queues",
            );
        }
        self.warn_of_omissions(exported)?;
        Ok(exported.jobs)
    }

    fn warn_of_omissions(&self, exported: Exported) -> Result<(), Stop> {
        let (mut blocked, mut busy) = (0, 0);
        let is_of_queues = self.places.iter().any(|place| matches!(place, Place::Queue(_)));
        for queue in if is_of_queues { self.admin.queues()? } else { Vec::new() } {
            if self.places.contains(&Place::queue(&queue.name)) {
                busy += queue.busy;
                blocked += if self.places.contains(&Place::Blocked(queue.name)) {
                    0
                } else {
                    queue.blocked
                };
            }
        }
        let omissions = [
            (blocked, "blocked job", "of these queues; add the place `blocked` for those"),
            (busy, "job", "that nodes hold; for those, pause the queues and let them finish"),
            (
                exported.missing_members,
                "member",
                "of the exported batches, which count as cancelled elsewhere",
            ),
            (
                exported.missing_dependencies,
                "job",
                "that the exported ones come after, and cannot be imported without",
            ),
        ];
        for (jobs, noun, rest) in omissions.into_iter().filter(|(jobs, ..)| *jobs > 0) {
            terminal::warn(format!("left out {} {rest}", count(jobs, noun)));
        }
        Ok(())
    }
}

impl From<reverk::Error> for Stop {
    fn from(error: reverk::Error) -> Self {
        Self::Reading(error.into())
    }
}

impl Stop {
    fn explain(self, sink: &str) -> Failure {
        match self {
            Self::Reading(failure) => failure.detail("The export was not completed."),
            Self::Writing(error) => {
                Failure::new(Exit::Failed, format!("cannot write {sink}: {error}"))
            }
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Writing(error)
    }
}
