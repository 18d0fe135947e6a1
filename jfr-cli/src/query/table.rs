//! A query's result, once the query has been checked against all that the recordings declare.

use super::cell::Cell;
use super::gather::Gathering;
use super::input::binding::Catalog;
use super::input::path::MOST_COLUMNS;
use super::lexicon::Lexicon;
use super::plan::Plan;
use super::rows::{MOST_CELLS, Rows};
use super::shape::{Checker, Shape};
use super::syntax::{Expr, Mistake, Node, Style};

pub struct Table {
    pub headings: Vec<Heading>,
    /// The rows that are shown, in their order.
    pub shown: Vec<u32>,
    pub rows: Rows,
    pub lexicon: Lexicon,
    /// See [`Dialect`](super::plan::Dialect).
    pub mimics_jdk: bool,
}

pub struct Heading {
    pub label: String,
    /// The field that it comes from, for `--verbose`.
    pub path: String,
    pub shape: Shape,
    pub style: Style,
    /// Its place in a row. Without one, it is null throughout.
    place: Option<usize>,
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
        if gathering.overflowed {
            let message = format!("the result has more than {MOST_CELLS} cells; select fewer events or fields");
            return Err(Mistake::new(message, place));
        }

        let mut headings = Vec::new();
        for (column, &place) in query.columns.iter().zip(&plan.columns) {
            let path = first_path(&column.expr).unwrap_or("startTime").to_string();
            let shape =
                checker.shape(&column.expr).unwrap_or_else(|_| Shape { label: path.clone(), ..Shape::default() });
            let label =
                column.alias.as_ref().unwrap_or(if dialect.is_view { &shape.label } else { &column.text }).clone();
            headings.push(Heading { label, path, shape, style: column.style.clone(), place: Some(place) });
        }
        let wildcard = catalog.wildcard.iter().map(|(path, shape)| Heading {
            label: if dialect.mimics_jdk { &shape.label } else { path }.clone(),
            path: path.clone(),
            shape: shape.clone(),
            style: Style::default(),
            place: gathering.wildcard.get_index_of(path).map(|index| plan.outputs.len() + index),
        });
        let at = query.wildcard.as_ref().map_or(0, |(at, _)| *at);
        headings.splice(at..at, wildcard);

        let (rows, lexicon) = gathering.finish(plan);
        let shown = rows.sorted(&plan.order, query.limit, &lexicon);
        Ok(Self { headings, shown, rows, lexicon, mimics_jdk: dialect.mimics_jdk })
    }

    /// A table of texts and numbers that no query made.
    pub fn of<const N: usize>(headings: [(&str, Shape); N], rows: impl FnOnce(&mut Lexicon) -> Vec<[Cell; N]>) -> Self {
        let heading = |(place, (label, shape)): (usize, (&str, Shape))| Heading {
            label: label.into(),
            path: label.into(),
            shape,
            style: Style::default(),
            place: Some(place),
        };
        let mut lexicon = Lexicon::default();
        let rows = Rows { cells: rows(&mut lexicon).into_iter().flatten().map(Cell::pack).collect(), width: N };
        let (headings, shown) =
            (headings.into_iter().enumerate().map(heading).collect(), (0..rows.len() as u32).collect());
        Self { headings, shown, rows, lexicon, mimics_jdk: false }
    }

    #[inline]
    pub fn cell(&self, row: u32, heading: &Heading) -> Cell {
        heading.place.map_or(Cell::Null, |place| self.rows.get(row as usize, place))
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
