//! The flags that choose jobs.

use clap::builder::NonEmptyStringValueParser as NonEmpty;
use reverk::admin::Filter;

// An empty value is refused: from an unset shell variable, it would choose every job.
#[derive(clap::Args, Default)]
pub struct FilterArgs {
    /// Only jobs of exactly this class
    #[arg(long, value_parser = NonEmpty::new())]
    class: Option<String>,
    /// Only jobs that belong to this queue
    #[arg(short, long, value_parser = NonEmpty::new())]
    queue: Option<String>,
    /// Only jobs of exactly this group
    #[arg(long, value_name = "KEY", value_parser = NonEmpty::new())]
    group: Option<String>,
    /// Only jobs with this text, in any case, in their error's class or message
    #[arg(long, value_name = "TEXT", value_parser = NonEmpty::new())]
    error: Option<String>,
    /// Only jobs with exactly this cause, as `summary` prints it
    #[arg(long, value_parser = NonEmpty::new())]
    cause: Option<String>,
    /// Only jobs with this text, in any case, in their id, class, arguments, error, tags or metadata
    #[arg(long, value_parser = NonEmpty::new())]
    text: Option<String>,
}

impl FilterArgs {
    pub fn of_group(group: Option<String>) -> Self {
        Self { group, ..Self::default() }
    }

    pub fn to_filter(&self) -> Filter {
        let filter = self.class.iter().fold(Filter::new(), Filter::class);
        let filter = self.queue.iter().fold(filter, Filter::queue);
        let filter = self.group.iter().fold(filter, Filter::group);
        let filter = self.error.iter().fold(filter, Filter::error);
        let filter = self.cause.iter().fold(filter, Filter::cause);
        self.text.iter().fold(filter, Filter::text)
    }

    pub fn is_empty(&self) -> bool {
        self.to_filter().is_empty()
    }

    /// What to count: `3 jobs` or `3 matching jobs`.
    pub fn noun(&self) -> &'static str {
        if self.is_empty() { "job" } else { "matching job" }
    }
}
