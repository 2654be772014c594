//! Answers, as text, why a pass or a resource was treated as it was.

use super::Plan;
use super::index::{Index, UniqueName};
use super::reasons::{Piece, Reasons, Subject};
use super::words::{self, shown};

/// Of many things with one name, this many are explained and the rest are listed.
const IN_FULL: usize = 4;

/// No pass or resource has the name that was asked about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no pass or resource is named \"{name}\"; {offer}")]
pub struct UnknownName {
    name: String,
    offer: String,
}

impl Plan {
    /// Explains the passes and resources called `name`, with source lines.
    ///
    /// Of a pass: why it was kept or culled, what it waits for, which two accesses caused each of its barriers, and why
    /// it did not merge. Of a resource: where it lies, whom it shares memory with, its uses and its barriers.
    ///
    /// Names need not be unique, so `name` may have scopes and an ordinal: `post/blur#2` is the second pass `blur` in
    /// the scope `post`.
    pub fn why(&self, name: &str) -> Result<String, UnknownName> {
        let reasons = Reasons::new(self, usize::MAX);
        let Index { pass_names, resource_names, .. } = &reasons.index;
        let passes = UniqueName::select(pass_names, name).into_iter().map(Subject::Pass);
        let resources = UniqueName::select(resource_names, name).into_iter().map(Subject::Resource);

        let mut paragraphs = Vec::new();
        for subjects in [passes.collect::<Vec<_>>(), resources.collect()] {
            let (first, rest) = subjects.split_at(subjects.len().min(IN_FULL));
            paragraphs.extend(first.iter().map(|&subject| explanation(&reasons, subject)));
            if !rest.is_empty() {
                let list: String = rest.iter().map(|&other| format!("  {}\n", cite(&reasons.index, other))).collect();
                paragraphs.push(format!("{} more, which can be asked for by these names:\n{list}", rest.len()));
            }
        }
        if paragraphs.is_empty() {
            let offer = UniqueName::offer(pass_names.iter().chain(resource_names), name);
            return Err(UnknownName { name: shown(name), offer });
        }
        Ok(paragraphs.join("\n"))
    }
}

fn cite(index: &Index, subject: Subject) -> String {
    let (name, source) = match subject {
        Subject::Pass(pass) => (&index.pass_names[pass], &index.plan.passes[pass].source),
        Subject::Resource(resource) => (&index.resource_names[resource], &index.plan.resources[resource].source),
    };
    format!("\"{name}\" ({}:{})", shown(&source.file), source.line)
}

fn explanation(reasons: &Reasons, subject: Subject) -> String {
    let (index, plan) = (&reasons.index, reasons.index.plan);
    let mut text = match subject {
        Subject::Pass(pass) => format!("{} pass {}\n", words::kind(plan.passes[pass].kind), cite(index, subject)),
        Subject::Resource(resource) => {
            let resource = &plan.resources[resource];
            format!("{} resource {}: {}\n", words::origin(resource.origin), cite(index, subject), resource.desc)
        }
    };
    for (heading, lines) in reasons.of(subject) {
        text += &format!("  {heading}\n");
        for line in lines {
            let pieces = line.0.into_iter().map(|piece| match piece {
                Piece::Text(words) => words.replace('\n', "\n      "),
                Piece::Link(other) => cite(index, other),
            });
            text += &format!("    {}\n", pieces.collect::<String>());
        }
    }
    text
}
