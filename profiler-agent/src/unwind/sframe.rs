//! Turns a library's `.sframe` into a table of rules, since its parser allocates. Runs when the library is found.

use fallible_iterator::FallibleIterator;
use simple_frame_rs::SFrameSection;

use super::rule::Rule;
use crate::arch::Register;
use crate::memory::{Addr, Memory, Region};

/// Each rule holds from its address to the next. `None` stands between functions.
pub type Table = Vec<(Addr, Option<Rule>)>;

/// The versions have the same methods, but no trait.
macro_rules! rows {
    ($section:expr) => {{
        let (section, mut table) = ($section, Table::new());
        let mut functions = section.iter_fde();
        while let Some(function) = functions.next().ok()? {
            let start = Addr(function.get_pc(&section) as usize);
            let mut rows = function.iter_fre(&section);
            while let Some(row) = rows.next().ok()? {
                let base = if row.info.get_cfa_base_reg_id() == 0 { Register::DWARF_FP } else { Register::DWARF_SP };
                let link = row.get_fp_offset(&section).map_or(Rule::SAME, |offset| Rule::slot(offset.into()));
                let saved = [link, Rule::LOST, Rule::LOST, Rule::LOST];
                let rule = row.get_cfa_offset(&section).and_then(|offset| Rule::new(base, offset.into(), saved));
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
        SFrameSection::V1(section) => rows!(section),
        SFrameSection::V2(section) => rows!(section),
        SFrameSection::V3(section) => rows!(section),
    };
    // Where one function ends and the next begins, the beginning counts.
    table.sort_by_key(|(address, rule)| (*address, rule.is_some()));
    table.shrink_to_fit();
    Some(table)
}

pub(super) fn rule(table: &Table, pc: Addr) -> Option<Rule> {
    table.get(table.partition_point(|(address, _)| *address <= pc).checked_sub(1)?)?.1
}
