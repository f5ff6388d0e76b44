//! Converts an Excel workbook's sheets to tab-separated text.

use std::io::{self, Cursor, Read};

use calamine::{Data, Reader, Xlsx};
use maycrawl_io::BoxedReader;

use crate::error::Error;
use crate::size_limit::limit_size;
use crate::url_text::might_be_url;

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_DECOMPRESSED_BYTES: u64 = 2 << 30;
const MAX_TEXT_BYTES: usize = 1 << 30;

/// Returns the name and text of each sheet that contains a URL. Line numbers equal row numbers.
pub fn read_sheets(input: BoxedReader<'_>) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut file = Vec::new();
    limit_size(input, MAX_FILE_BYTES).read_to_end(&mut file)?;
    let mut archive = zip::ZipArchive::new(Cursor::new(&file)).map_err(|_| Error::NotAWorkbook)?;
    let sizes =
        (0..archive.len()).map(|index| archive.by_index_raw(index).map_or(0, |part| part.size()));
    if sizes.fold(0, u64::saturating_add) > MAX_DECOMPRESSED_BYTES {
        return Err(Error::WorkbookTooLarge);
    }
    let mut workbook = Xlsx::new(Cursor::new(&file)).map_err(|_| Error::NotAWorkbook)?;

    let (mut sheets, mut remaining_bytes) = (Vec::new(), MAX_TEXT_BYTES);
    for name in workbook.sheet_names() {
        let mut cells = match workbook.worksheet_cells_reader(&name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
            cells => cells.map_err(io::Error::other)?,
        };
        let mut sheet = Sheet::default();
        while let Some(cell) = cells.next_cell().map_err(io::Error::other)? {
            let (row, column) = cell.get_position();
            sheet.add_cell(row, column, &Data::from(cell.get_value().clone()).to_string());
            if sheet.text.len() > remaining_bytes {
                return Err(Error::WorkbookTooLarge);
            }
        }
        if sheet.has_url {
            sheet.end_row();
            remaining_bytes = remaining_bytes.saturating_sub(sheet.text.len());
            sheets.push((name, sheet.text));
        }
    }
    Ok(sheets)
}

#[derive(Default)]
struct Sheet {
    text: Vec<u8>,
    /// The position of the last cell written.
    row: u32,
    column: u32,
    /// The last column of the widest row so far. Shorter rows are padded to it.
    last_column: u32,
    has_url: bool,
}

impl Sheet {
    fn add_cell(&mut self, row: u32, column: u32, value: &str) {
        /// Excel's row and column limits, which a crafted file could far exceed.
        const MAX_POSITION: (u32, u32) = (1 << 20, 1 << 14);
        if value.is_empty() {
            return;
        }
        let (row, column) = (row.min(MAX_POSITION.0), column.min(MAX_POSITION.1));
        if row != self.row {
            self.end_row();
            self.push_repeated(b'\n', row.saturating_sub(self.row + 1));
            self.row = row;
        }
        self.push_repeated(b'\t', column.saturating_sub(self.column));
        self.column = column;
        self.last_column = self.last_column.max(column);
        self.has_url |= might_be_url(value.trim().as_bytes());
        if value.contains(['\t', '\n', '\r']) || value.starts_with('"') {
            self.text.extend(format!("\"{}\"", value.replace('"', "\"\"")).bytes());
        } else {
            self.text.extend(value.bytes());
        }
    }

    fn end_row(&mut self) {
        self.push_repeated(b'\t', self.last_column - self.column);
        self.text.push(b'\n');
        self.column = 0;
    }

    fn push_repeated(&mut self, byte: u8, count: u32) {
        self.text.extend(std::iter::repeat_n(byte, count as usize));
    }
}
