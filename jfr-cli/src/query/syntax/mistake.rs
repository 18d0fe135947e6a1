//! A mistake in a query, and how it is shown.

use jfr_validate::render::printable;

/// Bytes of a query's text.
pub type Span = std::ops::Range<usize>;

/// What is wrong with a query, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    /// What is wrong, and what may have been meant.
    pub message: String,
    /// The bytes at fault.
    pub span: Span,
}

impl Mistake {
    pub(crate) fn new(message: impl Into<String>, span: &Span) -> Self {
        Self { message: message.into(), span: span.clone() }
    }

    /// The message, the line of `query` that it is about, and carets under the place.
    pub fn explain(&self, query: &str) -> String {
        /// Characters shown on each side of the place's start, so that the carets stay under it on a narrow terminal.
        const CONTEXT: usize = 60;

        let (before, after) = query.split_at(self.span.start);
        let line_start = before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let column = before[line_start..].chars().count();
        let shown = |text: String| printable(&text.replace('\t', " ")).to_string();
        let lead = shown(before[line_start..].chars().skip(column.saturating_sub(CONTEXT)).collect());
        let rest: String = after.chars().take_while(|c| !matches!(c, '\n' | '\r')).take(CONTEXT).collect();
        let marked = shown(rest.get(..self.span.len()).unwrap_or(&rest).into()).chars().count();

        let line = before.matches('\n').count() + 1;
        let line = if query.trim_end().contains('\n') { format!("line {line}, ") } else { String::new() };
        let (indent, carets) = (" ".repeat(lead.chars().count()), "^".repeat(marked.max(1)));
        format!(
            "{line}column {}: {}\n  {lead}{}\n  {indent}{carets}",
            column + 1,
            printable(&self.message),
            shown(rest)
        )
    }
}
