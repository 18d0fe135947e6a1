//! Collapsed stacks: the frames from the root with `;` between them, then a space and the weight.

use std::io::{self, Write};

use crate::java::number;
use crate::profile::tree::{CallTree, Labels, NodeType, Spelling, Style};
use crate::profile::{FrameType, Profile, Tables};

/// With [`Spelling::Stored`], frames end in the marks that async-profiler's converter gives them.
pub fn write(out: &mut dyn Write, tables: &Tables, profile: &Profile, style: Style) -> io::Result<()> {
    let mut labels = Labels::new(tables, [profile], style);
    let tree = CallTree::new(&labels, &[profile]);
    // The format cannot escape its separators.
    let is_separator = |c: char| c == ';' || c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    for label in labels.names.iter_mut().filter(|label| label.contains(is_separator)) {
        *label = label.replace(is_separator, "_");
    }

    let (mut line, mut lengths) = (Vec::new(), vec![0]);
    let mut written = 0;
    for &(end, weight) in &tree.ends {
        for node in &tree.nodes[written..=end as usize] {
            lengths.truncate(node.depth as usize + 1);
            line.truncate(lengths[node.depth as usize]);
            let separator = if node.depth == 0 { "" } else { ";" };
            let mark = if style.spelling == Spelling::Stored { mark(node.ty) } else { "" };
            for text in [separator, &labels.names[node.label as usize], mark] {
                line.extend_from_slice(text.as_bytes());
            }
            lengths.push(line.len());
        }
        written = end as usize + 1;
        if weight > 0 {
            line.push(b' ');
            number::integer(&mut line, weight);
            line.push(b'\n');
            out.write_all(&line)?;
        }
    }
    Ok(())
}

fn mark(ty: NodeType) -> &'static str {
    match ty {
        NodeType::Frame(FrameType::Interpreted) => "_[0]",
        NodeType::Frame(FrameType::C1) => "_[1]",
        NodeType::Frame(FrameType::Compiled) => "_[j]",
        NodeType::Frame(FrameType::Inlined) | NodeType::Class => "_[i]",
        NodeType::Frame(FrameType::Kernel) | NodeType::ClassOutsideBuffer => "_[k]",
        NodeType::Frame(FrameType::Native | FrameType::Cpp) | NodeType::Marker => "",
    }
}
