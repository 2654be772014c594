//! Decides which boxes and arrows a dump has. A box per pass and per version of a resource, with every arrow, is
//! unreadable at a hundred passes; so alike passes share a box, which lists their resources, and implied arrows go.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::index::Index;
use crate::plan::{Hazard, Origin};

/// The search for a path that implies an arrow gives up after this many boxes, which keeps it linear.
const SEARCH: usize = 512;

/// A box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    /// A resource whose contents come from before the frame.
    Input(usize),
    /// An index into [`Cards::cards`].
    Card(usize),
    /// A resource whose contents outlive the frame.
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
    /// The passes of each card: those of one scope, level and queue that differ only in the layers that they use.
    pub cards: Vec<Vec<usize>>,
    /// By head, then by tail.
    pub arrows: BTreeMap<Node, BTreeMap<Node, Arrow>>,
}

impl Cards {
    pub fn new(index: &Index) -> Cards {
        let mut cards: Vec<Vec<usize>> = Vec::new();
        let mut by_likeness = FxHashMap::default();
        let mut card_of = Vec::new();
        for (number, pass) in index.plan.passes.iter().enumerate() {
            let uses = pass.uses.iter().map(|used| (used.resource, used.effect.writes(), used.range.mip_range()));
            let likeness = (pass.scope, pass.kind as u8, index.slots[number], uses.collect::<Vec<_>>());
            let card = *by_likeness.entry(likeness).or_insert(cards.len());
            cards.resize(cards.len().max(card + 1), Vec::new());
            cards[card].push(number);
            card_of.push(Node::Card(card));
        }
        let mut this = Cards { cards, arrows: BTreeMap::new() };
        this.connect(index, &card_of);
        this.drop_implied(index);
        this
    }

    fn connect(&mut self, index: &Index, card_of: &[Node]) {
        let plan = index.plan;
        let mut add = |tail: Node, head: Node, arrow: Arrow| {
            if tail != head {
                let known = self.arrows.entry(head).or_default().entry(tail).or_insert(arrow);
                *known = arrow.min(*known);
            }
        };
        for (number, pass) in plan.passes.iter().enumerate() {
            let (card, runs) = (card_of[number], index.slots[number].is_some());
            for dependency in &pass.waits_for {
                let flows = matches!(dependency.hazard, Hazard::ReadAfterWrite | Hazard::WriteAfterWrite);
                add(
                    card_of[dependency.pass],
                    card,
                    dependency.resource.filter(|_| flows).map_or(Arrow::Order, Arrow::Data),
                );
            }
            for used in &pass.uses {
                let lasts = plan.resources[used.resource].origin != Origin::Transient;
                let arrow = if runs { Arrow::Data(used.resource) } else { Arrow::Culled };
                // The plan lists no dependencies of culled passes, nor on earlier frames.
                if used.effect.reads() && (lasts || !runs) {
                    match index.before(number, used).find(|(_, earlier)| earlier.effect.writes()) {
                        None if lasts => add(Node::Input(used.resource), card, arrow),
                        Some((writer, _)) if !runs => add(card_of[writer], card, arrow),
                        _ => {}
                    }
                }
                if used.effect.writes() && lasts && runs {
                    add(card, Node::Output(used.resource), arrow);
                } else if used.effect.writes() && !runs {
                    // This keeps a culled pass beside the one that makes it needless.
                    let next = index.after(number, used).next().filter(|&(user, _)| index.slots[user].is_some());
                    next.into_iter().for_each(|(user, _)| add(card, card_of[user], arrow));
                }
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
