//! Aligned tables that fit the terminal.

use clap::builder::styling::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::printable;

const GAP: &str = "  ";
/// How far a column of free text may shrink, and how far it may grow.
const NARROWEST: usize = 8;
const WIDEST: usize = 200;

/// A column's heading and layout. A table whose headings are all empty has no heading row.
#[derive(Clone, Copy)]
pub enum Column {
    /// Never cut, because people copy it into commands.
    Name(&'static str),
    /// Aligned to the right.
    Number(&'static str),
    /// Cut when there is too little room.
    Text(&'static str),
    /// The last column, whole and on one line.
    Rest(&'static str),
    /// The last column, whole and broken between words to fit.
    Prose(&'static str),
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Heading,
    Good,
    Caution,
    Bad,
}

#[derive(Clone)]
pub struct Cell {
    text: String,
    tone: Tone,
}

impl Cell {
    pub fn new(text: impl AsRef<str>, tone: Tone) -> Self {
        Self { text: printable(text.as_ref()).into_owned(), tone }
    }

    /// A dash stands for a missing value, so that `awk` counts the columns right.
    pub fn or_dash(text: Option<impl AsRef<str>>) -> Self {
        text.map_or_else(|| "-".into(), Self::from)
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::new(text, Tone::Plain)
    }
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(columns: impl Into<Vec<Column>>) -> Self {
        let mut table = Self { columns: columns.into(), rows: Vec::new() };
        let heading = |column: &Column| {
            use Column::{Name, Number, Prose, Rest, Text};
            let (Name(text) | Number(text) | Text(text) | Rest(text) | Prose(text)) = column;
            Cell::new(text, Tone::Heading)
        };
        let headings: Vec<_> = table.columns.iter().map(heading).collect();
        if headings.iter().any(|cell| !cell.text.is_empty()) {
            table.rows.push(headings);
        }
        table
    }

    pub fn row(&mut self, cells: impl Into<Vec<Cell>>) {
        let mut cells = cells.into();
        for (cell, column) in cells.iter_mut().zip(&self.columns) {
            if matches!(column, Column::Text(_)) {
                cell.text = cut(&cell.text, WIDEST);
            }
        }
        self.rows.push(cells);
    }

    pub(super) fn render(&self, room: Option<usize>, has_color: bool) -> String {
        let widths = self.widths(room);
        let indent = widths[..widths.len() - 1].iter().map(|width| width + GAP.len()).sum();
        let mut text = String::new();
        for row in &self.rows {
            for ((cell, column), &width) in row.iter().zip(&self.columns).zip(&widths) {
                let shown = match (column, room) {
                    (Column::Prose(_), Some(room)) => wrap(&cell.text, indent, room),
                    (Column::Prose(_) | Column::Rest(_), _) => cell.text.clone(),
                    _ => cut(&cell.text, width),
                };
                let padding = " ".repeat(width.saturating_sub(shown.width()));
                let style = if has_color { style(cell.tone) } else { Style::new() };
                text += &match column {
                    Column::Number(_) => format!("{padding}{style}{shown}{style:#}{GAP}"),
                    _ => format!("{style}{shown}{style:#}{padding}{GAP}"),
                };
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }

    /// Narrows the widest column of free text until the table fits.
    fn widths(&self, room: Option<usize>) -> Vec<usize> {
        let widest = |at: usize| match self.columns[at] {
            Column::Rest(_) | Column::Prose(_) => None,
            _ => self.rows.iter().map(|row| row[at].text.width()).max(),
        };
        let mut widths: Vec<_> =
            (0..self.columns.len()).map(|at| widest(at).unwrap_or(0)).collect();
        let gaps = GAP.len() * (widths.len() - 1);
        while room.is_some_and(|room| widths.iter().sum::<usize>() + gaps > room) {
            let shrinkable = widths
                .iter_mut()
                .zip(&self.columns)
                .filter(|(width, column)| matches!(column, Column::Text(_)) && **width > NARROWEST);
            let Some(width) = shrinkable.map(|(width, _)| width).max() else { break };
            *width -= 1;
        }
        widths
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Caution => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    }
}

fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn wrap(text: &str, indent: usize, room: usize) -> String {
    let (mut wrapped, mut used) = (String::new(), indent);
    for word in text.split_inclusive(' ') {
        if used > indent && used + word.width() > room {
            wrapped += &format!("\n{:indent$}", "");
            used = indent;
        }
        wrapped += word;
        used += word.width();
    }
    wrapped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Table {
        let mut table = Table::new([Column::Name("ID"), Column::Number("N"), Column::Text("NOTE")]);
        table.row(["日本語".into(), "7".into(), "a note that goes on and on".into()]);
        table.row(["b".into(), "1,000".into(), "漢字漢字漢字漢字漢字".into()]);
        table
    }

    #[test]
    fn aligns_by_display_width() {
        let lines = [
            "ID          N  NOTE",
            "日本語      7  a note that goes on and on",
            "b       1,000  漢字漢字漢字漢字漢字",
        ];
        assert_eq!(sample().render(None, false).lines().collect::<Vec<_>>(), lines);
    }

    #[test]
    fn cuts_only_free_text_to_fit() {
        let lines =
            ["ID          N  NOTE", "日本語      7  a note that…", "b       1,000  漢字漢字漢…"];
        assert_eq!(sample().render(Some(27), false).lines().collect::<Vec<_>>(), lines);
    }
}
