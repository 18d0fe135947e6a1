//! Holds each distinct text, name and list once, so that a cell need only be its number.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::cell::Cell;

/// An entry of one lexicon.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Item(pub(super) u32);

impl Item {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an item is. It has a text, and members that tell it from others with the same text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    Class,
    /// The member is its descriptor.
    Method,
    /// The member stands for the thread under any name.
    Thread,
    /// The members are the methods, innermost first. It has no text of its own.
    Stack,
    List,
}

impl Kind {
    /// In the order of declaration.
    pub const ALL: [Self; 6] = [Self::Text, Self::Class, Self::Method, Self::Thread, Self::Stack, Self::List];
}

/// A cell in four bytes, since stacks have millions of them: an item, or with the top bit another kind of value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Member(u32);

const NOT_AN_ITEM: u32 = 1 << 31;

/// An entry's text and members start where those of the entry before it end.
#[derive(Clone, Copy)]
struct Entry {
    text_end: usize,
    members_end: usize,
    hash: u32,
    kind: Kind,
}

#[derive(Clone, Default)]
pub struct Lexicon {
    entries: Vec<Entry>,
    texts: String,
    members: Vec<Member>,
    values: Vec<Cell>,
    value_members: HashMap<Cell, Member>,
    table: HashTable<Item>,
    hasher: RandomState,
}

/// The table takes its tags from the top bits, and its positions from the bottom ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Lexicon {
    pub fn intern(&mut self, kind: Kind, text: &str, members: &[Member]) -> Cell {
        let hash = self.hasher.hash_one((text, members)) as u32;
        let same =
            |&item: &Item| self.kind(item) == kind && self.text(item) == text && self.packed_members(item) == members;
        if let Some(&item) = self.table.find(spread(hash), same) {
            return Cell::Item(item);
        }
        let item = self.push(kind, text, members, hash);
        self.table.insert_unique(spread(hash), item, |item| spread(self.entries[item.index()].hash));
        Cell::Item(item)
    }

    #[inline]
    fn push(&mut self, kind: Kind, text: &str, members: &[Member], hash: u32) -> Item {
        self.texts.push_str(text);
        self.members.extend_from_slice(members);
        self.entries.push(Entry { text_end: self.texts.len(), members_end: self.members.len(), hash, kind });
        Item(self.entries.len() as u32 - 1)
    }

    /// Adds an item without looking for its equal, and so that no search finds it.
    #[inline]
    pub fn append(&mut self, kind: Kind, text: &str, members: &[Member]) -> Cell {
        Cell::Item(self.push(kind, text, members, 0))
    }

    /// Each comes after its members.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        (0..self.entries.len() as u32).map(Item)
    }

    /// About how many bytes it holds.
    #[inline]
    pub fn memory(&self) -> usize {
        size_of_val(&*self.entries) + self.texts.len() + size_of_val(&*self.members) + 3 * size_of_val(&*self.values)
    }

    #[inline]
    pub fn intern_text(&mut self, text: &str) -> Cell {
        self.intern(Kind::Text, text, &[])
    }

    pub fn intern_list(&mut self, cells: impl IntoIterator<Item = Cell>) -> Cell {
        let members: Vec<Member> = cells.into_iter().map(|cell| self.member(cell)).collect();
        self.intern(Kind::List, "", &members)
    }

    #[inline]
    pub fn member(&mut self, cell: Cell) -> Member {
        match cell {
            Cell::Item(item) => Member(item.0),
            _ => *self.value_members.entry(cell).or_insert_with(|| {
                self.values.push(cell);
                Member(NOT_AN_ITEM | (self.values.len() - 1) as u32)
            }),
        }
    }

    #[inline]
    pub fn kind(&self, item: Item) -> Kind {
        self.entries[item.index()].kind
    }

    /// Whether its members are what it shows.
    pub fn is_list(&self, item: Item) -> bool {
        matches!(self.kind(item), Kind::Stack | Kind::List)
    }

    #[inline]
    pub fn text(&self, item: Item) -> &str {
        let start = item.index().checked_sub(1).map_or(0, |before| self.entries[before].text_end);
        &self.texts[start..self.entries[item.index()].text_end]
    }

    #[inline]
    pub fn members(&self, item: Item) -> impl ExactSizeIterator<Item = Cell> {
        self.packed_members(item).iter().map(|&Member(number)| match number.checked_sub(NOT_AN_ITEM) {
            Some(index) => self.values[index as usize],
            None => Cell::Item(Item(number)),
        })
    }

    #[inline]
    fn packed_members(&self, item: Item) -> &[Member] {
        let start = item.index().checked_sub(1).map_or(0, |before| self.entries[before].members_end);
        &self.members[start..self.entries[item.index()].members_end]
    }

    /// What a value is grouped by. A thread stays the same thread when it is renamed.
    #[inline]
    pub fn identity(&self, cell: Cell) -> Cell {
        match cell {
            Cell::Item(item) if self.kind(item) == Kind::Thread => self.members(item).next().unwrap_or(cell),
            _ => cell,
        }
    }

    /// A total order that depends on nothing but the values.
    #[inline]
    pub fn order(&self, a: Cell, b: Cell) -> Ordering {
        self.order_across(a, self, b)
    }

    /// The same order, where `b` is of the `other` lexicon.
    #[inline]
    pub fn order_across(&self, a: Cell, other: &Self, b: Cell) -> Ordering {
        match (a, b) {
            (Cell::Item(a), Cell::Item(b)) if a != b || !std::ptr::eq(self, other) => self.order_items(a, other, b),
            _ => a.order(b),
        }
    }

    fn order_items(&self, a: Item, other: &Self, b: Item) -> Ordering {
        self.text(a).cmp(other.text(b)).then_with(|| {
            let mut orders = self.members(a).zip(other.members(b)).map(|(a, b)| self.order_across(a, other, b));
            orders.find(|order| order.is_ne()).unwrap_or_else(|| self.members(a).len().cmp(&other.members(b).len()))
        })
    }
}

/// Carries values from one lexicon into another. What no one asks for stays behind.
pub struct Import<'a> {
    from: &'a Lexicon,
    pub into: &'a mut Lexicon,
    /// One more than the number of each item that has been carried over, or 0.
    done: Vec<u32>,
    /// Whether equal values must become one item. Rows are never grouped, so they can spare the search.
    unifies: bool,
}

impl<'a> Import<'a> {
    pub fn new(from: &'a Lexicon, into: &'a mut Lexicon, unifies: bool) -> Self {
        Self { from, into, unifies, done: vec![0; from.entries.len()] }
    }

    #[inline]
    pub fn cell(&mut self, cell: Cell) -> Cell {
        let Cell::Item(item) = cell else { return cell };
        self.done[item.index()].checked_sub(1).map_or_else(|| self.first_time(item), |new| Cell::Item(Item(new)))
    }

    fn first_time(&mut self, item: Item) -> Cell {
        let from = self.from;
        let carry = |member| {
            let cell = self.cell(member);
            self.into.member(cell)
        };
        let members: Vec<Member> = from.members(item).map(carry).collect();
        let cell = match self.unifies {
            true => self.into.intern(from.kind(item), from.text(item), &members),
            false => self.into.append(from.kind(item), from.text(item), &members),
        };
        if let Cell::Item(new) = cell {
            self.done[item.index()] = new.0 + 1;
        }
        cell
    }
}
