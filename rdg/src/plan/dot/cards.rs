//! Decides which boxes and arrows a dump has. A box per pass and per version of a resource, with every arrow, is
//! unreadable at a hundred passes; so alike passes share a box, which lists their resources, and implied arrows go.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::index::Index;
use crate::plan::{Hazard, Origin, PassKind};

/// The search for a path that implies an arrow gives up after this many boxes, which keeps it linear.
const SEARCH: usize = 512;

/// Transfers share a box up to this many, so that its list of resources stays whole.
const TRANSFERS: usize = 12;

/// A box. Each holds an index into [`Cards::cards`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    /// The resources from before the frame that this card is the first to read.
    Input(usize),
    /// Passes.
    Card(usize),
    /// The results of the frame that this card is the last to write.
    Output(usize),
}

/// What an arrow stands for. If it stands for several things, the first of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arrow {
    /// The contents of this resource flow along it.
    Data(usize),
    /// Only an order.
    Order,
    /// It leads to or from a culled pass.
    Culled,
}

pub(super) struct Cards {
    /// The passes of each card. They have one scope, level and queue, and either use the same resources or are
    /// transfers of one name.
    pub cards: Vec<Vec<usize>>,
    /// The resources of each input and output.
    pub ends: BTreeMap<Node, Vec<usize>>,
    /// By head, then by tail.
    pub arrows: BTreeMap<Node, BTreeMap<Node, Arrow>>,
}

impl Cards {
    pub fn new(index: &Index) -> Cards {
        let mut cards: Vec<Vec<usize>> = Vec::new();
        let mut by_likeness = FxHashMap::default();
        let mut card_of = Vec::new();
        for (number, pass) in index.plan.passes.iter().enumerate() {
            let uses = || pass.uses.iter().map(|used| (used.resource, used.effect.writes())).collect::<Vec<_>>();
            let is_transfer = pass.kind == PassKind::Transfer;
            let work = if is_transfer { (Some(&pass.name), Vec::new()) } else { (None, uses()) };
            let card =
                by_likeness.entry((pass.scope, pass.kind as u8, index.slots[number], work)).or_insert(cards.len());
            if cards.get(*card).is_none_or(|passes| is_transfer && passes.len() == TRANSFERS) {
                *card = cards.len();
                cards.push(Vec::new());
            }
            cards[*card].push(number);
            card_of.push(*card);
        }
        let mut this = Cards { cards, ends: BTreeMap::new(), arrows: BTreeMap::new() };
        this.connect_passes(index, &card_of);
        this.connect_ends(index, &card_of);
        this.drop_implied(index);
        this
    }

    fn connect(&mut self, tail: Node, head: Node, arrow: Arrow) {
        if tail != head {
            let known = self.arrows.entry(head).or_default().entry(tail).or_insert(arrow);
            *known = arrow.min(*known);
        }
    }

    fn connect_passes(&mut self, index: &Index, card_of: &[usize]) {
        let card = |pass: usize| Node::Card(card_of[pass]);
        for (number, pass) in index.plan.passes.iter().enumerate() {
            for dependency in &pass.waits_for {
                let flows = matches!(dependency.hazard, Hazard::ReadAfterWrite | Hazard::WriteAfterWrite);
                let arrow = dependency.resource.filter(|_| flows).map_or(Arrow::Order, Arrow::Data);
                self.connect(card(dependency.pass), card(number), arrow);
            }
            // A culled pass has no dependencies. It hangs from what it would read, and points at what replaces it.
            for used in pass.uses.iter().filter(|_| index.slots[number].is_none()) {
                if used.effect.reads()
                    && let Some((writer, _)) = index.before(number, used).find(|(_, earlier)| earlier.effect.writes())
                {
                    self.connect(card(writer), card(number), Arrow::Culled);
                }
                if used.effect.writes()
                    && let Some((user, _)) = index.after(number, used).next()
                {
                    self.connect(card(number), card(user), Arrow::Culled);
                }
            }
        }
    }

    fn connect_ends(&mut self, index: &Index, card_of: &[usize]) {
        for (resource, _) in index.plan.resources.iter().enumerate().filter(|(_, it)| it.origin != Origin::Transient) {
            let uses = || index.uses[resource].iter().filter(|&&(pass, _)| index.slots[pass].is_some());
            if let Some(&(pass, _)) = uses().next().filter(|(_, first)| first.effect.reads()) {
                self.ends.entry(Node::Input(card_of[pass])).or_default().push(resource);
                self.connect(Node::Input(card_of[pass]), Node::Card(card_of[pass]), Arrow::Data(resource));
            }
            // What the frame goes on to read, and hands to nobody, is a cache and not a result.
            let is_handed_on = index.resource_barriers[resource].iter().any(|(_, barrier)| barrier.later.is_none());
            let is_result = is_handed_on || uses().next_back().is_some_and(|(_, last)| last.effect.writes());
            if let Some(&(pass, _)) = uses().rfind(|(_, used)| used.effect.writes()).filter(|_| is_result) {
                self.ends.entry(Node::Output(card_of[pass])).or_default().push(resource);
                self.connect(Node::Card(card_of[pass]), Node::Output(card_of[pass]), Arrow::Data(resource));
            }
        }
    }

    fn drop_implied(&mut self, index: &Index) {
        // Following only arrows that rise in rank, no arrow can be implied by way of itself.
        let rank = |node: Node| match node {
            Node::Input(_) => (0, node),
            Node::Card(card) => (index.slots[self.cards[card][0]].map_or(u32::MAX, |slot| slot.level), node),
            Node::Output(_) => (u32::MAX, node),
        };
        let mut heads: Vec<Node> = self.arrows.keys().copied().collect();
        heads.sort_by_key(|&head| rank(head));
        for head in heads {
            let rising = |head: Node| {
                let tails = self.arrows.get(&head).into_iter().flat_map(|tails| tails.keys().copied());
                tails.filter(move |&tail| rank(tail) < rank(head))
            };
            let mut open: Vec<Node> = rising(head).collect();
            let floor = open.iter().map(|&tail| rank(tail)).min();
            let mut implied = FxHashSet::default();
            while let Some(node) = open.pop().filter(|_| implied.len() < SEARCH) {
                open.extend(
                    rising(node).take(SEARCH).filter(|&tail| Some(rank(tail)) >= floor && implied.insert(tail)),
                );
            }
            self.arrows.entry(head).or_default().retain(|tail, _| !implied.contains(tail));
        }
    }
}
