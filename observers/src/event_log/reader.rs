//! Reading an event log.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use firesteel_dag_scheduler::Event;

use super::header::{FORMAT, Header, VERSION};

const LONGEST_HEADER: u64 = 1 << 10;

/// Room for a job of about a million RDDs.
const LONGEST_EVENT: u64 = 256 << 20;

/// The events of a log, in order. A last line that a crash cut short is left out; any other damage is an error.
pub struct EventLogReader {
    path: PathBuf,
    file: BufReader<File>,
    line: Vec<u8>,
    line_number: u64,
}

impl EventLogReader {
    /// Opens a log that this release or an earlier one wrote. Every error names the file.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = BufReader::new(File::open(path).map_err(|error| naming(path, error))?);
        let mut reader = Self { path: path.to_owned(), file, line: Vec::new(), line_number: 0 };
        reader.read_line(LONGEST_HEADER)?;
        let line = reader.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&reader.line);
        match serde_json::from_slice::<Header>(line).ok().filter(|header| header.format == FORMAT) {
            None => Err(reader.refuse("this is not a Firesteel event log, which is UTF-8 and starts with a header")),
            Some(Header { version, .. }) if version > VERSION => Err(reader.refuse(format_args!(
                "a later release wrote this log in format {version}, and this one reads up to format {VERSION}"
            ))),
            Some(_) => Ok(reader),
        }
    }

    /// Reads the next line that is not blank, or `limit` bytes of it. Returns false at the end of the file.
    fn read_line(&mut self, limit: u64) -> io::Result<bool> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let read = self.file.by_ref().take(limit).read_until(b'\n', &mut self.line);
            let is_end = read.map_err(|error| naming(&self.path, error))? == 0;
            if is_end || !self.line.trim_ascii().is_empty() {
                return Ok(!is_end);
            }
        }
    }

    fn read_event(&mut self) -> io::Result<Option<Event>> {
        if !self.read_line(LONGEST_EVENT)? {
            return Ok(None);
        }
        match serde_json::from_slice(&self.line) {
            Ok(event) => Ok(Some(event)),
            Err(_) if self.line.len() as u64 == LONGEST_EVENT => {
                Err(self.refuse(format_args!("an event is longer than {} MiB", LONGEST_EVENT >> 20)))
            }
            Err(_) if !self.line.ends_with(b"\n") => Ok(None),
            Err(error) => Err(self.refuse(format_args!("this is not an event: {error}"))),
        }
    }

    fn refuse(&self, reason: impl Display) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, format!("{}:{}: {reason}", self.path.display(), self.line_number))
    }
}

impl Iterator for EventLogReader {
    type Item = io::Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_event().transpose()
    }
}

fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
