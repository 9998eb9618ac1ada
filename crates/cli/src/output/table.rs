//! Columns, as `kubectl get` prints them.

use super::{Line, Page, Tone};

const GUTTER: usize = 3;

pub struct Table(Vec<Vec<Line>>);

impl Table {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self(vec![headings.into_iter().map(|heading| Line::toned(Tone::Strong, heading)).collect()])
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Line>) {
        self.0.push(cells.into_iter().collect());
    }

    pub fn onto(self, page: &mut Page) {
        let columns = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |column| self.0.iter().filter_map(|row| row.get(column)).map(Line::width).max();
        let widths: Vec<usize> = (0..columns).filter_map(widest).collect();
        for row in self.0 {
            page.line(row.into_iter().zip(&widths).fold(Line::default(), |line, (cell, width)| {
                let padding = " ".repeat(width - cell.width() + GUTTER);
                line.join(cell).plain(padding)
            }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_their_colour_or_script() {
        let (mut table, mut page) = (Table::new(["JOB", "STATE"]), Page::default());
        table.row(["构建".into(), Line::toned(Tone::Good, "up")]);
        table.row([Line::toned(Tone::Bad, "\u{1b}[1mtests"), "down".into()]);
        table.onto(&mut page);
        assert_eq!(page.to_string(), "JOB     STATE\n构建    up\ntests   down\n");
    }
}
