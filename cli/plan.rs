//! `rdg plan`: tools for saved plans. They need no GPU.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use rdg::plan::{Budget, Plan};

use crate::{Result, print};

#[derive(Subcommand)]
pub enum Tool {
    /// Prove that a plan has no hazard and is within budget; exit 1 if not
    Check {
        /// Files written by --plan
        #[arg(required = true, value_name = "PLAN")]
        plans: Vec<PathBuf>,
        /// The most barriers
        #[arg(long, value_name = "N")]
        max_barriers: Option<u64>,
        /// The most calls to vkCmdPipelineBarrier2
        #[arg(long, value_name = "N")]
        max_barrier_calls: Option<u64>,
        /// The most transient memory: bytes, or a number with KiB, MiB or GiB
        #[arg(long, value_name = "SIZE", value_parser = size)]
        max_memory: Option<u64>,
    },
    /// Explain every decision about a pass or a resource
    Why {
        /// A file written by --plan
        plan: PathBuf,
        /// Its name; post/blur#2 is the second "blur" in the scope "post"
        name: String,
    },
    /// Write the graph for Graphviz
    Dot(Conversion),
    /// Write one self-contained page that explains the frame
    Html(Conversion),
    /// List what changed between two plans
    Diff {
        /// The plan before the change
        old: PathBuf,
        /// The plan after it
        new: PathBuf,
        /// Exit 1 if they differ in more than source lines
        #[arg(long)]
        exit_code: bool,
    },
}

#[derive(clap::Args)]
pub struct Conversion {
    /// A file written by --plan
    plan: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(tool: Tool) -> Result {
    match tool {
        Tool::Check { plans, max_barriers, max_barrier_calls, max_memory } => {
            let budget =
                Budget { barriers: max_barriers, barrier_calls: max_barrier_calls, transient_bytes: max_memory };
            let failures = plans.iter().filter_map(|path| check(path, &budget).err());
            let failures: Vec<String> = failures.map(|failure| failure.to_string()).collect();
            if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
        }
        Tool::Why { plan, name } => print(open(&plan)?.why(&name).map_err(about(&plan))?.trim_end()),
        Tool::Dot(conversion) => conversion.run(Plan::to_dot),
        Tool::Html(conversion) => conversion.run(Plan::to_html),
        Tool::Diff { old, new, exit_code } => {
            let diff = open(&old)?.diff(&open(&new)?);
            print(&diff)?;
            if exit_code && !diff.is_empty() {
                return Err(format!("{} and {} differ", old.display(), new.display()).into());
            }
            Ok(())
        }
    }
}

fn check(path: &Path, budget: &Budget) -> Result {
    let plan = open(path)?;
    let proof = rdg_validation::check(&plan).map_err(about(path))?;
    budget.check(&plan).map_err(about(path))?;
    print(format_args!("{}: {proof}\n  {}", path.display(), plan.summary()))
}

impl Conversion {
    fn run(self, convert: fn(&Plan) -> String) -> Result {
        let text = convert(&open(&self.plan)?);
        let Some(output) = self.output else { return print(text.trim_end()) };
        if output.canonicalize().is_ok_and(|output| self.plan.canonicalize().is_ok_and(|plan| plan == output)) {
            return Err(about(&output)("this is the plan itself; choose another file for -o").into());
        }
        Ok(rdg_assets::write_file(&output, text)?)
    }
}

fn open(path: &Path) -> Result<Plan> {
    Ok(Plan::open(path).map_err(about(path))?)
}

fn about<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> String {
    move |cause| format!("{}: {cause}", path.display())
}

fn size(text: &str) -> Result<u64, &'static str> {
    let units = [("GiB", 30), ("MiB", 20), ("KiB", 10)];
    let unit = units.into_iter().find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (number, shift) = unit.unwrap_or((text, 0));
    let number = number.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.map(|number| (number * f64::from(1 << shift)) as u64).ok_or("expected a size such as 4096, 64MiB or 1.5GiB")
}
