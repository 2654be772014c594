//! Looks a plan up by pass and by resource, where the plan itself lists by submission.

use rustc_hash::FxHashMap;

use super::words::shown;
use super::{Barrier, Plan, Use};
use crate::model::Queue;

/// Labels name no more scopes than this, the innermost ones.
const LABEL_SCOPES: usize = 8;

/// Where a pass or a barrier is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub level: u32,
    pub queue: Queue,
    pub submission: usize,
}

/// A name that no other pass, or no other resource, has: `post/blur#2` is the second `blur` in the scope `post`.
pub(super) struct UniqueName {
    path: String,
    /// Counted from 1, among those of equal path.
    ordinal: usize,
    repeated: bool,
}

impl UniqueName {
    /// Numbers the things whose scopes and name are each of `paths`, outermost first.
    pub fn all<'a>(paths: impl Iterator<Item = Vec<&'a str>>) -> Vec<UniqueName> {
        let mut counts = FxHashMap::<String, usize>::default();
        let number = |path: Vec<&str>| {
            let path = path.into_iter().map(shown).collect::<Vec<_>>().join("/");
            let ordinal = *counts.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            UniqueName { path, ordinal, repeated: false }
        };
        let mut names: Vec<UniqueName> = paths.map(number).collect();
        names.iter_mut().for_each(|name| name.repeated = counts[&name.path] > 1);
        names
    }

    /// The indices of those that `wanted` names: with any number of their inner scopes, with or without the ordinal.
    pub fn select(names: &[UniqueName], wanted: &str) -> Vec<usize> {
        let wanted = shown(wanted);
        let (numbered, ordinal) = wanted.rsplit_once('#').unwrap_or_default();
        let matching = |fits: &dyn Fn(&str, &str) -> bool| -> Vec<usize> {
            let is_named = |name: &UniqueName| {
                fits(&name.path, &wanted) || (ordinal.parse() == Ok(name.ordinal) && fits(&name.path, numbered))
            };
            (0..names.len()).filter(|&index| is_named(&names[index])).collect()
        };
        // A whole path wins, or a pass outside any scope could never be named alone.
        Some(matching(&|path, wanted| path == wanted)).filter(|whole| !whole.is_empty()).unwrap_or_else(|| {
            matching(&|path, wanted| path.strip_suffix(wanted).is_some_and(|scopes| scopes.ends_with('/')))
        })
    }

    /// A sentence that offers some of `names` in place of `wanted`, the most alike first.
    pub fn offer<'a>(names: impl Iterator<Item = &'a UniqueName>, wanted: &str) -> String {
        let wanted: Vec<char> = shown(wanted).to_lowercase().chars().collect();
        let pairs: Vec<String> = wanted.windows(2).map(String::from_iter).collect();
        let mut paths: Vec<&str> = names.filter(|name| name.ordinal == 1).map(|name| name.path.as_str()).collect();
        paths.sort_by_cached_key(|&path| {
            let lowercase = path.to_lowercase();
            (pairs.iter().filter(|pair| !lowercase.contains(*pair)).count(), path.len(), path)
        });
        paths.dedup();
        let quoted: Vec<String> = paths.iter().take(6).map(|path| format!("\"{path}\"")).collect();
        if quoted.is_empty() { "there are none".into() } else { format!("the closest are {}", quoted.join(", ")) }
    }

    /// Like the displayed name, but the first of several has no ordinal, so it stays the same when others are added.
    pub fn stable(&self) -> String {
        if self.ordinal > 1 { self.to_string() } else { self.path.clone() }
    }
}

impl std::fmt::Display for UniqueName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.repeated { write!(f, "{}#{}", self.path, self.ordinal) } else { f.write_str(&self.path) }
    }
}

/// A barrier and the place of its call.
pub(super) type Placed<'a> = (Slot, &'a Barrier);

pub(super) struct Index<'a> {
    pub plan: &'a Plan,
    pub pass_names: Vec<UniqueName>,
    pub resource_names: Vec<UniqueName>,
    /// By pass; none if it does not run.
    pub slots: Vec<Option<Slot>>,
    /// By pass: the barriers that it is the first to need.
    pub pass_barriers: Vec<Vec<Placed<'a>>>,
    /// By resource, in the order of submission.
    pub resource_barriers: Vec<Vec<Placed<'a>>>,
    /// By resource: every use and its pass, in the order of declaration.
    pub uses: Vec<Vec<(usize, &'a Use)>>,
}

impl<'a> Index<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let pass_paths = plan.passes.iter().map(|pass| {
            let outwards = std::iter::successors(pass.scope, |&scope| plan.scopes[scope].parent).take(LABEL_SCOPES);
            let mut path: Vec<&str> = outwards.map(|scope| plan.scopes[scope].name.as_str()).collect();
            path.reverse();
            path.push(&pass.name);
            path
        });
        let mut index = Index {
            plan,
            pass_names: UniqueName::all(pass_paths),
            resource_names: UniqueName::all(plan.resources.iter().map(|resource| vec![resource.name.as_str()])),
            slots: vec![None; plan.passes.len()],
            pass_barriers: vec![Vec::new(); plan.passes.len()],
            resource_barriers: vec![Vec::new(); plan.resources.len()],
            uses: vec![Vec::new(); plan.resources.len()],
        };
        for (number, pass) in plan.passes.iter().enumerate() {
            pass.uses.iter().for_each(|used| index.uses[used.resource].push((number, used)));
        }
        for (number, submission) in plan.submissions.iter().enumerate() {
            for batch in &submission.batches {
                let slot = Slot { level: batch.level, queue: submission.queue, submission: number };
                batch.groups.iter().flatten().for_each(|&pass| index.slots[pass] = Some(slot));
                for barrier in batch.before.iter().chain(&batch.after) {
                    if let Some(pass) = barrier.later {
                        index.pass_barriers[pass].push((slot, barrier));
                    }
                    if let Some((resource, _)) = barrier.target {
                        index.resource_barriers[resource].push((slot, barrier));
                    }
                }
            }
        }
        index
    }

    /// The uses of what `used` overlaps, by passes declared before `pass`, the latest first.
    pub fn before(&self, pass: usize, used: &'a Use) -> impl Iterator<Item = (usize, &'a Use)> {
        let all = &self.uses[used.resource];
        let earlier = all[..all.partition_point(|&(user, _)| user < pass)].iter().rev();
        earlier.copied().filter(|(_, other)| other.range.intersection(&used.range).is_some())
    }

    /// The uses of what `used` overlaps, by passes declared after `pass`, the earliest first.
    pub fn after(&self, pass: usize, used: &'a Use) -> impl Iterator<Item = (usize, &'a Use)> {
        let all = &self.uses[used.resource];
        let later = all[all.partition_point(|&(user, _)| user <= pass)..].iter();
        later.copied().filter(|(_, other)| other.range.intersection(&used.range).is_some())
    }
}
