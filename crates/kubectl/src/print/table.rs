//! Text in aligned columns.

use jiff::Timestamp;
use keelson_apimachinery::duration;

use crate::session::inert;

const MIN_WIDTH: usize = 6;
const GAP: usize = 3;

/// Columns as kubectl aligns them. They never shrink, so the rows of a watch line up with those before.
#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
    widths: Vec<usize>,
}

impl Table {
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        let cells: Vec<String> = cells.into_iter().map(|cell| inert(cell.into())).collect();
        let padded = cells.len().saturating_sub(1);
        self.widths.resize(self.widths.len().max(padded), MIN_WIDTH);
        for (width, cell) in self.widths.iter_mut().zip(&cells[..padded]) {
            *width = (*width).max(cell.chars().count() + GAP);
        }
        self.rows.push(cells);
    }

    /// The text of the rows added since the last call.
    pub(crate) fn flush(&mut self) -> String {
        let mut text = String::new();
        for row in self.rows.drain(..) {
            if let Some((last, others)) = row.split_last() {
                for (cell, width) in others.iter().zip(&self.widths) {
                    text.push_str(cell);
                    text.extend(std::iter::repeat_n(' ', width - cell.chars().count()));
                }
                text.push_str(last);
            }
            text.push('\n');
        }
        text
    }
}

/// The time since an RFC 3339 timestamp, such as `5m3s`, or `<unknown>`.
pub(crate) fn age(timestamp: &str) -> String {
    let since = |then: Timestamp| duration::human(Timestamp::now().duration_since(then));
    timestamp.parse().map_or_else(|_| "<unknown>".to_owned(), since)
}
