//! Turns a library's `.sframe` into a table of rules, since its parser allocates. Runs when the library is found.

use fallible_iterator::FallibleIterator;
use simple_frame_rs::{SFrameSection, v1, v2, v3};

use super::rule::{Base, Rule};
use crate::arch::Register;
use crate::memory::{Addr, Memory, Region};

/// Each rule holds from its address to the next. `None` stands between functions.
pub type Table = Vec<(Addr, Option<Rule>)>;

/// The versions have the same methods, but no trait.
///
/// Only plain functions get rules. The rows of a linkage table repeat for each entry, and those of version 3's flexible
/// functions and signal frames mean something else.
macro_rules! rows {
    ($section:expr, $is_plain:expr) => {{
        let (section, mut table) = ($section, Table::new());
        let mut functions = section.iter_fde().filter(|function| Ok($is_plain(function)));
        while let Some(function) = functions.next().ok()? {
            let start = Addr(function.get_pc(&section) as usize);
            let mut rows = function.iter_fre(&section);
            while let Some(row) = rows.next().ok()? {
                let base = if row.info.get_cfa_base_reg_id() == 0 { Register::DWARF_FP } else { Register::DWARF_SP };
                let link = row.get_fp_offset(&section).map_or(Rule::SAME, |offset| Rule::slot(offset.into()));
                let saved = [link, Rule::LOST, Rule::LOST, Rule::LOST];
                // A row without offsets says that there is no return address.
                let offset = row.get_cfa_offset(&section);
                let rule = offset.map_or(Some(Rule::bare(Base::Root)), |offset| Rule::new(base, offset.into(), saved));
                table.push((start + row.start_address.get() as usize, rule));
            }
            table.push((start + function.func_size as usize, None));
        }
        table
    }};
}

/// Reads the mapped section.
pub fn table(memory: &impl Memory, section: &Region) -> Option<Table> {
    let mut bytes = vec![0; section.end - section.start];
    memory.bytes(section.start, &mut bytes)?;
    let mut table = match SFrameSection::from(&bytes, section.start.0 as u64).ok()? {
        SFrameSection::V1(section) => rows!(section, |function: &v1::SFrameFDE| {
            matches!(function.func_info.get_fde_type(), Ok(v1::SFrameFDEType::PCInc))
        }),
        SFrameSection::V2(section) => rows!(section, |function: &v2::SFrameFDE| {
            matches!(function.func_info.get_fde_type(), Ok(v2::SFrameFDEType::PCInc))
        }),
        SFrameSection::V3(section) => rows!(section, |function: &v3::SFrameFDE| {
            matches!(
                (function.func_info.get_fde_pctype(), function.get_fde_type(), function.func_info.is_signal_frame()),
                (Ok(v3::SFrameFDEPCType::PCInc), Ok(v3::SFrameFDEType::Default), Ok(false))
            )
        }),
    };
    // Where one function ends and the next begins, the beginning counts.
    table.sort_by_key(|(address, rule)| (*address, rule.is_some()));
    table.shrink_to_fit();
    Some(table)
}

pub(super) fn rule(table: &Table, pc: Addr) -> Option<Rule> {
    table.get(table.partition_point(|(address, _)| *address <= pc).checked_sub(1)?)?.1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Saved;

    const SECTION: Addr = Addr(0x1000);
    const REPEATS: u8 = 0x10;
    const FLEXIBLE: u8 = 1;

    /// The rule within a function of 64 bytes that has these two bytes of flags and one row.
    fn rule_of(version: u8, [info, more]: [u8; 2], row: &[u8]) -> Option<Rule> {
        let words = |words: &[usize]| words.iter().flat_map(|word| (*word as u32).to_le_bytes()).collect::<Vec<_>>();
        let (function, rows) = match version {
            1 => ([&words(&[0x100, 64, 0, 1])[..], &[info]].concat(), row.to_vec()),
            2 => ([&words(&[0x100, 64, 0, 1])[..], &[info, 16, 0, 0]].concat(), row.to_vec()),
            _ => (words(&[0x100, 0, 64, 0]), [&[1, 0, info, more, 16], row].concat()),
        };
        let header = [&[0xe2, 0xde, version, 1, 3, 0, 0xf8, 0][..], &words(&[1, 1, rows.len(), 0, function.len()])];
        let bytes = [header.concat(), function, rows].concat();
        let memory = Saved(vec![(SECTION, [&bytes[..], &[0; 8]].concat())]);
        rule(&table(&memory, &(SECTION..SECTION + bytes.len())).unwrap(), SECTION + 0x120)
    }

    #[test]
    fn only_rows_that_mean_what_they_seem_to_become_rules() {
        let plain = Rule::new(Register::DWARF_SP, 16, [Rule::SAME, Rule::LOST, Rule::LOST, Rule::LOST]);
        for version in 1..=3 {
            assert_eq!(rule_of(version, [0, 0], &[0, 3, 16]), plain, "{version}");
            assert_eq!(rule_of(version, [REPEATS, 0], &[0, 3, 16]), None, "{version}");
        }
        assert_eq!(rule_of(3, [0, FLEXIBLE], &[0, 5, 0x39, 16]), None);
        assert_eq!(rule_of(3, [0, 0], &[0, 1]), Some(Rule::bare(Base::Root)));
    }
}
