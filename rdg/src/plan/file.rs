//! The plan file: versioned JSON, one record a line.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Plan;
use super::words::shown;

const FORMAT: &str = "rdg-plan";

/// Why a plan could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file could not be opened or read.
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    /// It is past [`Plan::MAX_FILE_BYTES`].
    #[error("it is larger than {} MiB, the limit for a plan", Plan::MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// It stops in the middle.
    #[error("it is empty or cut short; save the plan again")]
    Truncated,
    /// It is some other kind of file.
    #[error("it is not an rdg plan: {0}. Plans are written by `--plan FILE` and `Plan::to_json`")]
    Foreign(String),
    /// A later release wrote it.
    #[error("it is a plan of version {0}, and this rdg reads up to version {max}; update rdg", max = Plan::VERSION)]
    Newer(u64),
    /// It has a missing or mistyped field, or contradicts itself.
    #[error("the plan is damaged: {0}")]
    Damaged(String),
}

impl Plan {
    /// The size of the largest file that is read: room for about 100,000 passes.
    pub const MAX_FILE_BYTES: usize = 256 << 20;

    /// The plan as a file. The same graph on the same device gives the same bytes.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Tagged<'a> {
            format: &'a str,
            #[serde(flatten)]
            plan: &'a Plan,
        }
        let mut json = Vec::new();
        let mut serializer = serde_json::Serializer::with_formatter(&mut json, RecordPerLine::default());
        Tagged { format: FORMAT, plan: self }.serialize(&mut serializer).expect("a plan is plain data");
        String::from_utf8(json).expect("JSON is UTF-8") + "\n"
    }

    /// Reads what [`to_json`](Self::to_json) wrote, in this or any earlier release.
    ///
    /// Every index and range of the result is in bounds, so no tool panics on it. Whether it is free of hazards is
    /// for the checker in `rdg-validation` to say.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Plan, FileError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Header {
            format: Option<String>,
            version: Option<u64>,
        }
        let json = json.as_ref();
        if json.len() > Plan::MAX_FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        let text = str::from_utf8(json).map_err(|error| match error.error_len() {
            None => FileError::Truncated,
            Some(_) => FileError::Foreign("it is not UTF-8 text".into()),
        })?;
        let text = text.trim_start_matches('\u{feff}');

        // The header is read alone, since the rest of a later version may have any shape.
        let header: Header = serde_json::from_str(text).map_err(|error| match error.is_eof() {
            true => FileError::Truncated,
            false if text.contains(FORMAT) => FileError::Damaged(shown(&error.to_string())),
            false => FileError::Foreign(format!("as JSON, {}", shown(&error.to_string()))),
        })?;
        if header.format.as_deref() != Some(FORMAT) {
            return Err(FileError::Foreign(format!("it lacks \"format\": {FORMAT:?}")));
        }
        if let Some(newer) = header.version.filter(|&version| version > Plan::VERSION.into()) {
            return Err(FileError::Newer(newer));
        }
        let plan: Plan = serde_json::from_str(text).map_err(|error| FileError::Damaged(shown(&error.to_string())))?;
        super::bounds::check(&plan).map_err(FileError::Damaged)?;
        Ok(plan)
    }

    /// Reads a plan file; see [`from_json`](Self::from_json).
    pub fn open(path: impl AsRef<Path>) -> Result<Plan, FileError> {
        let (file, limit) = (File::open(path)?, Plan::MAX_FILE_BYTES as u64);
        if file.metadata()?.len() > limit {
            return Err(FileError::TooLarge);
        }
        // A pipe has no length.
        let mut json = Vec::new();
        file.take(limit + 1).read_to_end(&mut json)?;
        Plan::from_json(json)
    }
}

/// Starts a line for each top-level key and each object in a list, so that `grep` and `git diff` work on a plan.
#[derive(Default)]
struct RecordPerLine {
    depth: usize,
    in_list: bool,
}

impl serde_json::ser::Formatter for RecordPerLine {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.in_list = true;
        out.write_all(if first { b"" } else { b"," })
    }

    fn begin_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        if self.in_list {
            write!(out, "\n{:1$}", "", self.depth)?;
        }
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.in_list = false;
        out.write_all(match (first, self.depth) {
            (true, _) => b"",
            (false, 1) => b",\n",
            (false, _) => b",",
        })
    }
}
