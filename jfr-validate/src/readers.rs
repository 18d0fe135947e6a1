//! The real readers, and what a defect does to each.

use std::fmt;
use std::ops::BitOr;

/// `jfr print` of one JDK, or the parser of JDK Mission Control.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "named after the readers")]
pub enum Reader {
    Jdk8,
    Jdk11,
    Jdk17,
    Jdk21,
    Jdk25,
    Jmc,
}

impl Reader {
    /// Every reader.
    pub const ALL: [Self; 6] = [Self::Jdk8, Self::Jdk11, Self::Jdk17, Self::Jdk21, Self::Jdk25, Self::Jmc];

    /// Such as `jdk17`.
    pub fn name(self) -> &'static str {
        ["jdk8", "jdk11", "jdk17", "jdk21", "jdk25", "jmc"][self as usize]
    }
}

/// A set of readers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Readers(u8);

#[allow(missing_docs, reason = "named after their members")]
impl Readers {
    pub const NONE: Self = Self(0);
    pub const JDK_8: Self = Self(0b00_0001);
    pub const JDK_11: Self = Self(0b00_0010);
    pub const JDK_8_11: Self = Self(0b00_0011);
    pub const JDK_8_TO_17: Self = Self(0b00_0111);
    pub const JDK_17_UP: Self = Self(0b01_1100);
    pub const JDK_21_UP: Self = Self(0b01_1000);
    pub const JDK_25: Self = Self(0b01_0000);
    pub const JDK: Self = Self(0b01_1111);
    pub const JMC: Self = Self(0b10_0000);
    pub const ALL: Self = Self(0b11_1111);
}

impl Readers {
    /// Whether `reader` is in the set.
    pub fn contains(self, reader: Reader) -> bool {
        self.0 & Self::from(reader).0 != 0
    }

    /// The members.
    pub fn iter(self) -> impl Iterator<Item = Reader> {
        Reader::ALL.into_iter().filter(move |reader| self.contains(*reader))
    }

    /// The readers that are not in the set.
    #[must_use]
    pub const fn others(self) -> Self {
        Self(Self::ALL.0 & !self.0)
    }

    /// The set if `condition` holds, and otherwise none.
    #[must_use]
    pub(crate) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl From<Reader> for Readers {
    fn from(reader: Reader) -> Self {
        Self(1 << reader as u8)
    }
}

impl FromIterator<Reader> for Readers {
    fn from_iter<I: IntoIterator<Item = Reader>>(readers: I) -> Self {
        readers.into_iter().map(Self::from).fold(Self::NONE, BitOr::bitor)
    }
}

impl BitOr for Readers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Such as `JDK 17, 21, 25 and JMC`.
impl fmt::Display for Readers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions: Vec<&str> = self.iter().filter_map(|reader| reader.name().strip_prefix("jdk")).collect();
        let jdks = match versions.len() {
            0 => None,
            5 => Some("every JDK".into()),
            _ => Some(format!("JDK {}", versions.join(", "))),
        };
        let parts: Vec<String> = jdks.into_iter().chain(self.contains(Reader::Jmc).then(|| "JMC".into())).collect();
        f.write_str(&parts.join(" and "))
    }
}

/// What a defect does to a reader, from the mildest to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// It reports success, but loses or misreads data.
    Misreads,
    /// It loads the file, and fails when the value is used or printed.
    FailsOnUse,
    /// It fails while loading.
    Rejects,
    /// It never ends.
    Hangs,
}

impl Effect {
    /// Every effect, the worst first.
    pub const ALL: [Self; 4] = [Self::Hangs, Self::Rejects, Self::FailsOnUse, Self::Misreads];

    /// Such as `fails-on-use`.
    pub fn name(self) -> &'static str {
        ["misreads", "fails-on-use", "rejects", "hangs"][self as usize]
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["silently misread by", "fails on use in", "rejected by", "hangs"][*self as usize])
    }
}

/// The effect of one defect on each reader.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Impact([Readers; 4]);

impl Impact {
    /// No reader is harmed.
    pub const NONE: Self = Self([Readers::NONE; 4]);

    /// Gives `readers` this effect in place of the one that they had.
    #[must_use]
    pub(crate) const fn with(self, effect: Effect, readers: Readers) -> Self {
        let mut impact = self.only(readers.others());
        impact.0[effect as usize].0 |= readers.0;
        impact
    }

    /// The impact on `readers` alone.
    #[must_use]
    pub const fn only(self, readers: Readers) -> Self {
        let [a, b, c, d] = self.0;
        Self([Readers(a.0 & readers.0), Readers(b.0 & readers.0), Readers(c.0 & readers.0), Readers(d.0 & readers.0)])
    }

    /// The readers that suffer `effect`.
    pub fn readers(self, effect: Effect) -> Readers {
        self.0[effect as usize]
    }

    /// The readers that do not get through.
    pub fn failing(self) -> Readers {
        self.readers(Effect::FailsOnUse) | self.readers(Effect::Rejects) | self.readers(Effect::Hangs)
    }

    /// Those of `readers` that would fail only misread.
    #[must_use]
    pub(crate) fn survived_by(self, readers: Readers) -> Self {
        self.with(Effect::Misreads, self.only(readers).failing())
    }

    /// What happens to `reader`.
    pub fn on(self, reader: Reader) -> Option<Effect> {
        Effect::ALL.into_iter().find(|effect| self.readers(*effect).contains(reader))
    }
}

/// Such as `rejected by JDK 8, 11; silently misread by JMC`.
impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let harmed = Effect::ALL.into_iter().filter(|effect| self.readers(*effect) != Readers::NONE);
        f.write_str(&harmed.map(|effect| format!("{effect} {}", self.readers(effect))).collect::<Vec<_>>().join("; "))
    }
}
