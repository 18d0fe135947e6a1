//! Lists of views and of event types.

/// Names in order, down each column and then across.
pub fn in_columns(mut names: Vec<String>, count: usize) -> String {
    names.sort();
    let height = names.len().div_ceil(count).max(1);
    let columns: Vec<_> = names
        .chunks(height)
        .map(|column| (column, column.iter().map(|name| name.chars().count()).fold(0, usize::max)))
        .collect();
    let line = |level: usize| {
        let cells = columns.iter().filter_map(|(column, width)| {
            Some(format!(" {:width$}", column.get(level)?, width = (*width).min(u16::MAX.into())))
        });
        cells.chain(["\n".into()]).collect::<String>()
    };
    (0..height).map(line).collect()
}
