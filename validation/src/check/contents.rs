//! What a range holds, beside what the order of declaration says it should.

use rdg::plan::{Fate, Plan};

use super::fault::{Actor, Fault, Rule, Site};

/// How contents were lost.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Discarded,
    NotStored,
    NotLoaded,
    NotTransferred,
    /// A partial write went over the wrong contents.
    WrongBase,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Held {
    #[default]
    Nothing,
    WriteBy(Actor),
    Lost(Loss, Actor),
}

#[derive(Clone, Default)]
pub struct Contents {
    held: Held,
    defined_on_entry: bool,
    /// The passes that are declared to write it, in order, culled ones included.
    writers: Vec<usize>,
}

impl Contents {
    pub fn arrive_defined(&mut self) {
        (self.defined_on_entry, self.held) = (true, Held::WriteBy(Actor::EarlierWork));
    }

    pub fn declare_writer(&mut self, pass: usize) {
        self.writers.push(pass);
    }

    /// Whose write `reader` should see.
    fn expected(&self, reader: Actor) -> Option<Actor> {
        let earlier = match reader {
            Actor::Pass(pass) => &self.writers[..self.writers.partition_point(|&writer| writer < pass)],
            _ => &self.writers,
        };
        earlier.last().map(|&pass| Actor::Pass(pass)).or(self.defined_on_entry.then_some(Actor::EarlierWork))
    }

    /// Whether anything is declared to be there for `reader`.
    pub fn promised(&self, reader: Actor) -> bool {
        self.expected(reader).is_some()
    }

    pub fn is_by(&self, writer: Actor) -> bool {
        self.held == Held::WriteBy(writer)
    }

    pub fn lose(&mut self, loss: Loss, by: Actor) {
        if let Held::WriteBy(_) = self.held {
            self.held = Held::Lost(loss, by);
        }
    }

    pub fn overwrite(&mut self, by: Actor) {
        self.held = Held::WriteBy(by);
    }

    /// Writes a part. A wrong remainder is a fault only if someone reads it.
    pub fn write(&mut self, by: Actor) {
        self.held = match (self.expected(by), self.held) {
            (None, _) => Held::WriteBy(by),
            (Some(_), Held::WriteBy(actual)) if actual == by => self.held,
            (Some(expected), Held::WriteBy(actual)) if actual == expected => Held::WriteBy(by),
            (_, Held::Lost(..)) => self.held,
            _ => Held::Lost(Loss::WrongBase, by),
        };
    }

    pub fn read(&self, site: &Site) -> Result<(), Fault> {
        match self.expected(site.actor) {
            Some(expected) if self.held == Held::WriteBy(expected) => Ok(()),
            Some(expected) => Err(site.fault(Rule::Contents, self.explain(site.plan, expected))),
            None => Err(site.fault(Rule::Contents, "it is read, but nothing has written it")),
        }
    }

    fn explain(&self, plan: &Plan, expected: Actor) -> String {
        let instead = match self.held {
            _ if matches!(expected, Actor::Pass(pass) if plan.passes[pass].fate == Fate::Culled) => {
                "that pass is culled".to_owned()
            }
            Held::Nothing => "that has not run".to_owned(),
            Held::WriteBy(actual) => format!("it holds that of {}", actual.name(plan)),
            Held::Lost(loss, by) => {
                let what = match loss {
                    Loss::Discarded => "discarded it",
                    Loss::NotStored => "did not store it",
                    Loss::NotLoaded => "did not load it",
                    Loss::NotTransferred => "took it to another queue family with no transfer of ownership",
                    Loss::WrongBase => "wrote a part of it over the wrong contents",
                };
                format!("{} {what}", by.name(plan))
            }
        };
        format!("it should hold the write by {}, but {instead}", expected.name(plan))
    }
}
