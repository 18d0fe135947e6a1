//! Builds the tree from tokens, by recursive descent.

use super::lexer::{Token, tokens};
use super::*;
use crate::filter::suggestion;

/// Everything that walks the tree recurses.
const DEEPEST: usize = 100;
/// Planning compares each expression with those before it.
const MOST_TOKENS: usize = 5000;

/// A field of such a name needs backticks.
const RESERVED: [&str; 11] = ["SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "AND", "OR", "AS", "BY"];
const CLAUSES: [&str; 8] = ["WHERE", "GROUP BY", "HAVING", "ORDER BY", "LIMIT", "AND", "ASC", "DESC"];

const COMPARISONS: [(&str, Comparison); 8] = [
    ("=", Comparison::Equal),
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<>", Comparison::Unequal),
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">", Comparison::Greater),
    (">=", Comparison::AtLeast),
];
/// From the loosest to the tightest.
const ARITHMETIC: [[(&str, Arithmetic); 2]; 2] =
    [[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], [("*", Arithmetic::Multiply), ("/", Arithmetic::Divide)]];

#[derive(Clone, Copy)]
enum Function {
    Aggregate(Aggregate),
    /// It takes the percentage as its second argument.
    Percentile,
    Across(Across),
    Coalesce,
    Bucket,
}

const FUNCTIONS: [(&str, Function); 16] = [
    ("COUNT", Function::Aggregate(Aggregate::Count)),
    ("SUM", Function::Aggregate(Aggregate::Sum)),
    ("AVG", Function::Aggregate(Aggregate::Average)),
    ("MIN", Function::Aggregate(Aggregate::Min)),
    ("MAX", Function::Aggregate(Aggregate::Max)),
    ("FIRST", Function::Aggregate(Aggregate::First)),
    ("LAST", Function::Aggregate(Aggregate::Last)),
    ("DIFF", Function::Aggregate(Aggregate::Difference)),
    ("SET", Function::Aggregate(Aggregate::Set)),
    ("STDDEV", Function::Aggregate(Aggregate::Deviation)),
    ("MEDIAN", Function::Aggregate(Aggregate::Percentile(0.5))),
    ("PERCENTILE", Function::Percentile),
    ("SHARE", Function::Across(Across::Share)),
    ("HIGHEST", Function::Across(Across::Highest)),
    ("COALESCE", Function::Coalesce),
    ("BUCKET", Function::Bucket),
];

type Parsed<T> = Result<T, Mistake>;

/// Reads a query, or a `SHOW`.
pub fn parse_statement(text: &str) -> Parsed<Statement> {
    let mut parser = Parser::new(text)?;
    let statement = if !parser.accept("SHOW") {
        Statement::Select(Box::new(parser.query()?))
    } else if parser.accept("FIELDS") {
        Statement::Fields(parser.name()?)
    } else if parser.accept("EVENTS") {
        Statement::Events
    } else {
        return Err(parser.expected("EVENTS or FIELDS", &[]));
    };
    parser.accept(";");
    parser.end(&CLAUSES).map(|()| statement)
}

/// Reads what follows a `WHERE`.
pub fn parse_condition(text: &str) -> Parsed<Expr> {
    let mut parser = Parser::new(text)?;
    let condition = parser.expr()?;
    parser.end(&["AND", "LIKE", "CONTAINS", "BETWEEN"]).map(|()| condition)
}

struct Parser<'a> {
    text: &'a str,
    /// The last is `End`, which is never passed.
    tokens: Vec<(Token<'a>, Span)>,
    at: usize,
    depth: usize,
}

/// Tokens.
impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Parsed<Self> {
        let tokens = tokens(text)?;
        match tokens.get(MOST_TOKENS) {
            Some((_, span)) => Err(Mistake::new(format!("a query has at most {MOST_TOKENS} words and symbols"), span)),
            None => Ok(Self { text, tokens, at: 0, depth: 0 }),
        }
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.at].0
    }

    fn span(&self) -> Span {
        self.tokens[self.at].1.clone()
    }

    /// From `start` to the end of the last token that was passed.
    fn since(&self, start: usize) -> Span {
        start..self.tokens[self.at - 1].1.end
    }

    /// Passes a keyword or symbol, if it is next.
    fn accept(&mut self, wanted: &str) -> bool {
        let found = matches!(self.peek(), Token::Word(word) | Token::Symbol(word) if word.eq_ignore_ascii_case(wanted));
        self.at += usize::from(found);
        found
    }

    fn accept_one<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(word, _)| self.accept(word)).map(|(_, choice)| *choice)
    }

    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        let quote = if wanted.len() == 1 { "'" } else { "" };
        if self.accept(wanted) { Ok(()) } else { Err(self.expected(&format!("{quote}{wanted}{quote}"), &[])) }
    }

    fn end(&self, others: &[&str]) -> Parsed<()> {
        if *self.peek() == Token::End { Ok(()) } else { Err(self.expected("the end", others)) }
    }

    /// `others` are keywords that could have stood here too.
    fn expected(&self, what: &str, others: &[&str]) -> Mistake {
        let found = &self.text[self.span()];
        let others = others.iter().copied().filter(|other| !other.eq_ignore_ascii_case(found));
        let message = match self.peek() {
            Token::End => format!("expected {what}, but the text ends"),
            Token::Word(_) => format!("expected {what}, found '{found}'{}", suggestion(found, others)),
            _ => format!("expected {what}"),
        };
        Mistake::new(message, &self.span())
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Passes a literal that `pick` takes.
    fn literal<T>(&mut self, what: &str, pick: impl Fn(&Literal) -> Option<T>) -> Parsed<T> {
        let picked = if let Token::Literal(literal) = self.peek() { pick(literal) } else { None };
        picked.ok_or_else(|| self.expected(what, &[])).inspect(|_| self.at += 1)
    }

    fn count(&mut self, range: std::ops::RangeInclusive<usize>) -> Parsed<usize> {
        self.literal(&format!("a whole number from {} to {}", range.start(), range.end()), |literal| match literal {
            Literal::Whole(number) => usize::try_from(*number).ok().filter(|number| range.contains(number)),
            _ => None,
        })
    }

    fn quoted_text(&mut self) -> Parsed<String> {
        self.literal(
            "text in quotes",
            |literal| if let Literal::Text(text) = literal { Some(text.clone()) } else { None },
        )
    }

    /// Passes a name in backticks or quotes, or a word that is not reserved.
    fn identifier(&mut self, what: &str) -> Parsed<String> {
        let name = match self.peek() {
            Token::Word(word) if !RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(word)) => (*word).into(),
            Token::Quoted(name) | Token::Literal(Literal::Text(name)) => name.clone(),
            _ => return Err(self.expected(what, &[])),
        };
        self.at += 1;
        Ok(name)
    }
}

/// Clauses.
impl Parser<'_> {
    fn query(&mut self) -> Parsed<Query> {
        let mut query = Query::default();
        self.expect("SELECT")?;
        self.list(|parser| {
            let span = parser.span();
            if query.wildcard.is_none() && parser.accept("*") {
                query.wildcard = Some((query.columns.len(), span));
            } else {
                query.columns.push(parser.column()?);
            }
            Ok(())
        })?;
        self.expect("FROM")?;
        query.from = self.list(Self::name)?;
        query.filter = self.accept("WHERE").then(|| self.expr()).transpose()?;
        if self.accept("GROUP") {
            self.expect("BY")?;
            query.group_by = self.list(Self::expr)?;
        }
        query.having = self.accept("HAVING").then(|| self.expr()).transpose()?;
        if self.accept("ORDER") {
            self.expect("BY")?;
            let directions = [("ASC", Direction::Ascending), ("DESC", Direction::Descending)];
            query.order_by = self
                .list(|parser| Ok((parser.expr()?, parser.accept_one(&directions).unwrap_or(Direction::Ascending))))?;
        }
        query.limit = self.accept("LIMIT").then(|| self.count(0..=u32::MAX as usize)).transpose()?;
        Ok(query)
    }

    fn column(&mut self) -> Parsed<Column> {
        let expr = self.expr()?;
        // Without AS, only what follows tells a name from a misspelt FROM.
        let ends_column = |token: &Token<'_>| match token {
            Token::Word(word) => word.eq_ignore_ascii_case("FROM"),
            other => matches!(other, Token::Symbol("," | "[")),
        };
        let is_bare =
            !ends_column(self.peek()) && self.tokens.get(self.at + 1).is_some_and(|(next, _)| ends_column(next));
        let alias = (self.accept("AS") || is_bare).then(|| self.identifier("a name for the column")).transpose()?;
        let mut style = Style::default();
        if self.accept("[") {
            self.list(|parser| parser.style(&mut style))?;
            self.expect("]")?;
        }
        Ok(Column { text: self.text[expr.span.clone()].into(), expr, alias, style })
    }

    fn style(&mut self, style: &mut Style) -> Parsed<()> {
        match () {
            () if self.accept("lines") => style.lines = Some(self.count(1..=10_000)?),
            () if self.accept("decimals") => style.decimals = Some(self.count(0..=6)?),
            () if self.accept("missing") => style.missing = Some(self.quoted_text()?),
            () if self.accept("tail") => style.tail = true,
            () if self.accept("stretch") => style.stretch = true,
            () if self.accept("left") => style.left = true,
            () => return Err(self.expected("lines, decimals, missing, tail, stretch or left", &[])),
        }
        Ok(())
    }

    /// A pattern is words and wildcards with no space between them.
    fn name(&mut self) -> Parsed<Name> {
        let start = self.span().start;
        let mut text = match self.peek() {
            Token::Symbol("*" | "?") => String::new(),
            _ => self.identifier("an event type")?,
        };
        while let Token::Word(part) | Token::Symbol(part @ ("*" | "?")) = *self.peek()
            && (text.is_empty() && self.span().start == start || self.span().start == self.since(start).end)
        {
            text.push_str(part);
            self.at += 1;
        }
        Ok(Name { text, span: self.since(start) })
    }
}

/// Expressions, from the loosest operator to the tightest.
impl Parser<'_> {
    fn expr(&mut self) -> Parsed<Expr> {
        let all = |parser: &mut Self| parser.chain(Operator::And, ["AND", "&&"], Self::negation);
        self.nested(|parser| parser.chain(Operator::Or, ["OR", "||"], all))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let depth = self.depth;
        self.descend()?;
        parse(self).inspect(|_| self.depth = depth)
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            Err(Mistake::new("the expression is nested too deeply", &self.span()))
        } else {
            Ok(())
        }
    }

    fn apply(&self, operator: Operator, operands: Vec<Expr>, start: usize) -> Expr {
        Expr { node: Node::Apply(operator, operands), span: self.since(start) }
    }

    fn chain(
        &mut self,
        operator: Operator,
        words: [&str; 2],
        part: impl Fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let start = self.span().start;
        let mut operands = vec![part(self)?];
        while words.iter().any(|word| self.accept(word)) {
            operands.push(part(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { self.apply(operator, operands, start) })
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let start = self.span().start;
        if !self.accept("NOT") && !self.accept("!") {
            return self.test();
        }
        let operand = self.nested(Self::negation)?;
        Ok(self.apply(Operator::Not, vec![operand], start))
    }

    fn test(&mut self) -> Parsed<Expr> {
        let start = self.span().start;
        let mut operands = vec![self.arithmetic(0)?];
        if let Some(comparison) = self.accept_one(&COMPARISONS) {
            operands.push(self.arithmetic(0)?);
            return Ok(self.apply(Operator::Compare(comparison), operands, start));
        }
        let is = self.accept("IS");
        let negated = self.accept("NOT");
        let operator = if is {
            self.expect("NULL").map(|()| Operator::IsNull)?
        } else if self.accept("LIKE") {
            Operator::Match(Pattern::Like(self.quoted_text()?.replace('%', "*").replace('_', "?")))
        } else if self.accept("CONTAINS") {
            Operator::Match(Pattern::Contains(self.quoted_text()?))
        } else if self.accept("IN") {
            self.expect("(")?;
            operands.extend(self.list(Self::expr)?);
            self.expect(")").map(|()| Operator::In)?
        } else if self.accept("BETWEEN") {
            operands.push(self.arithmetic(0)?);
            self.expect("AND")?;
            operands.push(self.arithmetic(0)?);
            Operator::Between
        } else if negated {
            return Err(self.expected("LIKE, CONTAINS, IN or BETWEEN", &[]));
        } else {
            return Ok(operands.remove(0));
        };
        let test = self.apply(operator, operands, start);
        Ok(if negated { self.apply(Operator::Not, vec![test], start) } else { test })
    }

    fn arithmetic(&mut self, level: usize) -> Parsed<Expr> {
        let Some(operators) = ARITHMETIC.get(level) else { return self.operand() };
        let start = self.span().start;
        let mut left = self.arithmetic(level + 1)?;
        while let Some(operator) = self.accept_one(operators) {
            // Each link of a chain is a level of the tree, until the enclosing expression ends.
            self.descend()?;
            let right = self.arithmetic(level + 1)?;
            left = self.apply(Operator::Arithmetic(operator), vec![left, right], start);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.span().start;
        let node = if self.accept("(") {
            let inner = self.expr()?;
            self.expect(")").map(|()| inner.node)?
        } else if self.accept("-") {
            let minus_one = Expr { node: Node::Literal(Literal::Whole(-1)), span: self.since(start) };
            let operand = self.nested(Self::operand)?;
            match operand.node {
                Node::Literal(Literal::Whole(number)) => Node::Literal(Literal::Whole(-number)),
                Node::Literal(Literal::Nanos(nanos)) => Node::Literal(Literal::Nanos(-nanos)),
                _ => Node::Apply(Operator::Arithmetic(Arithmetic::Multiply), vec![operand, minus_one]),
            }
        } else if let Some(truth) = self.accept_one(&[("TRUE", Some(true)), ("FALSE", Some(false)), ("NULL", None)]) {
            Node::Literal(truth.map_or(Literal::Null, Literal::Bool))
        } else if let Token::Literal(literal) = self.peek().clone() {
            self.at += 1;
            Node::Literal(literal)
        } else {
            let (span, name) = (self.span(), self.identifier("a field or a value")?);
            if self.accept("(") { self.call(&name, &span)? } else { Node::Path(name) }
        };
        Ok(Expr { node, span: self.since(start) })
    }

    /// What follows the opening parenthesis.
    fn call(&mut self, name: &str, span: &Span) -> Parsed<Node> {
        let node = match function(name) {
            Some(Function::Aggregate(function)) => self.aggregate(Some(function))?,
            Some(Function::Percentile) => self.aggregate(None)?,
            Some(Function::Across(across)) => Node::Across(across, Box::new(self.expr()?)),
            Some(Function::Coalesce) => Node::Apply(Operator::Coalesce, self.list(Self::expr)?),
            Some(Function::Bucket) => {
                let value = self.expr()?;
                self.expect(",")?;
                Node::Apply(Operator::Bucket, vec![value, self.expr()?])
            }
            None => {
                let names = FUNCTIONS.map(|(name, _)| name);
                let hint = Some(suggestion(name, names)).filter(|hint| !hint.is_empty());
                let hint = hint.unwrap_or_else(|| format!("; there are {}, and P90 and its like", names.join(", ")));
                return Err(Mistake::new(format!("there is no function '{name}'{hint}"), span));
            }
        };
        self.expect(")").map(|()| node)
    }

    /// Without a function, it is a percentile whose percentage follows the argument.
    fn aggregate(&mut self, mut function: Option<Aggregate>) -> Parsed<Node> {
        let counts = function == Some(Aggregate::Count);
        let argument = if counts && self.accept("*") {
            None
        } else {
            if counts && self.accept("DISTINCT") {
                function = Some(Aggregate::CountDistinct);
            }
            Some(Box::new(self.expr()?))
        };
        let function = match function {
            Some(function) => function,
            None => self.expect(",").and_then(|()| self.percentage()).map(Aggregate::Percentile)?,
        };
        let filter = self.accept("WHERE").then(|| self.expr().map(Box::new)).transpose()?;
        Ok(Node::Aggregate { function, argument, filter })
    }

    fn percentage(&mut self) -> Parsed<f64> {
        let divisor = if self.text[self.span()].ends_with('%') { 1.0 } else { 100.0 };
        self.literal("a percentage from 0 to 100", |literal| {
            let number = match *literal {
                Literal::Whole(number) => number as f64,
                Literal::Real(number) => number,
                _ => return None,
            };
            Some(number / divisor).filter(|fraction| *fraction <= 1.0)
        })
    }
}

fn function(name: &str) -> Option<Function> {
    // `P5` is 5%, `P99` 99% and `P999` 99.9%.
    let percentile = || {
        let digits = name.strip_prefix(['P', 'p']).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
        let fraction = if digits == "100" { Ok(1.0) } else { format!("0.{digits:0>2}").parse() };
        fraction
            .ok()
            .filter(|_| !digits.is_empty())
            .map(|fraction| Function::Aggregate(Aggregate::Percentile(fraction)))
    };
    FUNCTIONS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
        .map(|(_, function)| *function)
        .or_else(percentile)
}
