//! A query's result, once the query has been checked against all that the recordings declare.

use std::io;
use std::sync::Arc;

use super::cell::Cell;
use super::gather::Gathering;
use super::input::binding::Catalog;
use super::input::path::MOST_COLUMNS;
use super::lexicon::Lexicon;
use super::merge::{Merge, Slice};
use super::plan::Plan;
use super::rows::Rows;
use super::shape::{Checker, Shape};
use super::spill::{Page, Run, Spill};
use super::syntax::{Direction, Expr, Mistake, Node, Style};

pub struct Table {
    pub headings: Vec<Heading>,
    /// How many of the first rows are shown.
    pub shown: usize,
    /// See [`Dialect`](super::plan::Dialect).
    pub mimics_jdk: bool,
    runs: Vec<Run>,
    /// For each run, the place of each heading's cells in a row. Without one, they are null.
    places: Vec<Vec<Option<usize>>>,
    order: Vec<(usize, Direction)>,
    spill: Arc<Spill>,
}

pub struct Heading {
    pub label: String,
    /// The field that it comes from, for `--verbose`.
    pub path: String,
    pub shape: Shape,
    pub style: Style,
    /// Whether a table shows its points in time without milliseconds, as the JDK does.
    pub whole_seconds: bool,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    page: &'a Page,
    places: &'a [Option<usize>],
    number: usize,
}

impl<'a> Row<'a> {
    /// The cell under the heading with this position.
    #[inline]
    pub fn cell(self, column: usize) -> Cell {
        self.places[column].map_or(Cell::Null, |place| self.page.rows.get(self.number, place))
    }

    /// The one that its items are of.
    #[inline]
    pub fn lexicon(self) -> &'a Lexicon {
        &self.page.lexicon
    }
}

impl Table {
    pub fn new(plan: &Plan, catalog: &Catalog, gathering: Gathering) -> Result<Self, Mistake> {
        let (query, dialect) = (&plan.query, plan.dialect);
        let checker = Checker(|path: &str, expr: &Expr| catalog.shape(plan, path, &expr.span));
        if !dialect.is_view {
            if let Some((name, _)) = query.from.iter().zip(&catalog.found).find(|(_, found)| !**found) {
                let hint = Some(catalog.type_suggestion(&name.text)).filter(|hint| !hint.is_empty());
                let hint = hint.unwrap_or_else(|| "; the query 'SHOW EVENTS' lists them".into());
                return Err(Mistake::new(format!("there is no event type '{}'{hint}", name.text), &name.span));
            }
            let shown = query.columns.iter().map(|column| &column.expr);
            let mut values = shown.chain(&query.group_by).chain(query.order_by.iter().map(|(key, _)| key));
            values.try_for_each(|expr| checker.shape(expr).map(drop))?;
            query.filter.iter().chain(&query.having).try_for_each(|condition| checker.condition(condition))?;
        }
        let place = query.wildcard.as_ref().map_or(&query.from[0].span, |(_, span)| span);
        if catalog.wildcard.len() > MOST_COLUMNS {
            return Err(Mistake::new(format!("'*' stands for more than {MOST_COLUMNS} columns"), place));
        }

        let (mut headings, whole_seconds) = (Vec::new(), dialect.mimics_jdk);
        for column in &query.columns {
            let path = first_path(&column.expr).unwrap_or("startTime").to_string();
            let shape =
                checker.shape(&column.expr).unwrap_or_else(|_| Shape { label: path.clone(), ..Shape::default() });
            let label =
                column.alias.as_ref().unwrap_or(if dialect.is_view { &shape.label } else { &column.text }).clone();
            headings.push(Heading { label, path, shape, style: column.style.clone(), whole_seconds });
        }
        let wildcard = catalog.wildcard.iter().map(|(path, shape)| Heading {
            label: if dialect.mimics_jdk { &shape.label } else { path }.clone(),
            path: path.clone(),
            shape: shape.clone(),
            style: Style::default(),
            whole_seconds,
        });
        let at = query.wildcard.as_ref().map_or(0, |(at, _)| *at);
        headings.splice(at..at, wildcard);

        let runs = gathering.finish(plan);
        let places = |run: &Run| {
            let mut wildcard = vec![None; catalog.wildcard.len()];
            for (path, place) in run.wildcard.iter().zip(plan.outputs.len()..) {
                catalog.wildcard.get_index_of(path).into_iter().for_each(|column| wildcard[column] = Some(place));
            }
            let mut places: Vec<_> = plan.columns.iter().copied().map(Some).collect();
            places.splice(at..at, wildcard);
            places
        };
        Ok(Self {
            headings,
            shown: runs.iter().map(Run::len).sum::<usize>().min(query.limit.unwrap_or(usize::MAX)),
            mimics_jdk: dialect.mimics_jdk,
            places: runs.iter().map(places).collect(),
            runs,
            order: plan.order.clone(),
            spill: Arc::clone(&plan.spill),
        })
    }

    /// A table of texts and numbers that no query made.
    pub fn of<const N: usize>(headings: [(&str, Shape); N], rows: impl FnOnce(&mut Lexicon) -> Vec<[Cell; N]>) -> Self {
        let heading = |(label, shape): (&str, Shape)| Heading {
            label: label.into(),
            path: label.into(),
            shape,
            style: Style::default(),
            whole_seconds: false,
        };
        let mut lexicon = Lexicon::default();
        let rows = Rows { cells: rows(&mut lexicon).into_iter().flatten().map(Cell::pack).collect(), width: N };
        Self {
            headings: headings.map(heading).into(),
            shown: rows.len(),
            mimics_jdk: false,
            runs: vec![Run::in_memory(Page { rows, lexicon }, Vec::new())],
            places: vec![(0..N).map(Some).collect()],
            order: Vec::new(),
            spill: Arc::default(),
        }
    }

    /// Hands the first `limit` rows to `take` in their order, many at a time.
    pub fn each_batch(&self, limit: usize, take: impl FnMut(&[Row<'_>]) -> io::Result<()>) -> io::Result<()> {
        self.drain(Merge::new(&self.runs, &self.spill, &self.order, limit)?, take)
    }

    /// Likewise the rows that decide the columns' widths, in any order.
    pub fn each_batch_to_measure(&self, take: impl FnMut(&[Row<'_>]) -> io::Result<()>) -> io::Result<()> {
        if self.mimics_jdk || self.shown == self.runs.iter().map(Run::len).sum::<usize>() {
            self.drain(Merge::new(&self.runs, &self.spill, &[], usize::MAX)?, take)
        } else {
            self.each_batch(self.shown, take)
        }
    }

    fn drain(&self, mut merge: Merge<'_>, mut take: impl FnMut(&[Row<'_>]) -> io::Result<()>) -> io::Result<()> {
        loop {
            let slices = merge.batch()?;
            if slices.is_empty() {
                return Ok(());
            }
            let mut batch = Vec::with_capacity(slices.iter().map(|slice| slice.rows.len()).sum());
            for Slice { run, page, rows } in &slices {
                batch.extend(rows.clone().map(|number| Row { page, places: &self.places[*run], number }));
            }
            take(&batch)?;
        }
    }
}

/// The first field that an expression reads for its value.
fn first_path(expr: &Expr) -> Option<&str> {
    match &expr.node {
        Node::Path(path) => Some(path),
        Node::Aggregate { argument, .. } => first_path(argument.as_ref()?),
        _ => expr.parts().into_iter().find_map(first_path),
    }
}
